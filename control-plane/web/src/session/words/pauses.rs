//! What a pause does to a webhook's events, which depends on the reason for the pause, the policy
//! and the plan.

use malote_proto::v1::{self, PausedReason, WhilePaused};

use super::Language;

impl Language {
    /// Why a webhook is paused, if it is.
    pub fn pause_reason(self, webhook: &v1::Webhook) -> Option<&'static str> {
        Some(match webhook.paused_reason() {
            PausedReason::Unspecified => return None,
            PausedReason::Failures => {
                self.t("Too many failures in a row", "Muitas falhas seguidas")
            }
            PausedReason::Gone => self.t(
                "Your server answered 410 Gone",
                "Seu servidor respondeu 410 Gone",
            ),
            PausedReason::Plan => self.t(
                "Paused when your plan lost webhooks",
                "Pausado quando seu plano deixou de incluir webhooks",
            ),
            PausedReason::Manual => self.t("Switched off by hand", "Desativado manualmente"),
        })
    }

    /// What becomes of the events that happen during a pause.
    pub fn meanwhile(
        self,
        reason: PausedReason,
        policy: &v1::Policy,
        plan_has_webhooks: bool,
    ) -> &'static str {
        let lost = self.t(
            "Until it is reactivated, new events are dropped: they are not sent, and can’t be replayed.",
            "Até a reativação, os novos eventos são descartados: não são enviados nem podem ser reenviados.",
        );
        let is_for_plan = reason == PausedReason::Plan || !plan_has_webhooks;
        match (reason, policy.while_paused()) {
            (_, WhilePaused::Hold) if is_for_plan => self.t(
                "What was pending is kept, and is sent at reactivation. Until then, new events are dropped.",
                "O que estava pendente fica guardado e é enviado na reativação. Até lá, os novos eventos são descartados.",
            ),
            _ if is_for_plan => lost,
            (_, WhilePaused::Hold) => self.t(
                "Events are kept for as long as the history lasts, and are sent at reactivation.",
                "Os eventos ficam guardados pelo prazo do histórico e são enviados na reativação.",
            ),
            (PausedReason::Manual, _) => lost,
            _ => self.t(
                "Pending and new events are cancelled. Reactivating does not send them, but a replay afterwards does.",
                "Os eventos pendentes e os novos são cancelados. Reativar não os envia, mas depois você pode reenviar o período.",
            ),
        }
    }

    /// `1 pending delivery`, `2 pending deliveries`.
    pub fn pending_deliveries(self, count: impl ToString) -> String {
        self.count(
            count,
            ["pending delivery", "pending deliveries"],
            ["entrega pendente", "entregas pendentes"],
        )
    }

    /// How many deliveries a pause cancelled.
    pub fn dropped(self, count: u64) -> String {
        let english = [
            "pending delivery was cancelled.",
            "pending deliveries were cancelled.",
        ];
        self.count(
            count,
            english,
            [
                "entrega pendente foi cancelada.",
                "entregas pendentes foram canceladas.",
            ],
        )
    }
}
