//! Publishing over REST. It is the hot route, so a body is read in one pass, and each event's data
//! stays a slice of it.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;
use http::StatusCode;
use malote_proto::json::{Field, Invalid, Members, Message, Name, RawValue};
use malote_proto::v1::{Event, PublishRequest, PublishResult};
use malote_rules::domain::EVENTS_PER_REQUEST;
use serde::Serialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::body::{json, receive};
use super::request;
use crate::api::request_sizes::REQUEST_BYTES;
use crate::api::{self, Api, error};
use crate::service::{Error, Scope};

/// Publishes one event.
pub async fn one(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Error> {
    let (status, results) = publish(&api, request, |reader, text| Ok(vec![reader.one(text)?]))
        .await
        .map_err(out_of_batch)?;
    answer(status, &results.first())
}

/// Publishes a batch.
pub async fn batch(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Error> {
    #[derive(Serialize)]
    struct Answer {
        data: Vec<PublishResult>,
    }
    let (status, data) = publish(&api, request, |reader, text| reader.batch(text)).await?;
    answer(status, &Answer { data })
}

async fn publish(
    api: &Api,
    request: Request,
    read: impl FnOnce(&Reader, &str) -> Result<Vec<Event>, Error>,
) -> Result<(StatusCode, Vec<PublishResult>), Error> {
    let (head, body) = request.into_parts();
    let caller = api.authenticate(&head.headers).await?;
    caller.require(Scope::PublishEvents)?;
    let mut publish = PublishRequest::default();
    for (name, value) in request::from_query(head.uri.query(), &query_fields())? {
        publish.set(name, &value)?;
    }
    let status = if publish.validate_only {
        StatusCode::OK
    } else {
        StatusCode::ACCEPTED
    };
    let mut body = receive(api, &caller, &head, body, REQUEST_BYTES).await?;
    let tenant_id = request::named_tenant(&head.headers);
    let events = read(
        &Reader {
            body: &body.bytes,
            tenant_id,
            refusal: Cell::new(None),
        },
        request::text(&body.bytes)?,
    )?;
    if events.iter().all(|event| event.tenant_id.is_empty()) {
        request::tenant(&caller, &head.headers)?;
    }
    body.charge(&caller, &events)?;
    let traceparent = api::text(&head.headers, "traceparent");
    Ok((
        status,
        api.service
            .publish(&caller, PublishRequest { events, ..publish }, traceparent)
            .await?
            .results,
    ))
}

/// The fields of the request that the query gives.
pub fn query_fields() -> [&'static Field; 2] {
    ["validate_only", "allow_missing"].map(|name| {
        PublishRequest::SCHEMA
            .field(name)
            .expect("the message has it")
    })
}

fn answer(status: StatusCode, answer: &impl Serialize) -> Result<Response, Error> {
    Ok(json(
        status,
        serde_json::to_vec(answer).map_err(Error::internal)?,
    ))
}

/// Removes the event's index from an error. The service treats a single event as a batch of one,
/// but the caller sent no batch.
fn out_of_batch(error: Error) -> Error {
    Error {
        event: None,
        ..error
    }
}

struct Reader<'a> {
    body: &'a Bytes,
    /// The tenant that the `Malote-Tenant` header names. It applies to the events that name none.
    tenant_id: String,
    /// Why reading stopped. The error is kept here because serde's own errors carry only text.
    refusal: Cell<Option<Error>>,
}

impl Reader<'_> {
    fn one(&self, text: &str) -> Result<Event, Error> {
        let members =
            serde_json::from_str(text).map_err(|cause| misread(cause, not_an_object().into()))?;
        let event = self.event(members)?;
        if !self.tenant_id.is_empty() && event.tenant_id != self.tenant_id {
            return Err(
                Invalid::new("is not the tenant that Malote-Tenant names; keep one")
                    .at("tenant_id")
                    .into(),
            );
        }
        Ok(event)
    }

    fn batch(&self, text: &str) -> Result<Vec<Event>, Error> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let events = parser
            .deserialize_map(Batch(self))
            .and_then(|events| parser.end().map(|()| events));
        let shape = || {
            Invalid::new(r#"must be a list of objects, in a body like {"events":[…]}"#).at("events")
        };
        events
            .map_err(|cause| misread(cause, self.refusal.take().unwrap_or_else(|| shape().into())))
    }

    fn event(&self, members: Members) -> Result<Event, Invalid> {
        let mut event = Event::default();
        for (name, value) in members.distinct()? {
            match &*name {
                "data" => event.data = self.slice(value),
                // An empty id would count as no id, and the caller would silently lose the
                // protection against duplicates.
                "id" if value.get() == r#""""# => {
                    return Err(Invalid::new("is empty; give one or leave it out").at("id"));
                }
                name => event.set(name, value)?,
            }
        }
        if event.tenant_id.is_empty() {
            event.tenant_id.clone_from(&self.tenant_id);
        }
        Ok(event)
    }

    fn slice(&self, value: &RawValue) -> Bytes {
        self.body.slice_ref(value.get().as_bytes())
    }

    fn refuse<E: de::Error>(&self, error: impl Into<Error>) -> E {
        self.refusal.set(Some(error.into()));
        E::custom("refused")
    }
}

fn not_an_object() -> Invalid {
    Invalid::new("must be an object")
}

/// The error for a body that could not be parsed: a syntax error if that was the cause, and
/// otherwise `refusal`.
fn misread(cause: serde_json::Error, refusal: Error) -> Error {
    if cause.is_data() {
        refusal
    } else {
        request::not_json(cause)
    }
}

/// Reads `{"events":[…]}`.
struct Batch<'a>(&'a Reader<'a>);

impl<'de> Visitor<'de> for Batch<'_> {
    type Value = Vec<Event>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a batch")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Event>, A::Error> {
        let mut events = None;
        while let Some(name) = map.next_key::<Name>()? {
            if &*name != "events" {
                return Err(self.0.refuse(Field::unknown(
                    &name,
                    PublishRequest::SCHEMA.field("events"),
                )));
            }
            if events.replace(map.next_value_seed(List(self.0))?).is_some() {
                return Err(self.0.refuse(Invalid::repeated(&name)));
            }
        }
        Ok(events.unwrap_or_default())
    }
}

/// Reads the list of a batch, and stops at the first event too many.
struct List<'a>(&'a Reader<'a>);

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = Vec<Event>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Event>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = Vec<Event>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Event>, A::Error> {
        let mut events = Vec::new();
        loop {
            let index = events.len();
            let at_index = |invalid: Invalid| invalid.at(&format!("events[{index}]"));
            let wrong_shape = |_: &_| self.0.refusal.set(Some(at_index(not_an_object()).into()));
            let Some(members) = list.next_element().inspect_err(wrong_shape)? else {
                return Ok(events);
            };
            if index == EVENTS_PER_REQUEST {
                return Err(self.0.refuse(error::too_many_events()));
            }
            events.push(
                self.0
                    .event(members)
                    .map_err(|invalid| self.0.refuse(at_index(invalid)))?,
            );
        }
    }
}
