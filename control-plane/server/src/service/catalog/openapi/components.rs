//! The schemas under the OpenAPI document's `components`.
//!
//! Code generators make a type of each component, so a schema's `$defs` become components too.

use std::collections::{BTreeMap, HashMap, HashSet};

use malote_rules::domain::ID_BYTES;
use malote_schema::keywords::{DEFINITIONS, IDENTIFIERS};
use malote_schema::{Reference, encode_fragment, pointer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::service::Error;
use crate::service::catalog::schema::Outline;

/// How a reference to a component begins.
const PREFIX: &str = "#/components/schemas/";

/// The components that have been added so far.
#[derive(Default)]
pub struct Components {
    pub schemas: BTreeMap<String, Box<RawValue>>,
    /// The names in use, in lower case: generators name files after them, and some file systems
    /// ignore case.
    taken: HashSet<String>,
    /// The last number that was appended to each name to make it unique.
    repeats: HashMap<String, usize>,
}

impl Components {
    /// A name that nothing else has, and that suits a type in any language: `DealWon` for
    /// `deal.won`.
    pub fn new_name(&mut self, words: &str) -> String {
        let words = words
            .split(|it: char| !it.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut stem: String = words
            .map(|word| word[..1].to_uppercase() + &word[1..])
            .collect();
        stem.truncate(ID_BYTES);
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert_str(0, "Type");
        }
        let mut name = stem.clone();
        while !self.taken.insert(name.to_lowercase()) {
            name = format!(
                "{stem}{}",
                self.repeats
                    .entry(stem.to_lowercase())
                    .and_modify(|it| *it += 1)
                    .or_insert(2)
            );
        }
        name
    }

    /// Adds a schema that has no references of its own to rewrite, and gives a reference to it.
    pub fn add(&mut self, words: &str, schema: &Value) -> Result<Value, Error> {
        let name = self.new_name(words);
        self.insert(name, schema)
    }

    fn insert(&mut self, name: String, schema: &Value) -> Result<Value, Error> {
        let reference = json!({"$ref": format!("{PREFIX}{name}")});
        self.schemas
            .insert(name, to_raw_value(schema).map_err(Error::internal)?);
        Ok(reference)
    }

    /// Adds an event type's schema and its definitions, and gives a reference to it.
    pub fn add_data(&mut self, event_type: &str, text: &str) -> Result<Value, Error> {
        let original: Value = serde_json::from_str(text).map_err(Error::internal)?;
        let mut split = Split {
            root: self.new_name(&format!("{event_type}Data")),
            parts: BTreeMap::new(),
        };
        for group in DEFINITIONS {
            for name in original[group]
                .as_object()
                .into_iter()
                .flat_map(|parts| parts.keys())
            {
                split.parts.insert(
                    pointer::from_steps([group, name.as_str()]),
                    self.new_name(&format!("{event_type} {name}")),
                );
            }
        }

        let mut schema = original.clone();
        for (pointer, references) in Outline::of(&original)?.subschemas() {
            if let Some(subschema) = schema.pointer_mut(pointer) {
                split.redirect(subschema, &references);
            }
        }
        for (pointer, name) in &split.parts {
            self.insert(name.clone(), schema.pointer(pointer).unwrap_or_default())?;
        }
        if let Some(root) = schema.as_object_mut() {
            root.extend(
                original
                    .get("$id")
                    .map(|id| ("x-malote-id".into(), id.clone())),
            );
            if !split.parts.is_empty() {
                root.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
                root.insert("x-malote-parts".into(), json!(split.parts));
            }
        }
        self.insert(split.root, &schema)
    }
}

/// The components that one schema is split into.
struct Split {
    /// The name of the component for the schema itself.
    root: String,
    /// The name of each definition's component, by the definition's pointer in the original schema.
    parts: BTreeMap<String, String>,
}

impl Split {
    /// Points a subschema's references at the components.
    fn redirect(&self, subschema: &mut Value, references: &[(&str, &str)]) {
        let Some(keywords) = subschema.as_object_mut() else {
            return;
        };
        // Ids and anchors would clash with those of other schemas, and the rewritten references
        // don't need them.
        keywords.retain(|keyword, _| !IDENTIFIERS.contains(&keyword.as_str()));
        for &(keyword, target) in references {
            keywords.remove(keyword);
            let keyword = if keywords.contains_key("$ref") {
                "$dynamicRef"
            } else {
                "$ref"
            };
            keywords.insert(keyword.into(), self.reference(target).into());
        }
        let mapping = subschema
            .pointer_mut("/discriminator/mapping")
            .and_then(Value::as_object_mut);
        for target in mapping.into_iter().flat_map(|mapping| mapping.values_mut()) {
            let text = target.as_str().filter(|text| text.starts_with('#'));
            let reference = text.map(Reference::decode);
            if let Some(pointer) = reference.as_ref().and_then(Reference::local_pointer) {
                *target = self.reference(pointer).into();
            }
        }
    }

    /// The reference to what was at `pointer` in the original schema.
    fn reference(&self, pointer: &str) -> String {
        // The first two steps, such as `/$defs/line`, may name a definition.
        let (part, within) = pointer.split_at(
            pointer
                .match_indices('/')
                .nth(2)
                .map_or(pointer.len(), |(at, _)| at),
        );
        let (name, rest) = self
            .parts
            .get(part)
            .map_or((&self.root, pointer), |name| (name, within));
        format!("{PREFIX}{name}{}", encode_fragment(rest))
    }
}
