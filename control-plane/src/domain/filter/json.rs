//! Valid JSON text, read only as far as filters and templates look into it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::decimal::Decimal;
use super::set::END_OF_KEY;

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

    /// Appends its key in a set.
    pub fn write_key(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(b'n'),
            Self::Bool(value) => out.push(if *value { b't' } else { b'f' }),
            Self::Number(number) => number.write(out),
            Self::Text(text) => {
                out.push(b'"');
                out.extend_from_slice(text);
            }
        }
        out.push(END_OF_KEY);
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Null | Self::Bool(_) => 0,
            Self::Number(number) => number.bytes(),
            Self::Text(text) => text.capacity(),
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

/// A value that is read when it is first looked into, and only once, however many conditions do.
pub struct LazyJson<'a> {
    text: &'a [u8],
    contents: OnceCell<Option<Box<Contents<'a>>>>,
}

enum Contents<'a> {
    Scalar { value: Scalar, key: Vec<u8> },
    Members(HashMap<Cow<'a, [u8]>, LazyJson<'a>>),
    Elements(Vec<LazyJson<'a>>),
}

impl<'a> LazyJson<'a> {
    /// Takes a value's JSON text.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, contents: OnceCell::new() }
    }

    /// Its own bytes, without the space around them.
    pub fn text(&self) -> &'a [u8] {
        self.text.trim_ascii()
    }

    /// An object's member by its name, or a list's element by its index.
    pub fn child(&self, step: &str) -> Option<&Self> {
        match self.contents()? {
            Contents::Members(members) => members.get(step.as_bytes()),
            Contents::Elements(elements) => elements.get(step.parse::<usize>().ok()?),
            Contents::Scalar { .. } => None,
        }
    }

    /// Itself and its key in a set, unless it is an object or a list. Those stay unread.
    pub(super) fn scalar(&self) -> Option<(&Scalar, &[u8])> {
        if matches!(self.text.first(), Some(b'{' | b'[')) {
            return None;
        }
        if let Contents::Scalar { value, key } = self.contents()? { Some((value, key)) } else { None }
    }

    fn contents(&self) -> Option<&Contents<'a>> {
        let read = || {
            let text = str::from_utf8(self.text).ok()?.trim_ascii();
            let scalar = Scalar::read(text).map(|value| {
                let mut key = Vec::new();
                value.write_key(&mut key);
                Contents::Scalar { value, key }
            });
            scalar.or_else(|| Deserializer::from_str(text).deserialize_any(Children).ok()).map(Box::new)
        };
        self.contents.get_or_init(read).as_deref()
    }
}

fn unquote(json: &str) -> Option<Cow<'_, [u8]>> {
    Deserializer::from_str(json).deserialize_bytes(Unquote).ok()
}

struct Children;

impl<'de> Visitor<'de> for Children {
    type Value = Contents<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    /// Of members with the same name the last counts, as it does for most receivers.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = HashMap::new();
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            members.extend(unquote(name.get()).map(|name| (name, LazyJson::new(value.get().as_bytes()))));
        }
        Ok(Contents::Members(members))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut elements = vec![];
        while let Some(element) = list.next_element::<&RawValue>()? {
            elements.push(LazyJson::new(element.get().as_bytes()));
        }
        Ok(Contents::Elements(elements))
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
