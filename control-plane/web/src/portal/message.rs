//! What a page says about the action that led to it.
//!
//! The query only names the action. The words come from how things stand now, so that a reload, or a page that follows
//! a change, never repeats what is no longer so.

use malote_proto::v1::{self, DeliveryStatus, PausedReason, WaitingOn};
use malote_server::service::Error;

use super::viewer::{Viewer, unless_gone};

/// The fields of a query that tell of an action, and are not carried on to other pages.
pub const FIELDS: [&str; 6] = ["done", "about", "dropped", "test", "reveal", "widened"];

/// What those fields name.
#[derive(Clone, Default)]
pub struct Outcome {
    /// The webhook that was paused or reactivated.
    pub webhook: Option<v1::Webhook>,
    /// The delivery and the attempt of a test.
    pub test: Option<(v1::Delivery, v1::Attempt)>,
}

impl Outcome {
    /// Reads what a page's query names. Only the webhooks' own actions lead to such a query.
    pub async fn read(v: &Viewer) -> Result<Self, Error> {
        let mut outcome = Self::default();
        if let Some(id) = v.query.given("about").filter(|_| v.opens.webhooks) {
            outcome.webhook = unless_gone(v.webhook_by_id(&id).await)?;
        }
        if let Some(id) = v.query.given("test").filter(|_| v.opens.webhooks) {
            let test = unless_gone(v.delivery(&id).await)?.filter(|test| test.test);
            outcome.test =
                test.and_then(|mut test| test.attempts.pop().map(|attempt| (test, attempt)));
        }
        Ok(outcome)
    }
}

/// A notice at the top of a page.
#[derive(Default)]
pub struct Message {
    pub tone: &'static str,
    pub title: &'static str,
    pub text: String,
    /// The path of the replay that would make up for it.
    pub replay: Option<String>,
    /// Whether it may stop being true at any moment, so that the page has to follow.
    pub live: bool,
}

impl Viewer {
    fn notice(
        &self,
        tone: &'static str,
        english: &'static str,
        portuguese: &'static str,
    ) -> Message {
        Message {
            tone,
            title: self.t(english, portuguese),
            ..Message::default()
        }
    }

    /// What to say after an action on a webhook, if it still holds.
    pub fn message(&self) -> Option<Message> {
        let pause = self
            .outcome
            .webhook
            .as_ref()
            .map(v1::Webhook::paused_reason);
        Some(match (self.query.get("done"), pause) {
            ("saved", _) => self.notice("good", "Changes saved.", "Alterações salvas."),
            ("revoked", _) => self.notice("good", "Key revoked.", "Chave revogada."),
            ("deleted", _) => self.notice("good", "Webhook deleted.", "Webhook excluído."),
            ("paused", Some(PausedReason::Manual)) => self.paused(self.outcome.webhook.as_ref()?),
            ("reactivated", Some(PausedReason::Unspecified)) => Message {
                live: true,
                ..self.notice("good", "Webhook reactivated.", "Webhook reativado.")
            },
            _ => return None,
        })
    }

    fn paused(&self, webhook: &v1::Webhook) -> Message {
        let message = self.notice("calm", "Webhook paused.", "Webhook pausado.");
        let meanwhile =
            self.meanwhile(PausedReason::Manual, &self.policy, self.plan_has_webhooks());
        match self.query.get("dropped").parse() {
            Ok(dropped @ 1..) => Message {
                tone: "warn",
                text: format!("{} {meanwhile}", self.dropped(dropped)),
                replay: self.replay_path(&webhook.id, &webhook.paused_at),
                ..message
            },
            _ => Message {
                text: meanwhile.into(),
                ..message
            },
        }
    }

    /// What to say after an action on this delivery, if it still holds.
    pub fn delivery_message(&self, delivery: &v1::Delivery) -> Option<Message> {
        let is_due = !matches!(
            delivery.waiting_on(),
            WaitingOn::Retry | WaitingOn::Breaker | WaitingOn::Pause
        );
        Some(match (self.query.get("done"), delivery.status()) {
            ("cancelled", DeliveryStatus::Cancelled) => {
                self.notice("good", "Delivery cancelled.", "Entrega cancelada.")
            }
            ("cancelled", DeliveryStatus::Succeeded) => self.notice(
                "info",
                "It was too late to cancel: the request had left, and it arrived.",
                "Não deu tempo de cancelar: a requisição já tinha saído, e chegou.",
            ),
            ("retried", DeliveryStatus::Pending) if is_due => self.notice(
                "info",
                "Its next attempt was brought forward.",
                "A próxima tentativa foi antecipada.",
            ),
            ("redelivered", DeliveryStatus::Pending) if delivery.attempts.is_empty() => self
                .notice(
                    "info",
                    "The event is queued again, as this new delivery.",
                    "O evento voltou à fila, como esta nova entrega.",
                ),
            _ => return None,
        })
    }
}
