//! Reading single values out of valid JSON text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::decimal::Decimal;

/// A value that is neither an object nor a list.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Null,
    Bool(bool),
    Number(Decimal),
    /// Bytes, because JSON can escape half a surrogate pair, which no `String` holds.
    Text(Vec<u8>),
}

impl Scalar {
    /// Reads a value's JSON text, which has no space around it.
    pub fn read(json: &str) -> Option<Self> {
        match json.as_bytes().first()? {
            b'{' | b'[' => None,
            b'n' => Some(Self::Null),
            b't' | b'f' => Some(Self::Bool(json == "true")),
            b'"' => unquote(json).map(|text| Self::Text(text.into_owned())),
            _ => Some(Self::Number(Decimal::read(json))),
        }
    }

    /// Orders two numbers, or two strings by code point.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(this), Self::Number(other)) => Some(this.compare(other)),
            (Self::Text(this), Self::Text(other)) => Some(this.cmp(other)),
            _ => None,
        }
    }
}

/// The text of an object's member by its name, or of a list's element by its index.
pub fn child<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    Deserializer::from_str(json).deserialize_any(Child(step)).ok()?.map(RawValue::get)
}

fn unquote(json: &str) -> Option<Cow<'_, [u8]>> {
    Deserializer::from_str(json).deserialize_bytes(Unquote).ok()
}

struct Child<'a>(&'a str);

impl<'de> Visitor<'de> for Child<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    /// Of members with the same name the last counts, as it does for most receivers.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if unquote(name.get()).as_deref() == Some(self.0.as_bytes()) {
                found = Some(value);
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
        let (wanted, mut index, mut found) = (self.0.parse().ok(), 0_usize, None);
        while let Some(element) = elements.next_element()? {
            if wanted == Some(index) {
                found = Some(element);
            }
            index += 1;
        }
        Ok(found)
    }
}

struct Unquote;

impl<'de> Visitor<'de> for Unquote {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(bytes.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }
}
