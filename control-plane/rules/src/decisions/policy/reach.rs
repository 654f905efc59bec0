//! Which dispatchers get through to a webhook's receiver. A *miss* is an attempt that got no answer at all.
//!
//! As long as all misses in a row are one dispatcher's, the fault may be that dispatcher's. Its peers settle it: if
//! the next one misses too, the receiver is down, and if it gets an answer, the first is blamed.

use crate::domain::{DispatcherTag, Misses, Reach, Time};

/// The misses in a row, all by one dispatcher, after which the receiver is taken to be down even if no other has tried.
const DOUBTED_MISSES: u32 = 100;

/// Notes that a dispatcher got no answer to a request that was leased at this time.
pub(super) fn count_miss(reach: &mut Reach, by: DispatcherTag, leased_at: Time) {
    let misses = reach.misses.get_or_insert(Misses {
        only_by: Some(by),
        count: 0,
        since: leased_at,
    });
    misses.count = misses.count.saturating_add(1);
    // A peer that never takes the next attempt must not keep the question open for ever.
    misses.only_by = misses
        .only_by
        .filter(|only| *only == by && misses.count <= DOUBTED_MISSES);
    reach.quick_until = None;
}

/// Notes that a dispatcher got an answer, and returns the peer that this shows at fault.
pub(super) fn count_answer(
    reach: &mut Reach,
    by: DispatcherTag,
    leased_at: Time,
) -> Option<DispatcherTag> {
    // An answer to a request from before the misses says nothing about them.
    if reach.misses.is_some_and(|misses| leased_at < misses.since) {
        return None;
    }
    let reached_before = reach.reached_by.replace(by);
    reach.blamed.take_if(|blamed| *blamed == by);
    let misses = reach.misses.take()?;
    // One that was also the last to get through may just have been the only one to try during a short outage.
    let blamed = misses
        .only_by
        .filter(|only| *only != by && Some(*only) != reached_before)?;
    Some(*reach.blamed.insert(blamed))
}
