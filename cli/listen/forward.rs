//! `malote listen --forward-to`: pulls deliveries, and posts each to a server that Malote cannot
//! reach.

use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;
use tonic::{Code, Status};

use super::receiver::{Arrival, Output};
use super::signature::Verifier;
use super::subscription::{Pulled, Server, Subscription};
use crate::client::{Failure, patiently};
use crate::server::Signals;
use crate::terminal::{self, Cell};

/// The longest timeout that a policy can have.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
/// How much of an answer is shown.
const EXCERPT_BYTES: usize = 1 << 10;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// The value of `--forward-to`.
pub fn target(text: &str) -> Result<Url, &'static str> {
    let text = text.trim();
    let url = Url::parse(&if text.contains("://") {
        text.into()
    } else {
        format!("http://{text}")
    })
    .ok();
    let url =
        url.filter(|url| matches!(url.scheme(), "http" | "https") && text.parse::<u16>().is_err());
    url.ok_or("expected a URL, such as http://localhost:3000/hooks")
}

/// What each delivery needs on its way.
pub struct Forwarder {
    server: Server,
    events: Vec<String>,
    target: Url,
    local: reqwest::Client,
    output: Output,
}

impl Forwarder {
    pub fn new(
        server: Server,
        events: Vec<String>,
        target: Url,
        output: Output,
    ) -> anyhow::Result<Self> {
        let local = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none());
        // A server under development restarts often, so no connection is kept.
        let local = local
            .pool_max_idle_per_host(0)
            .timeout(ANSWER_TIMEOUT)
            .build()?;
        Ok(Self {
            server,
            events,
            target,
            local,
            output,
        })
    }

    /// Forwards until a signal comes.
    pub async fn run(&self, secret: Option<String>, mut signals: Signals) -> anyhow::Result<()> {
        let mut webhook = self.server.subscribe(&self.events, secret).await?;
        webhook.warnings.iter().for_each(terminal::warn);
        let Subscription {
            id,
            tenant_id,
            secret,
            ..
        } = &webhook;
        terminal::note(Cell::from(format!(
            "Created webhook {id} for tenant {tenant_id}. Its secret is {secret}"
        )));
        terminal::note(format_args!("Forwarding to {} until Ctrl-C.", self.target));
        let outcome = tokio::select! {
            failure = self.forward_all(&mut webhook) => failure,
            () = signals.next() => Ok(()),
        };
        // If this fails, the webhook ends by itself.
        let deleted = tokio::select! {
            deleted = self.server.unsubscribe(&webhook.id) => deleted.is_ok(),
            () = signals.next() => false,
        };
        if deleted {
            terminal::note(format_args!("Deleted webhook {}.", webhook.id));
        }
        outcome
    }

    /// Forwards deliveries until an error occurs. The webhook's `max_concurrency` bounds what is
    /// under way.
    async fn forward_all(&self, webhook: &mut Subscription) -> anyhow::Result<()> {
        let verifier = Verifier::new(std::slice::from_ref(&webhook.secret))?;
        let mut under_way = FuturesUnordered::new();
        loop {
            let mut pulling = pin!(self.pull(webhook));
            let (id, deliveries) = loop {
                tokio::select! {
                    pulled = &mut pulling => break pulled.context("cannot pull")?,
                    Some(forwarded) = under_way.next() => forwarded?,
                }
            };
            under_way.extend(
                deliveries
                    .into_iter()
                    .map(|pulled| self.forward(id.clone(), pulled, &verifier)),
            );
        }
    }

    /// The webhook's id and its next deliveries. Temporary failures are retried.
    async fn pull(&self, webhook: &mut Subscription) -> Result<(String, Vec<Pulled>), Status> {
        let mut has_warned = false;
        loop {
            let pulled = match self.server.pull(&webhook.id).await {
                Err(status) if status.code() == Code::NotFound => {
                    self.subscribe_again(webhook).await.map(|()| vec![])
                }
                pulled => pulled,
            };
            match pulled {
                Err(status) if Failure(&status).is_transient() => {
                    if !std::mem::replace(&mut has_warned, true) {
                        terminal::warn(format!(
                            "cannot pull, and will keep trying: {}",
                            Failure(&status)
                        ));
                    }
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                pulled => return Ok((webhook.id.clone(), pulled?)),
            }
        }
    }

    /// The webhook ends when this machine sleeps or is offline for a while.
    async fn subscribe_again(&self, webhook: &mut Subscription) -> Result<(), Status> {
        *webhook = self
            .server
            .subscribe(&self.events, Some(webhook.secret.clone()))
            .await?;
        terminal::warn(format!(
            "the webhook had ended, so events may be missing; {} takes its place",
            webhook.id
        ));
        Ok(())
    }

    async fn forward(
        &self,
        webhook: String,
        pulled: Pulled,
        verifier: &Verifier,
    ) -> anyhow::Result<()> {
        let header = |(name, value): (String, String)| {
            HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok())
        };
        let headers: HeaderMap = pulled.headers.into_iter().filter_map(header).collect();
        let arrival = Arrival::new(
            self.target.to_string(),
            headers,
            pulled.body.into(),
            verifier,
        );
        let (status, said) = self.post(&arrival).await.unwrap_or_else(|error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            (
                StatusCode::BAD_GATEWAY,
                format!("no answer from {}: {cause}", self.target),
            )
        });
        self.output.print(&arrival, status, Some(&said))?;
        let status = u32::from(status.as_u16()).clamp(200, 599);
        match patiently(|| self.server.acknowledge(&webhook, &pulled.receipt, status)).await {
            Ok(true) => {}
            Ok(false) => terminal::warn(format!(
                "the answer to {} came after the timeout, and did not count",
                arrival.id
            )),
            Err(status) => terminal::warn(format!(
                "cannot acknowledge {}: {}",
                arrival.id,
                Failure(&status)
            )),
        }
        Ok(())
    }

    async fn post(
        &self,
        Arrival { headers, body, .. }: &Arrival,
    ) -> reqwest::Result<(StatusCode, String)> {
        let mut answer = self
            .local
            .post(self.target.clone())
            .headers(headers.clone())
            .body(body.clone())
            .send()
            .await?;
        let start = answer.chunk().await.ok().flatten().unwrap_or_default();
        Ok((
            answer.status(),
            String::from_utf8_lossy(&start[..start.len().min(EXCERPT_BYTES)]).into_owned(),
        ))
    }
}
