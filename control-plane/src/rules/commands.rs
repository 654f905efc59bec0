//! What is done by hand.

use super::input::{Command, Reply, Resend};
use super::pause::Intake;
use super::tenant::{Context, Tenant};
use super::webhook::Webhook;
use crate::domain::{CancelReason, DeliveryId, Event, History, Lane, Origin, PauseReason, Pending, WebhookNo};

impl Tenant {
    /// Carries out a command.
    pub(super) fn obey(&mut self, command: &Command) -> Reply {
        match command {
            Command::Pause(no) => {
                self.on_webhook(*no, |webhook, cx| Reply::Dropped(webhook.pause(PauseReason::Manual, cx)))
            }
            Command::Reactivate(no) => self.on_webhook(*no, Webhook::reactivate),
            Command::Test(no, new) => self.on_webhook(*no, |webhook, cx| {
                let history = History { origin: Origin::Test, body: cx.policy().body, ..History::default() };
                webhook.send_alone(cx.stamp(new, 1), history, cx)
            }),
            Command::Resend(resend) => self.on_webhook(resend.webhook, |webhook, cx| webhook.resend(resend, cx)),
            Command::Retry(id) => self.on_pending(*id, Webhook::hurry),
            Command::Cancel(id) => self.on_pending(*id, |webhook, row, _| webhook.call_off(row, CancelReason::Manual)),
            Command::Erase(id) => {
                self.erase(*id);
                Reply::Done
            }
            Command::Expire => {
                self.webhooks.values_mut().for_each(|webhook| webhook.begin_expiry(&self.cx));
                Reply::Done
            }
        }
    }

    fn on_webhook(&mut self, no: WebhookNo, act: impl FnOnce(&mut Webhook, &mut Context) -> Reply) -> Reply {
        let webhook = self.webhooks.get_mut(&no).filter(|webhook| webhook.max_concurrency.is_some());
        webhook.map_or(Reply::NoWebhook, |webhook| act(webhook, &mut self.cx))
    }

    fn on_pending(&mut self, id: DeliveryId, act: impl FnOnce(&mut Webhook, Pending, &mut Context)) -> Reply {
        let Some(webhook) = self.webhooks.get_mut(&id.webhook) else { return Reply::NotPending };
        let dropped = webhook.queue.get(id.seq).is_some_and(|row| webhook.queue.rest.drops(row).is_some());
        let Some(row) = (!dropped).then(|| webhook.queue.take(id.seq)).flatten() else { return Reply::NotPending };
        act(webhook, row, &mut self.cx);
        Reply::Done
    }

    /// Reaches a dropped row too, since it still holds its excerpts.
    fn erase(&mut self, id: DeliveryId) {
        let Some(webhook) = self.webhooks.get_mut(&id.webhook) else { return };
        let Some(mut row) = webhook.queue.take(id.seq) else { return };
        row.delivery.history.erase_excerpts();
        row.delivery.history.cancel_reason = None;
        let reason = webhook.queue.rest.drops(&row).unwrap_or(CancelReason::Erased);
        webhook.call_off(row, reason);
    }
}

impl Webhook {
    /// Cancels a delivery. One in flight keeps its key and its slot until its outcome, which may yet be a success.
    pub(super) fn call_off(&mut self, mut row: Pending, reason: CancelReason) {
        if row.lane == Lane::Leased {
            row.delivery.history.cancel_reason.get_or_insert(reason);
            self.queue.put(row);
        } else {
            self.cancel(row, reason);
        }
    }

    fn hurry(&mut self, mut row: Pending, cx: &mut Context) {
        if row.lane != Lane::Leased && !row.is_untried() {
            row.due_at = row.due_at.min(cx.now);
        }
        self.queue.put(row);
    }

    fn resend(&mut self, resend: &Resend, cx: &mut Context) -> Reply {
        let Resend { event, origin, body, bulk, replay, .. } = resend;
        // A replay that is under way joins what a paused webhook holds.
        let joins = matches!(origin, Origin::Replay(_)) && self.intake(cx) == Intake::Queue;
        if self.state.paused.is_some() && !joins {
            return Reply::Paused;
        }
        let copy =
            Event { seq: cx.next_seq(), origin: event.origin.or(Some(event.seq)), deliveries: 1, ..event.clone() };
        let history =
            History { origin: *origin, body: *body, bulk: *bulk, replay: replay.clone(), ..History::default() };
        self.send_alone(copy, history, cx)
    }

    /// Stores an event that only this webhook gets.
    fn send_alone(&mut self, event: Event, history: History, cx: &mut Context) -> Reply {
        let id = self.accept(&event, history, cx);
        cx.changes.events.push(event);
        Reply::Created(id)
    }
}
