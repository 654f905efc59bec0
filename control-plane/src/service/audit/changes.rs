//! What an entry of the audit says has changed, without what may be secret.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::service::MASK;

/// The fields of something before or after a change. Each has the value that is compared, and the one that is recorded.
#[derive(Default)]
pub struct Facts(BTreeMap<String, (Value, Value)>);

impl Facts {
    /// Adds a field that is recorded as it is.
    pub fn shown(self, field: &str, value: &impl Serialize) -> Self {
        self.partly(field, value, value)
    }

    /// Adds a field of which only its being set is recorded.
    pub fn masked(self, field: &str, value: &impl Serialize) -> Self {
        self.partly(field, value, &(!json!(value).is_null()).then_some(MASK))
    }

    /// Adds names with values, of which only the names are recorded.
    pub fn names_only(self, field: &str, values: &BTreeMap<String, String>) -> Self {
        let names = BTreeMap::from_iter(values.keys().map(|name| (name, MASK)));
        let given = |map| Some(map).filter(|_| !values.is_empty());
        self.partly(field, &given(json!(values)), &given(json!(names)))
    }

    /// Adds a field for which something else is recorded.
    pub fn partly(mut self, field: &str, value: &impl Serialize, recorded: &impl Serialize) -> Self {
        self.0.insert(field.into(), (json!(value), json!(recorded)));
        self
    }

    /// Keeps only these fields.
    pub fn only(mut self, fields: &[&str]) -> Self {
        self.0.retain(|field, _| fields.contains(&field.as_str()));
        self
    }

    /// Every field of a message, as it is.
    pub fn of(message: &impl Serialize) -> Self {
        let fields = if let Value::Object(fields) = json!(message) { fields } else { Map::new() };
        fields.iter().fold(Self::default(), |facts, (field, value)| facts.shown(field, value))
    }
}

/// The fields that differ, each with `from` and `to`.
#[derive(Default, Serialize)]
pub struct Changes(Map<String, Value>);

impl Changes {
    /// What differs. One side is missing for what is created or deleted.
    pub fn between(before: Option<Facts>, after: Option<Facts>) -> Self {
        let (Facts(before), Facts(after)) = (before.unwrap_or_default(), after.unwrap_or_default());
        let none = (Value::Null, Value::Null);
        let change = |field: &String| {
            let ((old, from), (new, to)) = (before.get(field).unwrap_or(&none), after.get(field).unwrap_or(&none));
            (old != new).then(|| (field.clone(), json!({ "from": from, "to": to })))
        };
        Self(BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(change).collect())
    }

    /// The fields of something new.
    pub fn to(facts: Facts) -> Self {
        Self::between(None, Some(facts))
    }

    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
