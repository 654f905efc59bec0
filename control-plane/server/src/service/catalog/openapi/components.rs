//! The document's schemas. Generators make a type of each component, so a schema's `$defs` become components too.

use std::collections::{BTreeMap, HashMap, HashSet};

use malote_rules::domain::ID_BYTES;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::service::Error;
use crate::service::catalog::schema::{Outline, step};

const PLACE: &str = "#/components/schemas/";
/// What a pointer can't have as it is in a reference.
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'$')
    .remove(b'~')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');
/// The names that a schema gives its parts. They would clash with other schemas', and no reference needs them any more.
const NAMES: [&str; 4] = ["$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"];

/// The schemas so far.
#[derive(Default)]
pub struct Components {
    pub schemas: BTreeMap<String, Box<RawValue>>,
    /// In lower case, since generators make files of them.
    taken: HashSet<String>,
    /// The last number that a name was tried with.
    repeats: HashMap<String, usize>,
}

impl Components {
    /// A name that nothing else has, and that suits a type in any language: `DealWon` for `deal.won`.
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
        let reference = json!({"$ref": format!("{PLACE}{name}")});
        self.schemas
            .insert(name, to_raw_value(schema).map_err(Error::internal)?);
        Ok(reference)
    }

    /// Adds an event type's schema and its definitions, and gives a reference to it.
    pub fn add_data(&mut self, event_type: &str, text: &str) -> Result<Value, Error> {
        let original: Value = serde_json::from_str(text).map_err(Error::internal)?;
        let mut homes = Homes {
            root: self.new_name(&format!("{event_type}Data")),
            parts: BTreeMap::new(),
        };
        for group in ["$defs", "definitions"] {
            for name in original[group]
                .as_object()
                .into_iter()
                .flat_map(|parts| parts.keys())
            {
                homes.parts.insert(
                    step(&step("", group), name),
                    self.new_name(&format!("{event_type} {name}")),
                );
            }
        }

        let mut schema = original.clone();
        for (pointer, references) in Outline::of(&original)?.subschemas() {
            if let Some(subschema) = schema.pointer_mut(pointer) {
                homes.redirect(subschema, &references);
            }
        }
        for (pointer, name) in &homes.parts {
            self.insert(name.clone(), schema.pointer(pointer).unwrap_or_default())?;
        }
        if let Some(root) = schema.as_object_mut() {
            root.extend(
                original
                    .get("$id")
                    .map(|id| ("x-malote-id".into(), id.clone())),
            );
            if !homes.parts.is_empty() {
                root.retain(|keyword, _| keyword != "$defs" && keyword != "definitions");
                root.insert("x-malote-parts".into(), json!(homes.parts));
            }
        }
        self.insert(homes.root, &schema)
    }
}

/// The components that one schema is split into.
struct Homes {
    root: String,
    /// The name of each definition, by the pointer that it had.
    parts: BTreeMap<String, String>,
}

impl Homes {
    /// Points a subschema's references at the components.
    fn redirect(&self, subschema: &mut Value, references: &[(&str, &str)]) {
        let Some(keywords) = subschema.as_object_mut() else {
            return;
        };
        keywords.retain(|keyword, _| !NAMES.contains(&keyword.as_str()));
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
            if let Some(pointer) = target.as_str().and_then(|target| target.strip_prefix('#')) {
                *target = self.reference(pointer).into();
            }
        }
    }

    fn reference(&self, pointer: &str) -> String {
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
        format!("{PLACE}{name}{}", utf8_percent_encode(rest, UNSAFE))
    }
}
