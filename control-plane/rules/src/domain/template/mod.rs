//! Templates, which give a webhook's request body a custom shape. A template is JSON with
//! placeholders in its strings.
//!
//! A template is parsed once, into pieces of finished JSON text and the holes between them. A value
//! either fills a hole whole or is escaped within a string, so an event cannot change the body's
//! structure.

mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Event, LazyJson, TEXT_BYTES, TenantId};

pub use self::parse::{Mistake, TemplateError};

/// The most placeholders in a template.
pub const TEMPLATE_PLACEHOLDERS: usize = 1_000;
/// The largest body that a template may produce.
pub const TEMPLATED_BODY_BYTES: usize = 2 << 20;

/// A parsed and validated template.
#[derive(Debug, PartialEq)]
pub struct Template {
    /// Each hole, with the text before it.
    holes: Vec<(String, Hole)>,
    end: String,
}

#[derive(Debug, PartialEq)]
struct Hole {
    source: Source,
    /// Whether the hole is part of a string. Otherwise the value replaces the whole string.
    in_text: bool,
}

#[derive(Debug, PartialEq)]
enum Source {
    Id,
    Type,
    CreatedAt,
    TenantId,
    OrderingKey,
    Data(Vec<String>),
}

/// What turns need to know about a template, so that they never load its text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemplateSummary {
    /// A hash of the template's text, which tells it from the webhook's other templates.
    pub tag: i32,
    /// No body is larger than `fixed_bytes` plus `factor` times the size of its event's data.
    fixed_bytes: u32,
    factor: u32,
}

impl TemplateSummary {
    /// The most bytes by which a body can be larger than its event's data.
    pub fn growth(self, data_bytes: u32) -> u32 {
        let most = self
            .fixed_bytes
            .saturating_add(self.factor.saturating_mul(data_bytes));
        most.min(TEMPLATED_BODY_BYTES as u32)
            .saturating_sub(data_bytes)
    }
}

/// The error for a body that would be larger than [`TEMPLATED_BODY_BYTES`].
#[derive(Debug, PartialEq)]
pub struct TooBig;

impl Template {
    /// Renders the body for an event, whose data is given as `data`. Rendering stops as soon as the
    /// body is too big.
    pub fn render(
        &self,
        tenant: &TenantId,
        event: &Event,
        data: &LazyJson,
    ) -> Result<Bytes, TooBig> {
        let mut body = Body(Vec::new());
        for (before, Hole { source, in_text }) in &self.holes {
            body.push(before.as_bytes())?;
            let quoted;
            let value = match source {
                Source::Data(path) => path
                    .iter()
                    .try_fold(data, |it, step| it.child(step))
                    .map(LazyJson::text),
                other => {
                    quoted = other.text(tenant, event).map(|text| quote(&text));
                    quoted.as_deref().map(str::as_bytes)
                }
            };
            match (value, in_text) {
                (value, false) => body.push(value.unwrap_or(b"null"))?,
                (None, true) => {}
                // A string's JSON text is already escaped.
                (Some([b'"', text @ .., b'"']), true) => body.push(text)?,
                (Some(other), true) => {
                    body.push(unquoted(&quote(&String::from_utf8_lossy(other))).as_bytes())?
                }
            }
        }
        body.push(self.end.as_bytes())?;
        Ok(body.0.into())
    }

    /// The template's summary, given the text that it was parsed from.
    pub fn summary(&self, text: &str) -> TemplateSummary {
        let paths = self
            .holes
            .iter()
            .filter_map(|(_, hole)| match &hole.source {
                // Escaping doubles a quote, a backslash or a line end.
                Source::Data(path) => Some((&path[..], 1 + u32::from(hole.in_text))),
                _ => None,
            });
        let hole_bytes = |(before, hole): &(String, Hole)| match hole.source {
            Source::Data(_) => before.len() + "null".len(),
            _ => before.len() + r"\u0000".len() * TEXT_BYTES + 2,
        };
        TemplateSummary {
            tag: i32::from_be_bytes(*Sha256::digest(text).first_chunk().expect("it has 32 bytes")),
            fixed_bytes: (self.holes.iter().map(hole_bytes).sum::<usize>() + self.end.len()) as u32,
            factor: most_repeats(paths),
        }
    }

    /// About how much memory the template takes.
    pub fn bytes(&self) -> usize {
        let path = |hole: &Hole| {
            if let Source::Data(path) = &hole.source {
                2 * size_of_val(&path[..])
            } else {
                0
            }
        };
        size_of_val(&self.holes[..])
            + self
                .holes
                .iter()
                .map(|(text, hole)| text.len() + path(hole))
                .sum::<usize>()
            + self.end.len()
    }
}

impl Source {
    fn text(&self, tenant: &TenantId, event: &Event) -> Option<String> {
        match self {
            Self::Id => Some(event.id.to_string()),
            Self::Type => Some(event.event_type.to_string()),
            Self::CreatedAt => Some(event.created_at.to_string()),
            Self::TenantId => Some(tenant.to_string()),
            Self::OrderingKey => event.ordering_key.as_deref().map(String::from),
            Self::Data(_) => None,
        }
    }
}

/// The most times that one byte of the data can occur in a body, given each hole's path and weight.
/// Every hole that contains the byte repeats it, so the answer is the heaviest root-to-leaf path in
/// the trie of the holes' paths.
fn most_repeats<'a>(paths: impl Iterator<Item = (&'a [String], u32)>) -> u32 {
    // Each node's parent and own weight. The first is the data as a whole, and a parent comes
    // before its children.
    let mut nodes = vec![(0, 0)];
    let mut children = HashMap::new();
    for (path, weight) in paths {
        let mut node = 0;
        for step in path {
            // `01` and `1` name the same element.
            let step = step.parse::<usize>().map_err(|_| step);
            node = *children.entry((node, step)).or_insert_with(|| {
                nodes.push((node, 0));
                nodes.len() - 1
            });
        }
        nodes[node].1 += weight;
    }
    for node in 1..nodes.len() {
        nodes[node].1 += nodes[nodes[node].0].1;
    }
    nodes
        .into_iter()
        .map(|(_, repeats)| repeats)
        .max()
        .unwrap_or(0)
}

struct Body(Vec<u8>);

impl Body {
    fn push(&mut self, bytes: &[u8]) -> Result<(), TooBig> {
        let fits = self.0.len() + bytes.len() <= TEMPLATED_BODY_BYTES;
        fits.then(|| self.0.extend_from_slice(bytes)).ok_or(TooBig)
    }
}

/// Text as a JSON string.
fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn unquoted(string: &str) -> &str {
    &string[1..string.len() - 1]
}
