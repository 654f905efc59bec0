//! When a webhook next needs a turn.
//!
//! Work that is blocked must not be scheduled, or turns would spin; work that is free must be, or it is stranded.

use super::sending::SPENDING;
use crate::decisions::context::Context;
use crate::decisions::policy::breaker::Phase;
use crate::decisions::policy::{Standing, expiry};
use crate::domain::{Backlog, Expired, Lane, PaceRank, Schedule, Time, WebhookSchedule};

/// The multiples to which the ends of leases are rounded down in a schedule.
const CHORE_GRID_MS: u64 = 250;

/// The schedule of a webhook that a turn leaves like this, given the one that is stored.
pub fn of(
    standing: &Standing,
    backlog: &Backlog,
    expired: &Expired,
    stored: &WebhookSchedule,
    cx: &Context,
) -> WebhookSchedule {
    let has_slot = backlog.in_flight() < standing.config().max_concurrency;
    // The pace is the tenant's, and so is the time at which it has room. Were that stored with each waiting webhook, each
    // first attempt would rewrite them all.
    let is_free =
        !standing.is_paused() && standing.phase() == Phase::Closed && standing.rate_room() > 0;
    let is_pulled = standing.config().options.is_pulled();
    let paced = cx.policy().pace.is_some() && is_free && !is_pulled;
    let pace_rank = [Lane::Fresh, Lane::BulkFresh]
        .into_iter()
        .filter(|_| paced && has_slot)
        .find_map(|lane| Some(PaceRank::new(lane, backlog.lanes.get(&lane)?.from.1)));

    let regular: &[Lane] = if paced {
        &[Lane::Retry, Lane::BulkRetry]
    } else {
        &Lane::REGULAR
    };
    let mut send_at = send_at(standing, backlog, regular, cx).filter(|_| has_slot);
    // A deleted webhook's consumers are woken too, to find that out.
    let pull_at = is_pulled
        .then(|| {
            send_at
                .take()
                .or(standing.config().deleted.then_some(cx.now))
        })
        .flatten();
    let mut idle_send_at = send_at.filter(|_| backlog.in_flight() == 0);
    let notice_at = expiry::notice_at(expired, cx.settings.retention_ms, cx.now);
    let long_work_at = backlog.has_long_work().then_some(cx.now);
    let lease_ends_at = backlog
        .due_from(Lane::Leased, cx.now)
        .map(|at| with_company(at, cx.now));
    let mut chore_at = [lease_ends_at, notice_at, long_work_at]
        .into_iter()
        .flatten()
        .min();
    // Nothing is spent during a hold. Counting it as a send brings it up again at the release.
    let waits_with = if cx.held {
        &mut idle_send_at
    } else {
        &mut chore_at
    };
    *waits_with = Time::earliest(*waits_with, spend_at(standing, backlog, cx));

    let exact = Schedule {
        chore_at,
        send_at: Time::earliest(send_at, idle_send_at),
        idle_send_at,
    };
    let pull_at = pull_at.map(|at| since(stored.pull_at, at, cx.now));
    WebhookSchedule {
        times: steady(&stored.times, exact, cx.now),
        pace_rank,
        pull_at,
    }
}

/// The times to store, which change as seldom as they can, since each change is a write to the indexes.
fn steady(stored: &Schedule, exact: Schedule, now: Time) -> Schedule {
    Schedule {
        chore_at: Time::earliest(stored.chore_at.filter(|at| *at > now), exact.chore_at),
        send_at: exact.send_at.map(|at| since(stored.send_at, at, now)),
        idle_send_at: exact
            .idle_send_at
            .map(|at| since(stored.idle_send_at, at, now)),
    }
}

/// A lease's end stays in the schedule when the lease is settled, and brings a turn that finds nothing to do. Set a little
/// early, to a time that other tenants have too, it is one turn for many.
fn with_company(at: Time, now: Time) -> Time {
    let grid = CHORE_GRID_MS;
    if at.since(now) > 4 * grid {
        Time(at.0 - at.0 % grid as i64)
    } else {
        at
    }
}

/// What was blocked until this turn has lacked a taker only from now on, and so goes behind those that waited.
fn since(stored: Option<Time>, at: Time, now: Time) -> Time {
    at.max(stored.map_or(now, |stored| stored.min(now)))
}

/// From when a webhook has something to send, by hand or in these regular lanes, if it has a slot.
fn send_at(standing: &Standing, backlog: &Backlog, regular: &[Lane], cx: &Context) -> Option<Time> {
    let due_from = |lane| backlog.due_from(lane, cx.now);
    if standing.is_paused() {
        return due_from(Lane::Test);
    }
    let regular = first_due(regular, backlog, cx);
    let regular = match standing.phase() {
        Phase::Closed | Phase::Cooled => regular,
        Phase::Cooling(until) => regular.map(|at| at.max(until)),
        Phase::Probing => None,
    };
    let limited = Time::earliest(due_from(Lane::Redelivery), regular);
    Time::earliest(
        due_from(Lane::Test),
        limited.map(|at| {
            standing
                .rate_allows_at()
                .map_or(at, |allowed| at.max(allowed))
        }),
    )
}

/// From when a webhook has an attempt to judge or to spend unsent.
fn spend_at(standing: &Standing, backlog: &Backlog, cx: &Context) -> Option<Time> {
    let follower = backlog
        .due_from(Lane::TimedFollower, cx.now)
        .filter(|_| standing.followers_fall_due());
    let cooldown = standing
        .spends_until()
        .and_then(|until| first_due(&SPENDING, backlog, cx).filter(|at| *at < until));
    Time::earliest(follower, cooldown)
}

/// When the first of some lanes is due, the pace considered.
fn first_due(lanes: &[Lane], backlog: &Backlog, cx: &Context) -> Option<Time> {
    let pace = cx.pace();
    let due = |lane: &Lane| {
        let at = backlog.due_from(*lane, cx.now)?;
        let paced = !matches!(lane, Lane::Retry | Lane::BulkRetry) && pace.room() == 0;
        Some(if paced { pace.turn_of(0) } else { at })
    };
    lanes.iter().filter_map(due).min()
}
