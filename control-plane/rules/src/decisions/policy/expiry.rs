//! Notifies a tenant of deliveries that outlived the retention. A steady trickle of them is batched
//! into few notifications.

use crate::domain::{Expired, HOUR, Notice, Time};

/// The longest time for which expired deliveries are added up before the tenant is notified again.
const EXPIRY_NOTICE_GAP_MS: u64 = HOUR;

/// When the next notification is due. `None` if there is nothing to report.
pub fn notice_at(expired: &Expired, retention_ms: u64, now: Time) -> Option<Time> {
    let gap = EXPIRY_NOTICE_GAP_MS.min(retention_ms / 15);
    (expired.untold > 0).then(|| expired.told_at.map_or(now, |told_at| told_at.plus(gap)))
}

/// Returns the notice for the deliveries that have expired since the last one, and resets the
/// count.
pub fn take_notice(expired: &mut Expired, now: Time) -> Notice {
    expired.told_at = Some(now);
    Notice::Expired(std::mem::take(&mut expired.untold))
}
