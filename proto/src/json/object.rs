//! Splits a JSON object into its members, leaving their values as they were written.

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};

use super::{Invalid, RawValue};

/// A member's name, borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Name<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The members of an object, in order.
pub struct Members<'a>(Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Members<'a> {
    /// No message, and no webhook's headers, come near this many. Past it none is kept, so that
    /// memory stays small.
    const MOST: usize = 256;

    /// Splits `json`, which must be an object with distinct names.
    pub fn of(json: &'a RawValue) -> Result<Self, Invalid> {
        Self::deserialize(json)
            .map_err(|_| Invalid::new("must be an object"))?
            .distinct()
    }

    /// Refuses a name that comes twice, since nothing says which value was meant.
    pub fn distinct(self) -> Result<Self, Invalid> {
        if self.0.len() > Self::MOST {
            return Err(Invalid::new("has too many members"));
        }
        for (index, (name, _)) in self.0.iter().enumerate() {
            if self.0[..index]
                .iter()
                .any(|(earlier, _)| earlier.0 == name.0)
            {
                return Err(Invalid::repeated(name));
            }
        }
        Ok(self)
    }
}

impl Invalid {
    /// The error for a name that comes twice.
    pub fn repeated(name: &str) -> Self {
        Self::new("is given twice; keep one").at(name)
    }
}

impl<'a> IntoIterator for Members<'a> {
    type Item = (Name<'a>, &'a RawValue);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            if self.0.len() <= Self::MOST {
                self.0.push(member);
            }
        }
        Ok(self)
    }
}
