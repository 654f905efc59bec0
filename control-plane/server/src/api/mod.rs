//! What REST and gRPC share: the table of operations, the way in for a request, and the way out for an error.

mod body;
mod budget;
pub mod error;
pub mod operations;
pub mod request_sizes;

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, header::AUTHORIZATION};
use http_body_util::BodyExt;
use malote_proto::v1::Event;

pub use body::TimedBody;
use budget::{Budget, Reservation};

use crate::service::{Caller, Code, Error, IDEMPOTENCY_KEY, Service};

/// The header in which the admin token and service keys name the tenant.
pub const TENANT_HEADER: &str = "malote-tenant";

/// The header that says, for the audit, whom a caller acts for.
pub const ACTOR_HEADER: &str = "Malote-Actor";

/// The service, and the memory for the requests on their way to it.
pub struct Api {
    pub service: Service,
    budget: Budget,
}

/// A request's body. It counts against the budget for as long as this lives.
pub struct Received<'a> {
    pub bytes: Bytes,
    reservation: Reservation<'a>,
}

impl Received<'_> {
    /// Counts it against the share of the tenant that all its events are for, if there is one. Otherwise one tenant's
    /// events that wait for its lock would use up the share of the key that publishes for all.
    pub fn charge(&mut self, caller: &Caller, events: &[Event]) -> Result<(), Error> {
        match (caller.own_tenant(), events) {
            (None, [first, others @ ..])
                if others
                    .iter()
                    .all(|event| event.tenant_id == first.tenant_id) =>
            {
                self.reservation.transfer(Sender::Tenant(&first.tenant_id))
            }
            _ => Ok(()),
        }
    }
}

/// Whose share of the budget a request counts against. A tenant has one, however many keys and portal links it has.
#[derive(Hash)]
enum Sender<'a> {
    Tenant(&'a str),
    /// One that acts for any tenant, and has named none.
    Credential(Option<&'a str>),
}

impl Api {
    /// The service, as REST and gRPC call it.
    pub fn new(service: Service) -> Self {
        Self {
            service,
            budget: Budget::default(),
        }
    }

    /// Finds out who calls. It comes before the body is read, so that strangers take no memory.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Caller, Error> {
        let mut caller = self.service.authenticate(bearer(headers)).await?;
        let key = headers.get(IDEMPOTENCY_KEY).filter(|key| !key.is_empty());
        caller.idempotency_key = key.map(|key| Bytes::copy_from_slice(key.as_bytes()));
        let Some(actor) = headers.get(ACTOR_HEADER) else {
            return Ok(caller);
        };
        caller.acting_for(ACTOR_HEADER, &String::from_utf8_lossy(actor.as_bytes()))
    }

    /// Reads a body of at most `limit` bytes. `announced` gives its whole length, from its first bytes if need be, so
    /// that one that is too large, or finds no room, is refused before it has come.
    pub async fn receive(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        mut body: Body,
        limit: usize,
        announced: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Received<'_>, Error> {
        let tenant = caller
            .own_tenant()
            .map(|tenant| &*tenant.0)
            .or(text(headers, TENANT_HEADER));
        let mut reservation = self
            .budget
            .open(tenant.map_or(Sender::Credential(bearer(headers)), Sender::Tenant));
        let mut bytes = Vec::new();
        let mut chunk = Bytes::new();
        loop {
            let arrived = bytes.len() + chunk.len();
            let length = announced(if bytes.is_empty() { &chunk } else { &bytes })
                .filter(|length| *length >= arrived);
            if length.unwrap_or(arrived) > limit {
                return Err(error::too_large(limit));
            }
            if length.unwrap_or(arrived) > bytes.capacity() {
                let capacity = length.unwrap_or(arrived.next_power_of_two().min(limit));
                reservation.resize(capacity)?;
                bytes.reserve_exact(capacity - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
            let Some(frame) = body.frame().await else {
                break;
            };
            let cut_short = |cause| {
                Error::new(
                    Code::InvalidArgument,
                    format!("the body was cut short: {cause}"),
                )
            };
            chunk = frame.map_err(cut_short)?.into_data().unwrap_or_default();
        }
        Ok(Received {
            bytes: bytes.into(),
            reservation,
        })
    }
}

/// A header's value, if it has one in ASCII.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)?
        .to_str()
        .ok()
        .map(str::trim)
        .filter(|value| !value.is_empty())
}

/// The token of `Authorization: Bearer`.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, AUTHORIZATION.as_str())?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
