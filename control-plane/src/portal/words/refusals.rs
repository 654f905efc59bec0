//! Why something was refused, and what was done, in the viewer's language. The service's own messages are in English.

use super::Language;
use crate::service::Code;

impl Language {
    /// A refusal's heading, and what to do about it.
    pub fn refusal(self, code: Code) -> [&'static str; 2] {
        match code {
            Code::NotFound => self.t(
                ["Not found", "It may have been deleted, or have left the history because of its age."],
                ["Não encontrado", "O item pode ter sido excluído ou ter saído do histórico por ser antigo."],
            ),
            Code::Unauthenticated => self.t(
                ["This link has expired, or is not valid", "Go back to the application that sent you here, and open its webhooks page again for a new link. If the link is new, allow cookies for this site."],
                ["Este link expirou ou não é válido", "Volte ao aplicativo que trouxe você até aqui e abra de novo a página de webhooks para receber outro link. Se o link é novo, permita cookies neste site."],
            ),
            Code::Forbidden => self.t(
                ["This link can’t do that", "It is read-only, or the form came from another page. Go back and reload, or ask for a link with full access."],
                ["Este link não permite isso", "Ele é somente leitura, ou o formulário veio de outra página. Volte e recarregue, ou peça um link com acesso completo."],
            ),
            Code::PlanLimit => self.t(
                ["Your plan doesn’t allow this", "Delete a webhook that you no longer need, or change your plan."],
                ["Seu plano não permite isso", "Exclua um webhook de que você não precisa mais ou mude de plano."],
            ),
            Code::WebhookPaused => self.t(
                ["The webhook is paused", "Reactivate it, then try again."],
                ["O webhook está pausado", "Reative-o e tente de novo."],
            ),
            Code::Conflict => self.t(
                ["That is no longer possible", "The delivery has finished in the meantime, or its event was erased."],
                ["Isso não é mais possível", "A entrega já terminou ou o evento foi apagado."],
            ),
            Code::InvalidArgument | Code::TooLarge => self.t(
                ["That was not accepted", "Go back and check what you entered."],
                ["Isso não foi aceito", "Volte e confira o que você informou."],
            ),
            Code::RateLimited => self.t(
                ["Too many requests", "Wait a minute, then try again."],
                ["Requisições demais", "Aguarde um minuto e tente de novo."],
            ),
            Code::Unavailable | Code::Internal => self.t(
                ["Something went wrong on our side", "Try again in a moment."],
                ["Algo deu errado do nosso lado", "Tente de novo em instantes."],
            ),
        }
    }

    /// What a form's field has to hold.
    pub fn field_rule(self, field: &str) -> &'static str {
        match field {
            "url" | "oauth2.token_url" => self.t(
                "Enter a whole, public URL that starts with https://.",
                "Informe uma URL completa e pública, começando com https://.",
            ),
            "events" => self.t(
                "Enter at least one event type, such as deal.won, deal.* or *.",
                "Informe ao menos um tipo de evento, como deal.won, deal.* ou *.",
            ),
            "headers" => self.t(
                "Each header needs a valid name of its own that is not reserved, and a value.",
                "Cada cabeçalho precisa de um nome válido, único e não reservado, e de um valor.",
            ),
            "filter" => {
                self.t("Enter a JSON object of up to 32 conditions.", "Informe um objeto JSON com até 32 condições.")
            }
            "max_concurrency" => {
                self.t("Enter a whole number within the limit.", "Informe um número inteiro dentro do limite.")
            }
            "secret" => self.t("A secret has 8 to 256 bytes.", "Um segredo tem de 8 a 256 bytes."),
            "client_certificate.certificate" | "ca_certificate" => {
                self.t("Paste a certificate in PEM format.", "Cole um certificado no formato PEM.")
            }
            "client_certificate.key" => self.t(
                "Paste the certificate’s private key in PEM format, unencrypted.",
                "Cole a chave privada do certificado no formato PEM, sem senha.",
            ),
            "since" => self.t("Enter a date and a time.", "Informe a data e a hora."),
            "until" => self.t("Enter a date and a time after the start.", "Informe data e hora posteriores ao início."),
            "confirmed" => self.t("Tick the box to confirm.", "Marque a caixa para confirmar."),
            _ => self
                .t("This is missing, too long or not valid.", "Este valor está vazio, é longo demais ou não é válido."),
        }
    }

    /// The confirmation that a redirect asks for by name.
    pub fn confirmation(self, done: &str) -> Option<&'static str> {
        Some(match done {
            "created" => self.t(
                "Webhook created. Give its signing secret to your server.",
                "Webhook criado. Configure o segredo de assinatura no seu servidor.",
            ),
            "saved" => self.t("Changes saved.", "Alterações salvas."),
            "deleted" => self.t("Webhook deleted.", "Webhook excluído."),
            "paused" => self.t("Webhook paused.", "Webhook pausado."),
            "reactivated" => self.t("Webhook reactivated.", "Webhook reativado."),
            "rotated" => self.t("The webhook has a new secret.", "O webhook tem um novo segredo."),
            "redelivered" => self.t("Sent again, as this new delivery.", "Reenviada, como esta nova entrega."),
            "retried" => self.t("Its next attempt is due now.", "A próxima tentativa foi antecipada para agora."),
            "cancelled" => self.t("Delivery cancelled.", "Entrega cancelada."),
            _ => return None,
        })
    }
}
