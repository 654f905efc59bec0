//! Moving dropped and expired deliveries to the log, a window at a time.

use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{CancelReason, Expired, Lane, Notice, Pending, Seq, Time};
use crate::limits;

impl Webhook {
    /// Why a delivery must not be attempted again, if so.
    pub(super) fn doom(&self, row: &Pending, cx: &Context) -> Option<CancelReason> {
        let expired = (row.seq() < cx.settings.kept_from(cx.now)).then_some(CancelReason::Expired);
        row.delivery.history.cancel_reason.or(self.queue.rest.marks(row)).or(expired)
    }

    /// Starts a sweep if anything may have outlived the retention.
    pub(super) fn begin_expiry(&mut self, cx: &Context) {
        let floor = self.queue.floor().filter(|floor| *floor < cx.settings.kept_from(cx.now));
        self.queue.rest.sweep_from = self.queue.rest.sweep_from.or(floor);
    }

    /// Ends the loaded rows that are dropped or expired. Those in flight end with their lease.
    pub(super) fn end_doomed(&mut self, cx: &Context) {
        let doomed = self.queue.rows().take_while(|row| self.may_be_doomed(row.seq(), cx));
        let doomed =
            doomed.filter(|row| row.lane != Lane::Leased).filter_map(|row| Some((row.seq(), self.doom(row, cx)?)));
        for (seq, reason) in doomed.collect::<Vec<_>>() {
            if let Some(row) = self.queue.take(seq) {
                self.cancel(row, reason);
            }
        }
    }

    /// Goes on with a sweep that has loaded every row from `from` up to `next`, or to the end.
    pub(super) fn sweep(&mut self, from: Seq, next: Option<Seq>, cx: &Context) {
        self.end_doomed(cx);
        let sweep_from = next.filter(|next| self.may_be_doomed(*next, cx));
        let rest = &mut self.queue.rest;
        rest.sweep_from = sweep_from;
        if rest.floor.is_some_and(|floor| from <= floor) {
            rest.floor = next;
        }
    }

    /// Tells the tenant how many deliveries have expired, once their sweep is done.
    pub(super) fn tell_expired(&mut self, cx: &mut Context) {
        let expired = &mut self.state.expired;
        let swept = self.queue.rest.sweep_from.is_none() || self.queue.floor().is_none();
        if tell_at(expired, cx).is_some_and(|at| (swept && at <= cx.now) || self.max_concurrency.is_none()) {
            cx.notify(self.no, Notice::Expired(expired.untold));
            *expired = Expired { untold: 0, told_at: Some(cx.now) };
        }
    }

    fn may_be_doomed(&self, seq: Seq, cx: &Context) -> bool {
        let rest = &self.queue.rest;
        seq < cx.settings.kept_from(cx.now) || (rest.dropped > 0 && rest.mark.is_some_and(|mark| seq <= mark.through))
    }
}

/// When the tenant is next told of expired deliveries. A steady trickle of them is added up.
pub fn tell_at(expired: &Expired, cx: &Context) -> Option<Time> {
    let gap = limits::EXPIRY_NOTICE_GAP_MS.min(cx.settings.retention_ms / 15);
    (expired.untold > 0).then(|| expired.told_at.map_or(cx.now, |told_at| told_at.plus(gap)))
}
