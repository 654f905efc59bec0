//! A policy in plain words, made from its numbers.

use malote_proto::v1::{Body, BreakerMode, Ordering, Policy, WhilePaused};

use super::Language;

/// One subject of the policy page.
pub struct Topic {
    pub title: &'static str,
    pub sentences: Vec<String>,
    /// The waits between attempts, on the topic that has them.
    pub steps: Vec<String>,
}

/// A sentence in the language, from a pair of format strings.
macro_rules! say {
    ($language:expr, $english:literal, $portuguese:literal $(,)?) => {
        $language.t(format!($english), format!($portuguese))
    };
}

impl Language {
    /// Everything that a receiver's owner should know of a policy.
    pub fn policy(self, policy: &Policy, retention_ms: u64) -> Vec<Topic> {
        let topic = |en, pt, sentences| Topic { title: self.t(en, pt), sentences, steps: Vec::new() };
        let steps = policy.retry_delays_ms.iter().map(|delay| self.duration(*delay)).collect();
        vec![
            topic("Each request", "Cada requisição", self.request(policy)),
            Topic { steps, ..topic("Retries", "Novas tentativas", self.retries(policy)) },
            topic("Order", "Ordem", self.order(policy)),
            topic("Pace and priority", "Ritmo e prioridade", self.pace(policy)),
            topic("When your server is down", "Quando seu servidor cai", self.breaker(policy)),
            topic("Pauses", "Pausas", self.pauses(policy)),
            topic("History", "Histórico", self.history(retention_ms)),
        ]
    }

    fn request(self, policy: &Policy) -> Vec<String> {
        let timeout = self.duration(policy.timeout_ms);
        let id = if policy.body() == Body::Trace { "traceId" } else { "id" };
        let mut sentences = vec![
            say!(
                self,
                "Your server has {timeout} to answer. Any 2xx status is a success; anything else, a redirect too, is a failure.",
                "Seu servidor tem {timeout} para responder. Qualquer status 2xx é sucesso; todo o resto, inclusive um redirecionamento, é falha."
            ),
            match policy.body() {
                Body::Data => {
                    say!(self, "The body is the event’s data, in JSON.", "O corpo traz os dados do evento, em JSON.")
                }
                _ => say!(
                    self,
                    "The body is JSON, with the fields {id}, type, created_at and data.",
                    "O corpo é um JSON com os campos {id}, type, created_at e data."
                ),
            },
            say!(
                self,
                "Any Standard Webhooks library verifies its signature. An event can arrive twice, with the same webhook-id header.",
                "Qualquer biblioteca Standard Webhooks valida a assinatura. Um evento pode chegar duas vezes, com o mesmo cabeçalho webhook-id."
            ),
        ];
        if let Some(header) = policy.legacy_signature.as_ref().map(|signature| &signature.header) {
            sentences.push(say!(
                self,
                "It is also signed in the header {header}.",
                "Ela também é assinada no cabeçalho {header}."
            ));
        }
        sentences
    }

    fn retries(self, policy: &Policy) -> Vec<String> {
        if policy.retry_delays_ms.is_empty() {
            return vec![say!(
                self,
                "A delivery gets one attempt, and is not retried.",
                "Cada entrega tem uma única tentativa."
            )];
        }
        let attempts = policy.retry_delays_ms.len() + 1;
        let (total, jitter) = (self.duration(policy.retry_delays_ms.iter().sum()), self.percent(policy.jitter));
        let mut sentences = vec![say!(
            self,
            "A delivery gets up to {attempts} attempts, over about {total}.",
            "Cada entrega tem até {attempts} tentativas, ao longo de cerca de {total}."
        )];
        if policy.jitter > 0.0 {
            sentences.push(say!(self, "Each wait varies by up to {jitter}.", "Cada espera varia em até {jitter}."));
        }
        if policy.honor_retry_after {
            sentences.push(say!(
                self,
                "A 429 or 503 with Retry-After puts the next attempt off, by up to an hour.",
                "Um 429 ou 503 com Retry-After adia a próxima tentativa em até uma hora."
            ));
        }
        if !policy.give_up_on.is_empty() {
            let statuses =
                policy.give_up_on.iter().map(u32::to_string).collect::<Vec<_>>().join(self.t(" or ", " ou "));
            sentences.push(say!(
                self,
                "Answering {statuses} ends a delivery at once, as failed.",
                "Responder {statuses} encerra a entrega na hora, como falha."
            ));
        }
        sentences
    }

    fn order(self, policy: &Policy) -> Vec<String> {
        let cost = match policy.ordering() {
            Ordering::Hold => say!(
                self,
                "While one is failing, those behind it wait without using up their attempts.",
                "Enquanto um está falhando, os seguintes esperam sem gastar tentativas."
            ),
            Ordering::Spend => say!(
                self,
                "While one is failing, those behind it use up their attempts, and can fail without being sent.",
                "Enquanto um está falhando, os seguintes gastam suas tentativas e podem falhar sem terem sido enviados."
            ),
            _ => {
                return vec![say!(
                    self,
                    "Events can arrive in any order.",
                    "Os eventos podem chegar em qualquer ordem."
                )];
            }
        };
        let rule = say!(
            self,
            "Events with the same ordering key, such as one conversation’s, arrive one at a time and in order.",
            "Eventos com a mesma chave de ordenação, como os de uma conversa, chegam um por vez e em ordem."
        );
        vec![rule, cost]
    }

    fn pace(self, policy: &Policy) -> Vec<String> {
        let pace = match policy.pace.map(|pace| (self.deliveries(pace.deliveries), self.period(pace.per_ms))) {
            Some((count, window)) => say!(
                self,
                "Your webhooks together get at most {count} every {window}, retries aside. The rest wait their turn, and none is lost.",
                "Seus webhooks recebem, juntos, no máximo {count} a cada {window}, fora as novas tentativas. As demais esperam a vez, e nenhuma se perde."
            ),
            None => say!(
                self,
                "Events leave as they happen, up to each webhook’s limit of simultaneous requests.",
                "Os eventos saem assim que acontecem, até o limite de requisições simultâneas de cada webhook."
            ),
        };
        vec![
            pace,
            say!(
                self,
                "Bulk events, such as an import’s, give way to all others.",
                "Eventos em massa, como os de uma importação, dão passagem a todos os outros."
            ),
        ]
    }

    fn breaker(self, policy: &Policy) -> Vec<String> {
        let Some(breaker) = policy.breaker else {
            return vec![say!(
                self,
                "Each delivery keeps to its own attempts, however the others fare.",
                "Cada entrega segue as próprias tentativas, independentemente das outras."
            )];
        };
        let failures =
            self.count(breaker.failures, ["failed attempt", "failed attempts in a row"], ["falha", "falhas seguidas"]);
        let cooldown = self.duration(breaker.cooldown_ms);
        let mut sentences = vec![
            say!(
                self,
                "After {failures}, sending stops for {cooldown}. Then one delivery tries again, and if it succeeds the rest follow.",
                "Após {failures}, o envio para por {cooldown}. Depois uma entrega tenta de novo e, se der certo, as demais seguem."
            ),
            match breaker.mode() {
                BreakerMode::Spend => say!(
                    self,
                    "Attempts that fall due meanwhile are used up without being sent.",
                    "As tentativas que vencem nesse intervalo são gastas sem serem enviadas."
                ),
                _ => say!(
                    self,
                    "An outage doesn’t use up your deliveries’ retries.",
                    "Uma queda não gasta as novas tentativas das suas entregas."
                ),
            },
        ];
        if breaker.notify {
            sentences.push(say!(
                self,
                "You are notified of the outage and of the recovery.",
                "Você é notificado da queda e da recuperação."
            ));
        }
        sentences
    }

    fn pauses(self, policy: &Policy) -> Vec<String> {
        let failed = policy.pause_after_failed_deliveries.map(|count| {
            let count = self.count(
                count,
                ["failed delivery", "failed deliveries in a row"],
                ["entrega com falha", "entregas seguidas com falha"],
            );
            say!(self, "after {count}", "após {count}")
        });
        let failing = policy.pause_after_failing_ms.map(|ms| self.duration(ms));
        let failing = failing.map(|time| {
            say!(self, "when every attempt has failed for {time}", "quando todas as tentativas falham por {time}")
        });
        let gone = policy.pause_on_gone.then(|| say!(self, "when it answers 410 Gone", "quando responde 410 Gone"));
        let when = [failed, failing, gone].into_iter().flatten().collect::<Vec<_>>().join(self.t(", or ", " ou "));
        vec![
            if when.is_empty() {
                say!(self, "Failures never pause a webhook.", "Falhas nunca pausam um webhook.")
            } else {
                say!(
                    self,
                    "A webhook is paused {when}, and stays so until you reactivate it.",
                    "Um webhook é pausado {when}, e fica assim até você reativá-lo."
                )
            },
            self.while_paused(policy).into(),
        ]
    }

    /// What becomes of a paused webhook's deliveries.
    pub fn while_paused(self, policy: &Policy) -> &'static str {
        match policy.while_paused() {
            WhilePaused::Hold => self.t(
                "During a pause, events are kept; they are sent at reactivation.",
                "Durante a pausa, os eventos ficam guardados e são enviados na reativação.",
            ),
            _ => self.t(
                "A pause cancels what is pending, and events that happen during it are not sent.",
                "A pausa cancela o que está pendente, e os eventos que ocorrem durante ela não são enviados.",
            ),
        }
    }

    fn history(self, retention_ms: u64) -> Vec<String> {
        let retention = self.duration(retention_ms);
        vec![say!(
            self,
            "Deliveries can be read and sent again for {retention}. Then they are erased, even if still pending.",
            "As entregas podem ser consultadas e reenviadas por {retention}. Depois são apagadas, mesmo que ainda pendentes."
        )]
    }
}
