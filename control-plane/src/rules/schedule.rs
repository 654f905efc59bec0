//! When a tenant next needs a turn, and how much of its work lacks only a dispatcher.
//!
//! Work that is blocked must not be scheduled, or turns would spin; work that is free must be, or it is stranded.

use super::breaker::{self, Phase};
use super::pace::{self, Allowance};
use super::sending::SPENDING;
use super::tenant::Context;
use super::{ordering, sweep};
use crate::domain::{Lane, PaceWindow, Policy, Schedule, Time, WebhookState};

/// Adds a webhook's needs to its tenant's schedule.
pub(super) fn include(schedule: &mut Schedule, state: &WebhookState, max_concurrency: u32, cx: &Context) {
    let backlog = &state.backlog;
    let mut chore_at = Time::earliest(backlog.due_from(Lane::Leased, cx.now), sweep::tell_at(&state.expired, cx));
    if backlog.has_long_work() {
        chore_at = Some(cx.now);
    }
    let send_at = send_at(state, cx).filter(|_| backlog.in_flight() < max_concurrency);
    let mut idle_send_at = send_at.filter(|_| backlog.in_flight() == 0);
    // Nothing is spent during a hold. Counting it as a send brings it up again at the release.
    let waits_with = if cx.held { &mut idle_send_at } else { &mut chore_at };
    *waits_with = Time::earliest(*waits_with, spend_at(state, cx));

    schedule.chore_at = Time::earliest(schedule.chore_at, chore_at);
    schedule.send_at = Time::earliest(schedule.send_at, Time::earliest(send_at, idle_send_at));
    schedule.idle_send_at = Time::earliest(schedule.idle_send_at, idle_send_at);
    schedule.in_flight += backlog.in_flight();
}

/// The schedule to store, which changes as seldom as it can, since each change is a write to two indexes.
pub(super) fn steady(stored: Schedule, exact: Schedule, now: Time) -> Schedule {
    // What was blocked until this turn has lacked a dispatcher only from now on.
    let since = stored.send_at.map_or(now, |at| at.min(now));
    Schedule {
        chore_at: Time::earliest(stored.chore_at.filter(|at| *at > now), exact.chore_at),
        send_at: exact.send_at.map(|at| at.max(since)),
        idle_send_at: exact.idle_send_at.map(|at| at.max(since)),
        in_flight: if exact.send_at.is_some() { exact.in_flight } else { 0 },
    }
}

/// From when a webhook has something to send, if it has a slot.
fn send_at(state: &WebhookState, cx: &Context) -> Option<Time> {
    let due_from = |lane| state.backlog.due_from(lane, cx.now);
    if state.paused.is_some() {
        return due_from(Lane::Test);
    }
    let regular = first_due(&Lane::REGULAR, state, cx);
    let regular = match Phase::of(&state.breaker, cx.now) {
        Phase::Closed | Phase::Cooled => regular,
        Phase::Cooling(until) => regular.map(|at| at.max(until)),
        Phase::Probing => None,
    };
    [due_from(Lane::Test), due_from(Lane::Redelivery), regular].into_iter().flatten().min()
}

/// From when a webhook has an attempt to judge or to spend unsent.
fn spend_at(state: &WebhookState, cx: &Context) -> Option<Time> {
    let follower =
        state.backlog.due_from(Lane::TimedFollower, cx.now).filter(|_| ordering::followers_fall_due(state, cx));
    let cooldown =
        breaker::spends_until(state, cx).and_then(|until| first_due(&SPENDING, state, cx).filter(|at| *at < until));
    Time::earliest(follower, cooldown)
}

/// When the first of some lanes is due, the pace considered.
fn first_due(lanes: &[Lane], state: &WebhookState, cx: &Context) -> Option<Time> {
    let pace = cx.pace();
    let due = |lane: &Lane| {
        let at = state.backlog.due_from(*lane, cx.now)?;
        let paced = !matches!(lane, Lane::Retry | Lane::BulkRetry) && pace.room() == 0;
        Some(if paced { pace.turn_of(0) } else { at })
    };
    lanes.iter().filter_map(due).min()
}

/// A webhook, as far as counting its due deliveries goes.
pub struct Demand {
    pub state: WebhookState,
    pub max_concurrency: u32,
    /// Its retries that are due, counted as far as `max_concurrency`.
    pub due_retries: u64,
}

/// How many of a tenant's deliveries would be leased now, given dispatchers enough.
pub fn lacking_dispatcher(webhooks: &[Demand], policy: &Policy, window: Option<PaceWindow>, now: Time) -> u64 {
    let backlog = webhooks.iter().any(|webhook| pace::is_awaited(&webhook.state, policy));
    let mut pace = Allowance::new(pace::roll(window, policy.pace, backlog, now), policy.pace, now).room() as u64;
    let due = |Demand { state, max_concurrency, due_retries }: &Demand| {
        let count = |lane| state.backlog.count(lane);
        let free = u64::from(max_concurrency.saturating_sub(state.backlog.in_flight()));
        if state.paused.is_some() {
            return count(Lane::Test).min(free);
        }
        let by_hand = (count(Lane::Test) + count(Lane::Redelivery)).min(free);
        let room = match Phase::of(&state.breaker, now) {
            Phase::Closed => free - by_hand,
            Phase::Cooled => (free - by_hand).min(1),
            Phase::Cooling(_) | Phase::Probing => 0,
        };
        let retries = (count(Lane::Retry) + count(Lane::BulkRetry)).min(*due_retries).min(room);
        let fresh = (count(Lane::Fresh) + count(Lane::BulkFresh)).min(room - retries).min(pace);
        pace -= fresh;
        by_hand + retries + fresh
    };
    webhooks.iter().map(due).sum()
}
