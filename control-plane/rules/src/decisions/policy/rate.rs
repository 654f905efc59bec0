//! A webhook's rate limit: no span of time has more requests start than it allows.
//!
//! A turn knows when it grants a lease, but not when the request starts. So a lease has to start within a short
//! allowance, or be handed back, and it counts from the end of that. Its outcome then tells a better time.

use crate::domain::{Lease, RateLimit, Starts, Time};

/// The least time that a request under a rate limit has to start in. One that misses it is handed back.
const START_ALLOWANCE_MS: u64 = 50;
/// How often that time can double, for a fleet that keeps missing it.
const START_ALLOWANCE_DOUBLINGS: u8 = 8;

/// How many more requests may be leased now.
pub fn room(starts: &Starts, limit: Option<RateLimit>, now: Time) -> usize {
    let Some(limit) = limit else {
        return usize::MAX;
    };
    let counted = starts
        .by
        .range(now.minus(limit.per_ms).0..)
        .map(|(_, count)| count)
        .sum();
    limit.requests.saturating_sub(counted) as usize
}

/// When the next may be, if not now.
pub fn next_at(starts: &Starts, limit: Option<RateLimit>, now: Time) -> Option<Time> {
    let (limit, mut counted) = (limit?, 0);
    let (last, _) = starts.by.iter().rev().find(|(_, count)| {
        counted += *count;
        counted >= limit.requests
    })?;
    Some(Time(*last).plus(limit.per_ms + 1)).filter(|at| *at > now)
}

/// Forgets the requests that no longer count.
pub(super) fn forget_old(starts: &mut Starts, limit: Option<RateLimit>, now: Time) {
    match limit {
        Some(limit) => starts.by = starts.by.split_off(&now.minus(limit.per_ms).0),
        None => *starts = Starts::default(),
    }
}

/// Counts a lease, and returns the time by which its request must start. A consumer's starts at once.
pub(super) fn count_lease(
    starts: &mut Starts,
    limit: RateLimit,
    is_pulled: bool,
    now: Time,
) -> Time {
    let starts_by = rounded(
        now.plus(if is_pulled {
            0
        } else {
            allowance_ms(starts, limit)
        }),
        limit,
    );
    *starts.by.entry(starts_by.0).or_default() += 1;
    starts_by
}

/// Takes the time at which a lease's request started, and how long it took.
pub(super) fn count_start(
    starts: &mut Starts,
    limit: RateLimit,
    lease: &Lease,
    at: Time,
    duration_ms: u64,
) {
    // A receiver sees a request some time between its start and its answer, later if it needs a new connection.
    let seen_by = rounded(at.plus(duration_ms.min(limit.per_ms / 25) + 2), limit);
    if Some(seen_by) < lease.starts_by && uncount(starts, lease) {
        *starts.by.entry(seen_by.0).or_default() += 1;
    }
    if at.since(lease.at) < allowance_ms(starts, limit) / 4 {
        starts.doublings = starts.doublings.saturating_sub(1);
    }
}

/// Takes back a lease whose request never started. If it `was_late`, the next ones get more time.
pub(super) fn count_unsent(starts: &mut Starts, limit: RateLimit, lease: &Lease, was_late: bool) {
    uncount(starts, lease);
    if was_late && lease.starts_by >= Some(lease.at.plus(allowance_ms(starts, limit))) {
        starts.doublings = (starts.doublings + 1).min(START_ALLOWANCE_DOUBLINGS);
    }
}

/// False if the lease no longer counts anyway.
fn uncount(starts: &mut Starts, lease: &Lease) -> bool {
    let Some(Time(at)) = lease.starts_by else {
        return false;
    };
    let Some(count) = starts.by.remove(&at) else {
        return false;
    };
    starts.by.extend((count > 1).then_some((at, count - 1)));
    true
}

fn allowance_ms(starts: &Starts, limit: RateLimit) -> u64 {
    (limit.per_ms / 25).max(START_ALLOWANCE_MS << starts.doublings)
}

/// Times are rounded up to a hundredth of the span, so that there are few however many requests it allows.
fn rounded(time: Time, limit: RateLimit) -> Time {
    Time(
        time.0
            .unsigned_abs()
            .next_multiple_of((limit.per_ms / 100).max(1)) as i64,
    )
}
