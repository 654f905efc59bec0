//! A lazy reader of valid JSON text. It parses only the parts that filters and templates look at.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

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
    /// A string. It is kept as bytes, because JSON can escape half a surrogate pair, which a
    /// `String` cannot hold.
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

    /// Appends the bytes that identify this value in a [`Set`](super::set::Set).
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

/// A JSON value that is parsed on first use, and only once, however many conditions look at it.
pub struct LazyJson<'a> {
    text: &'a [u8],
    contents: OnceCell<Option<Box<Contents<'a>>>>,
}

enum Contents<'a> {
    Scalar { value: Scalar, key: Vec<u8> },
    Children(Children<'a>),
}

/// How many neighbouring children get their [`LazyJson`] together.
const GROUP: usize = 16;

/// An index of a list's elements or an object's members. A list of one mebibyte can have half a
/// million elements, so the index keeps only a few bytes for each. A [`LazyJson`] is made only for
/// the children that are asked for, and their neighbours.
#[derive(Default)]
struct Children<'a> {
    /// The text of the list or the object.
    text: &'a str,
    /// The byte range of each value in `text`.
    values: Vec<Range<u32>>,
    /// For each member of an object: the hash of its name, its index in `values`, and the offset of
    /// its name in `text`. The entries are sorted.
    names: Vec<(u32, u32, u32)>,
    hasher: RandomState,
    groups: Vec<OnceCell<Box<[LazyJson<'a>]>>>,
}

impl<'a> Children<'a> {
    fn get(&self, step: &str) -> Option<&LazyJson<'a>> {
        let position = if self.text.starts_with('{') {
            self.position_of(step.as_bytes())?
        } else {
            step.parse().ok()?
        };
        let open = || {
            let values = self
                .values
                .iter()
                .skip(position - position % GROUP)
                .take(GROUP);
            values
                .map(|at| LazyJson::new(&self.text.as_bytes()[at.start as usize..at.end as usize]))
                .collect()
        };
        self.groups
            .get(position / GROUP)?
            .get_or_init(open)
            .get(position % GROUP)
    }

    /// The index in `values` of the member with this name. If the name occurs twice, the last one
    /// counts, as it does for most receivers.
    fn position_of(&self, name: &[u8]) -> Option<usize> {
        let hash = self.hash(name);
        let alike = self.names[..self.names.partition_point(|it| it.0 <= hash)]
            .iter()
            .rev()
            .take_while(|it| it.0 == hash);
        let mut found = alike.filter(|(.., start)| {
            unquote(&self.text[*start as usize..]).is_some_and(|it| *it == *name)
        });
        found.next().map(|(_, position, _)| *position as usize)
    }

    fn hash(&self, name: &[u8]) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    /// The byte range of `part` within `text`.
    fn place(&self, part: &RawValue) -> Range<u32> {
        let start = (part.get().as_ptr().addr() - self.text.as_ptr().addr()) as u32;
        start..start + part.get().len() as u32
    }

    fn finish(mut self) -> Contents<'a> {
        self.names.sort_unstable();
        self.names.shrink_to_fit();
        self.values.shrink_to_fit();
        self.groups
            .resize_with(self.values.len().div_ceil(GROUP), OnceCell::new);
        Contents::Children(self)
    }
}

impl<'a> LazyJson<'a> {
    /// Takes a value's JSON text.
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            contents: OnceCell::new(),
        }
    }

    /// The value's JSON text, without the space around it.
    pub fn text(&self) -> &'a [u8] {
        self.text.trim_ascii()
    }

    /// An object's member by its name, or a list's element by its index.
    pub fn child(&self, step: &str) -> Option<&Self> {
        match self.contents()? {
            Contents::Children(children) => children.get(step),
            Contents::Scalar { .. } => None,
        }
    }

    /// The value as a scalar, with its key in a set. An object or a list gives `None`, and is not
    /// parsed.
    pub(super) fn scalar(&self) -> Option<(&Scalar, &[u8])> {
        if matches!(self.text.first(), Some(b'{' | b'[')) {
            return None;
        }
        if let Contents::Scalar { value, key } = self.contents()? {
            Some((value, key))
        } else {
            None
        }
    }

    fn contents(&self) -> Option<&Contents<'a>> {
        let read = || {
            let text = str::from_utf8(self.text).ok()?.trim_ascii();
            let scalar = Scalar::read(text).map(|value| {
                let mut key = Vec::new();
                value.write_key(&mut key);
                Contents::Scalar { value, key }
            });
            scalar
                .or_else(|| {
                    Deserializer::from_str(text)
                        .deserialize_any(Children {
                            text,
                            ..Children::default()
                        })
                        .ok()
                })
                .map(Box::new)
        };
        self.contents.get_or_init(read).as_deref()
    }
}

/// Reads the string that `json` begins with.
fn unquote(json: &str) -> Option<Cow<'_, [u8]>> {
    Deserializer::from_str(json).deserialize_bytes(Unquote).ok()
}

impl<'de> Visitor<'de> for Children<'de> {
    type Value = Contents<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            if let Some(text) = unquote(name.get()) {
                self.names.push((
                    self.hash(&text),
                    self.values.len() as u32,
                    self.place(name).start,
                ));
                self.values.push(self.place(value));
            }
        }
        Ok(self.finish())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self::Value, A::Error> {
        while let Some(element) = list.next_element::<&RawValue>()? {
            self.values.push(self.place(element));
        }
        Ok(self.finish())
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
