//! Which dispatchers get through to a webhook's receiver. A *miss* is an attempt that got no answer
//! at all.
//!
//! While all misses in a row come from one dispatcher, that dispatcher may be at fault. The next
//! attempt by a peer decides: if the peer misses too, the receiver is down, and if the peer gets an
//! answer, the first dispatcher is blamed.

use crate::domain::{DispatcherTag, Misses, Reach, Time};

/// After this many misses in a row by one dispatcher, the receiver is taken to be down even if no
/// peer has tried it.
const DOUBTED_MISSES: u32 = 100;

/// Notes that a dispatcher got no answer to a request that was leased at this time.
pub(super) fn count_miss(reach: &mut Reach, by: DispatcherTag, leased_at: Time) {
    let misses = reach.misses.get_or_insert(Misses {
        only_by: Some(by),
        count: 0,
        since: leased_at,
    });
    misses.count = misses.count.saturating_add(1);
    // The dispatcher is suspected for only so many misses, since no other dispatcher may ever try
    // this receiver.
    misses.only_by = misses
        .only_by
        .filter(|only| *only == by && misses.count <= DOUBTED_MISSES);
    reach.quick_until = None;
}

/// Notes that a dispatcher got an answer. Returns the peer that is now to blame for the misses
/// before it, if there is one.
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
    // A dispatcher that was also the last to get an answer is not blamed. It may just have been the
    // only one to try during a short outage.
    let blamed = misses
        .only_by
        .filter(|only| *only != by && Some(*only) != reached_before)?;
    Some(*reach.blamed.insert(blamed))
}
