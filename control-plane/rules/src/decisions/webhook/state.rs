//! The state of a webhook during a turn, and pausing it, which changes both its standing and its
//! queue.

use crate::decisions::context::Context;
use crate::decisions::policy::Standing;
use crate::decisions::queue::{Queue, RowScan, Scanner};
use crate::domain::{Amount, DropMark, Lane, PauseReason, Pending, WebhookNo, WebhookState};

/// A webhook during a turn.
pub struct Webhook {
    pub(super) no: WebhookNo,
    pub(super) standing: Standing,
    pub(super) queue: Queue,
    pub(super) scanner: Scanner,
    /// What the consumer whose pull this turn carries out can still take.
    pub(super) pull: Amount,
    /// The webhook's stored state before the turn, if it had one.
    pub(super) before: Option<WebhookState>,
}

impl Webhook {
    /// Whether the webhook's leases go to consumers instead of dispatchers.
    pub fn is_pulled(&self) -> bool {
        self.standing.config().options.is_pulled()
    }

    /// What the webhook has in flight with dispatchers.
    pub fn in_flight(&self) -> Amount {
        if self.is_pulled() {
            Amount::default()
        } else {
            self.queue.in_flight()
        }
    }

    /// How many leases a consumer can still take in this turn.
    pub fn pull_room(&self) -> usize {
        if self.pull.bytes > 0 {
            self.pull.slots as usize
        } else {
            0
        }
    }

    /// Adds a row that an input named, and the next row of its key.
    pub fn adopt(&mut self, row: Pending, next: Option<Pending>) {
        self.queue.adopt(row, next);
    }

    /// Adds the rows that a scan found.
    pub fn supply(&mut self, scan: &RowScan, rows: Vec<Pending>) {
        scan.supply(&mut self.queue, rows);
    }

    /// Pauses the webhook, unless `reason` is `None`. Returns how many pending deliveries that
    /// cancels. The count includes deliveries in flight, though they may yet succeed.
    pub(super) fn pause(&mut self, reason: Option<PauseReason>, cx: &mut Context) -> u64 {
        let Some(reason) = reason else { return 0 };
        let (dropped, notice) = self.standing.pause(reason, self.pending());
        cx.notify(self.no, notice, self.standing.last_failure());
        self.drop_if_required(cx);
        dropped
    }

    /// How many deliveries are pending, not counting tests, which no pause drops.
    fn pending(&self) -> u64 {
        Lane::ALL
            .into_iter()
            .filter(|lane| *lane != Lane::Test)
            .map(|lane| self.queue.count(lane))
            .sum()
    }

    /// How many pending deliveries no earlier drop has counted. Deliveries in flight stay in their
    /// lane after a drop, so they are left out while there is a mark.
    pub(super) fn held(&self) -> u64 {
        if self.queue.has_mark() {
            self.pending() - self.queue.count(Lane::Leased)
        } else {
            self.pending()
        }
    }

    /// Cancels all pending deliveries, if the webhook is deleted or its pause drops them.
    pub(super) fn drop_if_required(&mut self, cx: &Context) {
        if let Some(reason) = self.standing.dropping() {
            self.queue.drop_through(DropMark {
                through: cx.changes.state.last_seq,
                reason,
            });
        }
    }
}
