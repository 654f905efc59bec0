//! A schema's subschemas and where its references lead, from which its cost is known before it is compiled.

use std::collections::{HashMap, HashSet};
use std::{ptr, slice};

use jsonschema::{Draft, ReferencingError, Registry, uri};
use serde_json::Value;

use super::mismatch::cut;
use crate::service::Error;
use crate::service::error::quoted;

/// The objects in a schema.
const SCHEMA_OBJECTS: usize = 20_000;
/// The length of the JSON pointer to any of them.
const SCHEMA_POINTER_BYTES: usize = 2 << 10;
/// The subschemas that apply to one value through `$ref`, `allOf` and the like, each as often as it is reached.
const SUBSCHEMAS_PER_VALUE: usize = 10_000;
/// How many of those may lead to one another in a row.
const SUBSCHEMAS_IN_A_ROW: usize = 32;
/// The different patterns of a schema.
const SCHEMA_PATTERNS: usize = 200;

/// What a schema without an `$id` is called.
const BASE: &str = "json-schema:///";
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// The keywords whose subschemas apply to the same value as the schema that has them.
const SAME_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
/// Those that have such subschemas by name.
const SAME_VALUE_BY_NAME: [&str; 2] = ["dependentSchemas", "dependencies"];

/// A part of the schema is known by where it is in memory.
type Address = *const Value;

/// The outline of one schema.
#[derive(Default)]
pub struct Outline<'a> {
    /// The JSON pointer of all that could be a subschema.
    pointers: HashMap<Address, String>,
    subschemas: Vec<&'a Value>,
    /// The keyword and the target of each subschema's references.
    references: HashMap<Address, Vec<(&'static str, Address)>>,
}

/// What applying a subschema to a value comes to.
#[derive(Clone, Copy)]
struct Cost {
    subschemas: usize,
    in_a_row: usize,
}

impl<'a> Outline<'a> {
    /// Follows a schema's references, and refuses one that leads anywhere but to a part of it.
    pub fn of(schema: &'a Value) -> Result<Self, Error> {
        let (mut outline, mut parts) = (Self::default(), HashMap::new());
        outline.note_pointers(schema, String::new(), &mut parts)?;
        if outline.pointers.is_empty() {
            return Err(refusal(
                "must be a JSON Schema, which is an object such as {\"type\":\"object\"}",
            ));
        }
        let draft = Draft::default().detect(schema);
        let registry = Registry::new()
            .add(BASE, draft.create_resource_ref(schema))
            .and_then(|it| it.prepare());
        let registry = registry.map_err(unresolved)?;
        let resolver = registry.resolver(uri::from_str(BASE).map_err(unresolved)?);
        let resolver = resolver
            .in_subresource(draft.create_resource_ref(schema))
            .map_err(unresolved)?;

        let (mut to_visit, mut seen) = (vec![(schema, resolver, draft)], HashSet::new());
        while let Some((part, resolver, draft)) = to_visit.pop() {
            if !part.is_object() || !seen.insert(ptr::from_ref(part)) {
                continue;
            }
            outline.subschemas.push(part);
            for keyword in REFERENCES {
                let Some(reference) = part[keyword].as_str() else {
                    continue;
                };
                let (target, resolver, draft) =
                    resolver.lookup(reference).map_err(unresolved)?.into_inner();
                let &target = parts
                    .get(&ptr::from_ref(target))
                    .ok_or_else(|| outside(reference))?;
                outline
                    .references
                    .entry(part)
                    .or_default()
                    .push((keyword, target));
                to_visit.push((target, resolver, draft));
            }
            for inner in draft.subresources_of(part) {
                let draft = draft.detect(inner);
                let resolver = resolver
                    .in_subresource(draft.create_resource_ref(inner))
                    .map_err(unresolved)?;
                to_visit.push((inner, resolver, draft));
            }
        }
        Ok(outline)
    }

    fn note_pointers(
        &mut self,
        value: &'a Value,
        pointer: String,
        parts: &mut HashMap<Address, &'a Value>,
    ) -> Result<(), Error> {
        if pointer.len() > SCHEMA_POINTER_BYTES {
            return Err(refusal(format!(
                "has a path of over {} bytes; shorten its names",
                SCHEMA_POINTER_BYTES
            )));
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.note_pointers(item, format!("{pointer}/{index}"), parts)?;
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            self.note_pointers(member, step(&pointer, name), parts)?;
        }
        if value.is_object() || value.is_boolean() {
            self.pointers.insert(value, pointer);
            parts.insert(value, value);
        }
        if parts.len() > SCHEMA_OBJECTS {
            return Err(refusal(format!(
                "has over {} objects; share some through $defs",
                SCHEMA_OBJECTS
            )));
        }
        Ok(())
    }

    /// The pointer of each subschema that is an object, with the keyword and the target's pointer of its references.
    pub fn subschemas(&self) -> impl Iterator<Item = (&str, Vec<(&'static str, &str)>)> {
        self.subschemas.iter().map(|&part| {
            let references = self
                .references
                .get(&ptr::from_ref(part))
                .into_iter()
                .flatten();
            (
                self.pointer(part),
                references
                    .map(|&(keyword, target)| (keyword, self.pointer(target)))
                    .collect(),
            )
        })
    }

    fn pointer(&self, part: Address) -> &str {
        &self.pointers[&part]
    }

    /// How many different patterns it has.
    pub fn patterns(&self) -> usize {
        let patterns = self.subschemas.iter().flat_map(|part| {
            let of_names = part["patternProperties"]
                .as_object()
                .into_iter()
                .flat_map(|it| it.keys());
            of_names.map(String::as_str).chain(part["pattern"].as_str())
        });
        patterns.collect::<HashSet<_>>().len()
    }

    /// Refuses a schema that takes too much, or for ever, to apply to a single value.
    pub fn check_cost(&self) -> Result<(), Error> {
        if self.patterns() > SCHEMA_PATTERNS {
            return Err(refusal(format!(
                "has over {} different patterns",
                SCHEMA_PATTERNS
            )));
        }
        // Only between several resources can a dynamic reference lead elsewhere than it seems to.
        let is_dynamic = self
            .references
            .values()
            .flatten()
            .any(|(keyword, _)| *keyword != "$ref");
        if is_dynamic
            && self
                .subschemas
                .iter()
                .skip(1)
                .any(|part| part["$id"].is_string())
        {
            return Err(refusal(
                "has dynamic references and an inner $id; use $ref instead",
            ));
        }
        let next = self
            .subschemas
            .iter()
            .map(|&part| (ptr::from_ref(part), self.on_same_value(part)))
            .collect();
        let mut known = HashMap::new();
        self.subschemas
            .iter()
            .try_for_each(|&part| self.cost(part, &next, &mut vec![], &mut known).map(drop))
    }

    fn on_same_value(&self, part: &Value) -> Vec<Address> {
        let listed = SAME_VALUE.iter().filter_map(|keyword| part.get(keyword));
        let listed = listed.flat_map(|inner| {
            inner
                .as_array()
                .map_or(slice::from_ref(inner), Vec::as_slice)
        });
        let named = SAME_VALUE_BY_NAME
            .iter()
            .filter_map(|keyword| part[keyword].as_object())
            .flat_map(|it| it.values());
        let targets = self
            .references
            .get(&ptr::from_ref(part))
            .into_iter()
            .flatten()
            .map(|(_, target)| *target);
        listed
            .chain(named)
            .map(ptr::from_ref)
            .chain(targets)
            .collect()
    }

    fn cost(
        &self,
        part: Address,
        next: &HashMap<Address, Vec<Address>>,
        row: &mut Vec<Address>,
        known: &mut HashMap<Address, Cost>,
    ) -> Result<Cost, Error> {
        if let Some(cost) = known.get(&part) {
            return Ok(*cost);
        }
        let at = |part, problem: String| {
            refusal(format!(
                "{problem}, at {}",
                quoted(&format!("#{}", self.pointer(part)))
            ))
        };
        let too_long = |part| {
            at(
                part,
                format!(
                    "has over {} subschemas in a row on one value",
                    SUBSCHEMAS_IN_A_ROW
                ),
            )
        };
        if row.contains(&part) {
            return Err(at(
                part,
                "has references that only lead to one another".into(),
            ));
        }
        if row.len() > SUBSCHEMAS_IN_A_ROW {
            return Err(too_long(row[0]));
        }
        row.push(part);
        let mut cost = Cost {
            subschemas: 1,
            in_a_row: 1,
        };
        for &inner in next.get(&part).into_iter().flatten() {
            let inner = self.cost(inner, next, row, known)?;
            cost.subschemas += inner.subschemas;
            cost.in_a_row = cost.in_a_row.max(1 + inner.in_a_row);
        }
        row.pop();
        if cost.subschemas > SUBSCHEMAS_PER_VALUE {
            return Err(at(
                part,
                format!(
                    "applies over {} subschemas to one value",
                    SUBSCHEMAS_PER_VALUE
                ),
            ));
        }
        if cost.in_a_row > SUBSCHEMAS_IN_A_ROW {
            return Err(too_long(part));
        }
        known.insert(part, cost);
        Ok(cost)
    }
}

/// The JSON pointer to a member of what `pointer` points to.
pub fn step(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::field("schema", problem)
}

fn outside(reference: &str) -> Error {
    refusal(format!(
        "refers to {}, which is no schema inside it; nothing is fetched, so put it in $defs",
        quoted(reference)
    ))
}

fn unresolved(error: ReferencingError) -> Error {
    match error {
        ReferencingError::Unretrievable { uri, .. } => outside(uri.trim_start_matches(BASE)),
        ReferencingError::UnknownSpecification { specification } => refusal(format!(
            "has the $schema {}, which is no draft of JSON Schema; leave it out",
            quoted(&specification)
        )),
        other => refusal(format!(
            "has a reference that leads nowhere: {}",
            cut(&other.to_string())
        )),
    }
}
