//! Checks on the plain values in requests. What passes them is safe to store.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use malote_proto::json::Message;
use malote_proto::{FieldMask, Timestamp};
use malote_rules::domain::{ID_BYTES, Seq, TEXT_BYTES, TenantId, Time};

use super::output::Mirrored;
use crate::service::error::quoted;
use crate::service::{Code, Error, Flaw};

/// The marks that a kind of name may have, beside letters and digits.
#[derive(Clone, Copy)]
struct Marks(&'static str);

const ID: Marks = Marks("_ - : .");
/// No dot, because dots part an event's id from the rest of what is signed.
const EVENT_ID: Marks = Marks("_ - :");
const EVENT_TYPE: Marks = Marks("_ - : . /");
/// Enough for what identity providers call their users, and for e-mail addresses.
const TENANT_ID: Marks = Marks("_ - : . | @ + =");

impl Marks {
    fn admit(self, text: &str) -> bool {
        let is_mark = |byte: u8| byte != b' ' && self.0.as_bytes().contains(&byte);
        (1..=ID_BYTES).contains(&text.len())
            && text
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || is_mark(it))
    }

    fn check<'a>(self, field: &str, text: &'a str) -> Result<&'a str, Error> {
        if self.admit(text) {
            return Ok(text);
        }
        let fault = if text.is_empty() {
            "is missing".into()
        } else {
            format!("cannot be {}", quoted(text))
        };
        let (most, marks) = (ID_BYTES, self.0);
        Err(Error::field(
            field,
            format!("{fault}; it takes 1 to {most} characters of A-Z a-z 0-9 {marks}"),
        ))
    }

    fn existing<'a>(self, what: &str, text: &'a str) -> Result<&'a str, Error> {
        match text {
            "" => Err(Error::new(
                Code::InvalidArgument,
                format!("the request names no {what}"),
            )),
            _ if self.admit(text) => Ok(text),
            _ => Err(Error::not_found(what, text)),
        }
    }
}

/// An id or a policy's name.
pub fn id<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    ID.check(field, text)
}

/// A tenant's id.
pub fn tenant_id(field: &str, text: &str) -> Result<TenantId, Error> {
    TENANT_ID.check(field, text).map(TenantId::from)
}

/// An event's id.
pub fn event_id<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    EVENT_ID.check(field, text)
}

/// An event's type.
pub fn event_type<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    EVENT_TYPE.check(field, text)
}

/// An event type, a family such as `deal.*` or `orders/*`, or `*`.
pub fn pattern<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    if text == "*"
        || EVENT_TYPE.admit(
            text.strip_suffix(".*")
                .or(text.strip_suffix("/*"))
                .unwrap_or(text),
        )
    {
        return Ok(text);
    }
    let problem = format!(
        "has {}, which is not a type (deal.won), a family (deal.* or orders/*) or *",
        quoted(text)
    );
    Err(Error::field(field, problem).because(Flaw::EventType(text.into())))
}

/// The same, unless it is left out.
pub fn optional_pattern(field: &str, text: &str) -> Result<Option<String>, Error> {
    given(text.trim())
        .map(|text| pattern(field, text).map(String::from))
        .transpose()
}

/// The id of something to look up. What no id can be is not found.
pub fn existing<'a>(what: &str, text: &'a str) -> Result<&'a str, Error> {
    ID.existing(what, text)
}

/// The same for a tenant.
pub fn existing_tenant(text: &str) -> Result<TenantId, Error> {
    TENANT_ID.existing("tenant", text).map(TenantId::from)
}

/// A name, an ordering key or a subject. Empty text is none.
pub fn text<'a>(field: &str, text: &'a str) -> Result<Option<&'a str>, Error> {
    text_up_to(TEXT_BYTES, field, text)
}

/// Text of up to `most` bytes. Empty text is none.
pub fn text_up_to<'a>(most: usize, field: &str, text: &'a str) -> Result<Option<&'a str>, Error> {
    if text.len() > most {
        return Err(Error::field(
            field,
            format!("has {} bytes; the most is {most}", text.len()),
        )
        .because(Flaw::TooLong(most)));
    }
    if text.contains('\0') {
        return Err(Error::field(field, "has a NUL character; remove it"));
    }
    Ok(given(text))
}

/// The name of whom a caller acts for, trimmed. Empty text is none.
pub fn actor<'a>(field: &str, name: &'a str) -> Result<Option<&'a str>, Error> {
    match text(field, name.trim())? {
        Some(name) if name.contains(char::is_control) => {
            Err(Error::field(field, "has a control character; remove it"))
        }
        name => Ok(name),
    }
}

/// The optional field `name`.
pub fn name(name: &Option<String>) -> Result<Option<String>, Error> {
    Ok(text("name", name.as_deref().unwrap_or_default())?.map(String::from))
}

/// Text, unless it is empty, which is how protobuf leaves it out.
pub fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// A number within a range.
pub fn number<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Error> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::field(
        field,
        format!(
            "must be from {} to {}, not {value}",
            range.start(),
            range.end()
        ),
    ))
}

/// An enum's value. gRPC lets any number through.
pub fn choice<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E, Error> {
    E::try_from(number).map_err(|_| Error::field(field, format!("has no value numbered {number}")))
}

/// An enum's value as the domain has it, unless it is unset.
pub fn variant<T: Mirrored>(field: &str, number: i32) -> Result<Option<T>, Error> {
    choice(field, number).map(T::of)
}

/// The millisecond in which a time falls.
pub fn time(field: &str, timestamp: &Timestamp) -> Result<Time, Error> {
    malote_proto::time::instant(timestamp).map_err(|problem| Error::field(field, problem))?;
    Ok(Time(
        timestamp.seconds * 1000 + i64::from(timestamp.nanos) / 1_000_000,
    ))
}

/// A period's start or end: the first millisecond that is not before this time.
pub fn bound(field: &str, timestamp: &Timestamp) -> Result<Time, Error> {
    Ok(time(field, timestamp)?.plus((timestamp.nanos % 1_000_000 != 0).into()))
}

/// The seqs of the period from `since` to `until`, of which either may be left out.
pub fn period(since: Option<Timestamp>, until: Option<Timestamp>) -> Result<Range<Seq>, Error> {
    let seq = |field, time: Option<_>| {
        time.map(|time| bound(field, &time).map(Seq::first_at))
            .transpose()
    };
    Ok(seq("since", since)?.unwrap_or_default()..seq("until", until)?.unwrap_or(Seq(i64::MAX)))
}

/// The start of a period that must have one, and its end.
pub fn since_and_until(
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<(Time, Option<Time>), Error> {
    let since = bound(
        "since",
        &since.ok_or_else(|| Error::field("since", "is missing; give the period's start"))?,
    )?;
    match until.map(|until| bound("until", &until)).transpose()? {
        Some(until) if until < since => {
            Err(Error::field("until", "must not be earlier than since"))
        }
        until => Ok((since, until)),
    }
}

/// Which fields an update changes.
#[derive(Default)]
pub struct Mask(Vec<String>);

impl Mask {
    /// Reads a mask over the fields of a message.
    pub fn new<M: Message>(mask: Option<FieldMask>) -> Result<Self, Error> {
        let paths = mask.unwrap_or_default().paths;
        match paths.iter().find(|path| M::SCHEMA.field(path).is_err()) {
            Some(path) => Err(Error::field(
                "update_mask",
                format!("names {}, which is not a top-level field", quoted(path)),
            )),
            None => Ok(Self(paths)),
        }
    }

    /// Whether a field changes. Without a mask, it does if it is set.
    pub fn has(&self, field: &str, is_set: bool) -> bool {
        if self.0.is_empty() {
            is_set
        } else {
            self.0.iter().any(|path| path == field)
        }
    }
}
