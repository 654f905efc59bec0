//! What a JSON Schema says of one value, with its references followed and its combinations merged.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The levels of fields that it lists, and the references and combinations that it follows for each.
pub const PORTAL_FIELD_DEPTH: usize = 16;
/// The parts of a schema that it reads. References can make a small schema stand for a vast one.
const PORTAL_SCHEMA_STEPS: usize = 100_000;

/// A place within a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member<'a> {
    Named(&'a str),
    /// Each item of an array.
    Item,
    /// Each property of an object that is a map.
    Other,
}

/// All that is said of a value.
#[derive(Default)]
pub struct Shape<'a> {
    pub types: BTreeSet<&'a str>,
    pub format: Option<&'a str>,
    pub description: Option<&'a str>,
    /// Those of `enum` and `const`.
    pub values: Vec<&'a Value>,
    /// Each member, with every schema that describes it.
    pub members: BTreeMap<Member<'a>, Vec<&'a Value>>,
    pub required: BTreeSet<&'a str>,
    /// The schemas that gave it members, by which a recursion is known.
    pub sources: Vec<*const Value>,
}

impl<'a> Shape<'a> {
    fn merge(&mut self, other: Self) {
        self.types.extend(other.types);
        self.format = self.format.or(other.format);
        self.description = self.description.or(other.description);
        self.values.extend(other.values);
        for (member, schemas) in other.members {
            self.members.entry(member).or_default().extend(schemas);
        }
        self.required.extend(other.required);
        self.sources.extend(other.sources);
    }
}

/// Reads the parts of one schema, until its steps are used up.
pub struct Reader<'a> {
    root: &'a Value,
    steps: usize,
    /// The schemas that are being read, outermost first.
    open: Vec<&'a Value>,
    /// Whether a limit made it leave anything out.
    pub is_cut: bool,
}

impl<'a> Reader<'a> {
    /// One for this schema.
    pub fn new(root: &'a Value) -> Self {
        Self {
            root,
            steps: PORTAL_SCHEMA_STEPS,
            open: vec![],
            is_cut: false,
        }
    }

    /// The shape of a value that fits any of these schemas. A property is required if every object among them needs it.
    pub fn any_of(&mut self, schemas: impl IntoIterator<Item = &'a Value>) -> Shape<'a> {
        let (mut all, mut required) = (Shape::default(), None::<BTreeSet<_>>);
        for schema in schemas {
            if !self.step() {
                break;
            }
            let shape = self.read(schema);
            if shape.types.is_empty() || shape.types.contains("object") {
                required = Some(required.map_or_else(
                    || shape.required.clone(),
                    |so_far| &so_far & &shape.required,
                ));
            }
            all.merge(shape);
        }
        Shape {
            required: required.unwrap_or_default(),
            ..all
        }
    }

    fn read(&mut self, schema: &'a Value) -> Shape<'a> {
        let is_deep = self.open.len() >= PORTAL_FIELD_DEPTH;
        self.is_cut |= is_deep;
        if is_deep || self.open.iter().any(|open| ptr::eq(*open, schema)) {
            return Shape::default();
        }
        self.open.push(schema);
        let mut shape = self.own(schema);
        let target = schema["$ref"]
            .as_str()
            .and_then(|reference| self.resolve(reference));
        for part in self.take(target.into_iter().chain(list(&schema["allOf"]))) {
            shape.merge(self.read(part));
        }
        for keyword in ["oneOf", "anyOf"] {
            shape.merge(self.any_of(list(&schema[keyword])));
        }
        // These hold only under a condition, so they require nothing.
        let conditional = self.any_of(
            [&schema["then"], &schema["else"]]
                .into_iter()
                .filter(|it| it.is_object()),
        );
        shape.merge(Shape {
            required: BTreeSet::new(),
            ..conditional
        });
        self.open.pop();
        shape
    }

    /// What a schema's own keywords say.
    fn own(&mut self, schema: &'a Value) -> Shape<'a> {
        let named = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, it)| (Member::Named(name), it));
        let items = list(&schema["prefixItems"])
            .chain(list(&schema["items"]))
            .map(|it| (Member::Item, it));
        let patterns = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flat_map(|patterns| patterns.values());
        let others = patterns
            .chain([&schema["additionalProperties"]])
            .map(|it| (Member::Other, it));
        let mut shape = Shape {
            types: self
                .take(list(&schema["type"]))
                .into_iter()
                .filter_map(Value::as_str)
                .collect(),
            format: schema["format"].as_str(),
            description: schema["description"].as_str().or(schema["title"].as_str()),
            values: self.take(list(&schema["enum"]).chain(schema.get("const"))),
            required: self
                .take(list(&schema["required"]))
                .into_iter()
                .filter_map(Value::as_str)
                .collect(),
            ..Shape::default()
        };
        for (member, it) in self.take(named.chain(items).chain(others)) {
            if it.is_object() || (matches!(member, Member::Named(_)) && *it == true) {
                shape.members.entry(member).or_default().push(it);
            }
        }
        shape
            .sources
            .extend((!shape.members.is_empty()).then_some(ptr::from_ref(schema)));
        shape
    }

    /// The part that a reference names, by a JSON pointer, an anchor or an `$id`.
    fn resolve(&mut self, reference: &str) -> Option<&'a Value> {
        let (id, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let base = if id.is_empty() {
            self.root
        } else {
            self.find(self.root, "$id", id)?
        };
        base.pointer(&fragment)
            .or_else(|| self.find(base, "$anchor", &fragment))
    }

    fn find(&mut self, within: &'a Value, keyword: &str, name: &str) -> Option<&'a Value> {
        if within[keyword] == name {
            return Some(within);
        }
        let members = within
            .as_object()
            .into_iter()
            .flat_map(|object| object.values());
        let parts = self.take(members.chain(within.as_array().into_iter().flatten()));
        parts
            .into_iter()
            .find_map(|part| self.find(part, keyword, name))
    }

    /// As many of these as there are steps left for.
    fn take<T>(&mut self, parts: impl Iterator<Item = T>) -> Vec<T> {
        parts.take_while(|_| self.step()).collect()
    }

    fn step(&mut self) -> bool {
        self.steps = self.steps.saturating_sub(1);
        self.is_cut |= self.steps == 0;
        self.steps > 0
    }
}

/// The values of a keyword that has one, or a list of them.
fn list(keyword: &Value) -> impl Iterator<Item = &Value> {
    match keyword {
        Value::Array(values) => values.iter(),
        Value::Null => [].iter(),
        one => std::slice::from_ref(one).iter(),
    }
}
