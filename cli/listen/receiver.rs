//! An HTTP server that takes webhooks on any path, and how it shows them.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use bytes::Bytes;
use clap::Args;
use serde_json::json;
use tokio::net::TcpListener;

use super::signature::{Signature, Verifier, header};
use crate::terminal::{self, Cell};

/// One request.
pub struct Arrival {
    /// The event's id.
    pub id: String,
    /// The event's type.
    pub event_type: String,
    /// The result of checking the request's signature.
    pub signature: Signature,
    /// Its path and query.
    pub target: String,
    /// All its headers.
    pub headers: HeaderMap,
    /// Its body, as it came.
    pub body: Bytes,
}

/// A receiver that checks signatures with `secrets`, and asks `answer` for each request's status
/// and delay.
pub fn serve<A>(
    listener: TcpListener,
    secrets: &[String],
    answer: A,
) -> anyhow::Result<impl Future<Output = io::Result<()>> + use<A>>
where
    A: Fn(&Arrival) -> (StatusCode, Duration) + Send + Sync + 'static,
{
    let shared = Arc::new((Verifier::new(secrets)?, answer));
    let receive = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
        let (verifier, answer) = &*shared;
        let (status, delay) = answer(&Arrival::new(uri.to_string(), headers, body, verifier));
        tokio::time::sleep(delay).await;
        status
    };
    Ok(axum::serve(listener, Router::new().fallback(receive)).into_future())
}

/// How requests are printed.
#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print each request's headers too
    #[arg(long)]
    headers: bool,
    /// Print each request as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Output {
    /// Prints a request and its answer, with what another server `said` in that.
    pub fn print(
        self,
        arrival: &Arrival,
        status: StatusCode,
        said: Option<&str>,
    ) -> anyhow::Result<()> {
        if self.json {
            arrival.print_json(status, said)
        } else {
            arrival.print(status, said, self.headers)
        }
    }
}

impl Arrival {
    pub(super) fn new(
        target: String,
        headers: HeaderMap,
        body: Bytes,
        verifier: &Verifier,
    ) -> Self {
        Self {
            id: header(&headers, "webhook-id").into(),
            event_type: header(&headers, "malote-event-type").into(),
            signature: verifier.check(&headers, &body, jiff::Timestamp::now()),
            target,
            headers,
            body,
        }
    }

    /// Prints a line about the request and its answer, then its headers if wanted, and its body.
    fn print(
        &self,
        status: StatusCode,
        said: Option<&str>,
        with_headers: bool,
    ) -> anyhow::Result<()> {
        let mut lines = vec![format!(
            "{}  {}  {}  {}  signature {}",
            Cell::from(terminal::clock(jiff::Timestamp::now())).dim(),
            Cell::http_status(status.as_u16().into()),
            Cell::from(Some(&self.event_type).filter(|text| !text.is_empty())),
            Cell::from(Some(&self.id).filter(|text| !text.is_empty())),
            Cell::status(self.signature.word()),
        )];
        if with_headers {
            let headers = self
                .header_texts()
                .into_iter()
                .map(|(name, value)| format!("{name}: {value}"));
            let head = [format!("to {}", self.target)].into_iter().chain(headers);
            lines.extend(head.map(|line| format!("  {}", Cell::from(line).dim())));
        }
        lines.extend(
            String::from_utf8_lossy(&self.body)
                .lines()
                .map(|line| format!("  {}", Cell::from(line))),
        );
        lines.extend(
            said.unwrap_or_default()
                .lines()
                .map(|line| format!("  < {}", Cell::from(line).dim())),
        );
        terminal::print(lines.join("\n"))
    }

    /// Prints all of the request as JSON, with the body as a string.
    fn print_json(&self, status: StatusCode, said: Option<&str>) -> anyhow::Result<()> {
        let mut line = json!({
            "at": format!("{:.3}", jiff::Timestamp::now()),
            "id": self.id,
            "type": self.event_type,
            "signature": self.signature.word(),
            "status_code": status.as_u16(),
            "target": self.target,
            "headers": self.header_texts(),
            "body": String::from_utf8_lossy(&self.body),
        });
        if let Some(said) = said {
            line["response_excerpt"] = said.into();
        }
        terminal::print_json(&line)
    }

    fn header_texts(&self) -> BTreeMap<&str, String> {
        let text = |name| {
            let values = self
                .headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()));
            values.collect::<Vec<_>>().join(", ")
        };
        self.headers
            .keys()
            .map(|name| (name.as_str(), text(name)))
            .collect()
    }
}
