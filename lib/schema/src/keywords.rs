//! Which keywords hold subschemas, in any draft of JSON Schema.
//!
//! A `$ref` is a reference only in a subschema. Inside `const`, `enum`, `default` or `examples` it
//! is data, and directly inside `properties` it is a property's name.

use std::slice;

use serde_json::Value;

/// The keywords whose value is a reference to a subschema.
pub const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// The keywords by which a subschema names itself, for references to use.
pub const IDENTIFIERS: [&str; 4] = ["$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"];
/// The keywords that hold subschemas only for references to use.
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// The keywords whose subschemas apply to the same value as the schema that has them. The
/// specification calls these in-place applicators.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
/// The in-place applicators that hold an object of subschemas.
const IN_PLACE_BY_NAME: [&str; 2] = ["dependentSchemas", "dependencies"];
/// The keywords whose subschemas apply to parts of the value, such as its items.
const ON_PARTS: [&str; 9] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
];
/// The keywords that hold an object of subschemas for the value's properties.
const ON_PARTS_BY_NAME: [&str; 2] = ["properties", "patternProperties"];

/// What a keyword's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// A subschema, or a list of subschemas.
    Subschemas,
    /// An object whose members are subschemas.
    NamedSubschemas,
    /// A reference to a subschema.
    Reference,
    /// Anything else. Nothing inside it is a subschema or a reference.
    Data,
}

/// What `keyword` holds. An unknown keyword holds data.
pub fn holds(keyword: &str) -> Holds {
    let is_in = |lists: &[&[&str]]| lists.iter().any(|list| list.contains(&keyword));
    if is_in(&[&IN_PLACE, &ON_PARTS]) {
        Holds::Subschemas
    } else if is_in(&[&IN_PLACE_BY_NAME, &ON_PARTS_BY_NAME, &DEFINITIONS]) {
        Holds::NamedSubschemas
    } else if is_in(&[&REFERENCES]) {
        Holds::Reference
    } else {
        Holds::Data
    }
}

/// The direct subschemas of `schema` that apply to the same value as it does.
pub fn in_place_subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let listed = IN_PLACE
        .into_iter()
        .flat_map(|keyword| one_or_many(&schema[keyword]));
    let named = IN_PLACE_BY_NAME
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object())
        .flat_map(|members| members.values());
    listed.chain(named)
}

/// The values of a keyword that may hold one value or a list. A missing keyword, which reads as
/// `null`, has none.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        Value::Null => &[],
        one => slice::from_ref(one),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn examples_and_unknown_keywords_hold_data() {
        for (keyword, expected) in [
            ("allOf", Holds::Subschemas),
            ("items", Holds::Subschemas),
            ("properties", Holds::NamedSubschemas),
            ("$defs", Holds::NamedSubschemas),
            ("$dynamicRef", Holds::Reference),
            ("const", Holds::Data),
            ("examples", Holds::Data),
            ("x-anything", Holds::Data),
        ] {
            assert_eq!(holds(keyword), expected, "{keyword}");
        }
    }

    #[test]
    fn subschemas_of_items_and_properties_are_not_in_place() {
        let schema = json!({
            "allOf": [{"title": "a"}, {"title": "b"}],
            "not": {"title": "c"},
            "dependentSchemas": {"x": {"title": "d"}},
            "items": {"title": "e"},
            "properties": {"x": {"title": "f"}},
        });
        let titles = in_place_subschemas(&schema).filter_map(|it| it["title"].as_str());
        assert_eq!(String::from_iter(titles), "abcd");
    }
}
