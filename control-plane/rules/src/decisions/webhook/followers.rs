//! Deliveries that wait behind their ordering key and keep their own schedule meanwhile.

use super::state::Webhook;
use super::{outcome, sending};
use crate::decisions::context::Context;
use crate::decisions::queue::Front;
use crate::domain::{ErrorKind, Lane, Pending};

/// Whether followers' attempts fall due at present.
pub fn fall_due(webhook: &Webhook, cx: &Context) -> bool {
    !cx.held && webhook.standing.followers_fall_due()
}

/// Spends the due attempts of loaded followers whose key is stalled. Other due followers move to
/// the overdue lane, where they wait at no cost.
pub fn judge(webhook: &mut Webhook, cx: &mut Context) {
    for seq in Vec::from_iter(webhook.queue.due(Lane::TimedFollower).map(Pending::seq)) {
        // Spending an attempt can pause the webhook, which drops or holds the remaining followers.
        let Some(row) = webhook.queue.get(seq).filter(|_| fall_due(webhook, cx)) else {
            return;
        };
        let Some(key) = row.key.clone() else { continue };
        let has_pace = !row.is_untried() || cx.pace().room() > 0;
        // During a cooldown the breaker spends the attempts instead, those of overdue followers
        // included.
        let stalled = !sending::breaker_spends(webhook, cx)
            && match webhook.queue.head(&key) {
                Front::Row(head) => webhook.queue.get(head).is_some_and(|head| {
                    head.progress.successes_at_failure.is_some()
                        && webhook.queue.cancel_reason(head).is_none()
                }),
                Front::Nothing => false,
                Front::Unloaded(_) => continue,
            };
        if stalled && has_pace {
            outcome::spend_unsent(webhook, seq, ErrorKind::WaitingForOrder, cx);
        } else {
            webhook.queue.shift(seq, Lane::OverdueFollower);
        }
    }
}
