//! Order per webhook and key: only a key's first unfinished delivery, its head, is ever sent.

use std::sync::Arc;

use super::breaker::Phase;
use super::queue::Front;
use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{ErrorKind, Lane, Pending, Seq, Waiting, WebhookState};

impl Webhook {
    /// Puts a new delivery at the back of its key. If it proves to be the head, it is freed within this turn.
    pub(super) fn follow(&mut self, row: Pending, key: Arc<str>) {
        let lane = match row.progress.ordering {
            Waiting::Hold => Lane::Follower,
            Waiting::Spend => Lane::TimedFollower,
        };
        self.unsettled.insert(key.clone());
        self.queue.put(Pending { lane, key: Some(key), ..row });
    }

    /// Frees the head of each unsettled key, where it is loaded.
    pub(super) fn settle_keys(&mut self, cx: &mut Context) {
        for key in std::mem::take(&mut self.unsettled) {
            match self.queue.head(&key) {
                Front::Unloaded(_) => drop(self.unsettled.insert(key)),
                // A dropped head is left to the sweep, which unsettles the key again.
                Front::Row(head) if head.lane.follows() && self.queue.rest.drops(head).is_none() => {
                    self.free(head.seq(), cx);
                }
                Front::Row(_) | Front::Nothing => {}
            }
        }
    }

    /// Notes that a head was sent and failed, so its overdue followers now have an attempt to spend.
    pub(super) fn stall(&mut self, head: &Pending) {
        if let Some(key) = head.key.as_ref().filter(|_| self.queue.count(Lane::OverdueFollower) > 0) {
            self.queue.rest.stalls.retain(|(stalled, _)| stalled != key);
            self.queue.rest.stalls.push((key.clone(), head.seq().next()));
        }
    }

    /// Has the loaded overdue followers of a stalled key judged again. Those from `next` on are for a later turn.
    pub(super) fn rouse_followers(&mut self, key: &Arc<str>, next: Option<Seq>) {
        let overdue = self.queue.members(key).filter(|row| row.lane == Lane::OverdueFollower);
        for seq in overdue.map(Pending::seq).collect::<Vec<_>>() {
            self.shift(seq, Lane::TimedFollower);
        }
        self.queue.rest.stalls.retain(|(stalled, _)| stalled != key);
        self.queue.rest.stalls.extend(next.map(|next| (key.clone(), next)));
    }

    /// Whether followers' attempts fall due at present.
    pub(super) fn judges_followers(&self, cx: &Context) -> bool {
        !cx.held && followers_fall_due(&self.state, cx)
    }

    /// Spends the due attempts of loaded followers whose key is stalled. The others wait, overdue, at no cost.
    pub(super) fn judge_followers(&mut self, cx: &mut Context) {
        let due: Vec<_> = self.queue.due(Lane::TimedFollower, cx.now).map(Pending::seq).collect();
        for seq in due {
            // Spending one can pause the webhook, which drops or holds the rest.
            let Some(row) = self.queue.get(seq).filter(|_| self.judges_followers(cx)) else { return };
            let Some(key) = row.key.clone() else { continue };
            let stalled = match self.queue.head(&key) {
                // During a cooldown it is the breaker that spends, overdue followers included.
                _ if self.spends_for_breaker(cx) => false,
                Front::Row(head) => head.progress.successes_at_failure.is_some() && self.doom(head, cx).is_none(),
                Front::Nothing => false,
                Front::Unloaded(_) => {
                    self.unsettled.insert(key);
                    continue;
                }
            };
            if stalled && (!row.is_untried() || cx.pace().room() > 0) {
                self.spend_unsent(seq, ErrorKind::WaitingForOrder, cx);
            } else {
                self.shift(seq, Lane::OverdueFollower);
            }
        }
    }

    /// Makes a follower the head. It is due at once, unless the breaker is open.
    fn free(&mut self, seq: Seq, cx: &mut Context) {
        let Some(row) = self.queue.take(seq) else { return };
        let cooling = matches!(Phase::of(&self.state.breaker, cx.now), Phase::Cooling(_));
        let due_at = if cooling { row.due_at } else { row.due_at.min(cx.now) };
        self.place(row, due_at);
    }

    fn shift(&mut self, seq: Seq, lane: Lane) {
        if let Some(row) = self.queue.take(seq) {
            self.queue.put(Pending { lane, ..row });
        }
    }
}

/// Whether followers' attempts fall due, a hold of the fleet aside. They do not while everything waits at no cost: for
/// a pause, for a probe, or for a breaker that holds.
pub fn followers_fall_due(state: &WebhookState, cx: &Context) -> bool {
    let spending = cx.policy().breaker.is_some_and(|breaker| breaker.mode == Waiting::Spend);
    state.paused.is_none()
        && match Phase::of(&state.breaker, cx.now) {
            Phase::Closed => true,
            Phase::Cooling(_) | Phase::Cooled => spending,
            Phase::Probing => false,
        }
}
