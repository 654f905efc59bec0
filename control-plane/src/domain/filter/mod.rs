//! Conditions on an event's data.

mod decimal;
mod json;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

pub use self::json::LazyJson;
use self::json::Scalar;
use crate::limits;

/// A webhook's conditions, all of which must hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter(BTreeMap<String, Vec<Test>>);

/// One demand on the value at a path.
#[derive(Clone, Debug, PartialEq)]
enum Test {
    AnyOf(Vec<Scalar>),
    NoneOf(Vec<Scalar>),
    /// The value must compare to the bound in one of these ways.
    Compares(&'static [Ordering], Scalar),
    Prefix(Vec<u8>),
    Exists(bool),
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

impl Filter {
    /// Reads a filter from its JSON text. The error says what is wrong with it.
    pub fn parse(json: &str) -> Result<Self, String> {
        let conditions: Members = serde_json::from_str(json).map_err(
            |_| r#"must be a JSON object of conditions, such as {"stage":"won","deal.amount":{"gte":1000}}"#,
        )?;
        if conditions.len() > limits::FILTER_CONDITIONS {
            return Err(format!("has {} conditions; the most is {}", conditions.len(), limits::FILTER_CONDITIONS));
        }
        let read = |(path, condition): (String, _)| match tests(&path, condition) {
            Ok(tests) => Ok((path, tests)),
            Err(problem) => Err(format!("has a bad condition on {path:?}: {problem}")),
        };
        conditions.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// Whether the data meets every condition.
    pub fn matches(&self, data: &LazyJson) -> bool {
        self.0.iter().all(|(path, tests)| match path.split('.').try_fold(data, LazyJson::child) {
            Some(value) => tests.iter().all(|test| test.passes(value.scalar())),
            None => tests.iter().all(|test| *test == Test::Exists(false)),
        })
    }
}

fn tests(path: &str, condition: &RawValue) -> Result<Vec<Test>, String> {
    if path.split('.').any(str::is_empty) {
        return Err("a path is names with a dot between them, such as deal.amount".into());
    }
    match serde_json::from_str::<Members>(condition.get()) {
        Ok(operators) if operators.is_empty() => Err("it has no operator".into()),
        Ok(operators) => operators.iter().map(|(operator, operand)| Test::parse(operator, operand)).collect(),
        Err(_) => Ok(vec![Test::AnyOf(scalars(condition)?)]),
    }
}

/// A value, or a list of them.
fn scalars(operand: &RawValue) -> Result<Vec<Scalar>, String> {
    let values = serde_json::from_str::<Vec<&RawValue>>(operand.get()).unwrap_or_else(|_| vec![operand]);
    let scalars: Option<Vec<_>> = values.iter().map(|value| Scalar::read(value.get())).collect();
    let problem = "give a string, a number, true, false or null, or a list of one or more of those";
    scalars.filter(|scalars| !scalars.is_empty()).ok_or_else(|| problem.into())
}

impl Test {
    fn parse(operator: &str, operand: &RawValue) -> Result<Self, String> {
        use Ordering::{Equal, Greater, Less};
        match (operator, Scalar::read(operand.get())) {
            ("ne", _) => scalars(operand).map(Self::NoneOf),
            ("gt" | "gte" | "lt" | "lte", None | Some(Scalar::Null | Scalar::Bool(_))) => {
                Err(format!("{operator} takes a number or a string"))
            }
            ("gt", Some(bound)) => Ok(Self::Compares(&[Greater], bound)),
            ("gte", Some(bound)) => Ok(Self::Compares(&[Greater, Equal], bound)),
            ("lt", Some(bound)) => Ok(Self::Compares(&[Less], bound)),
            ("lte", Some(bound)) => Ok(Self::Compares(&[Less, Equal], bound)),
            ("prefix", Some(Scalar::Text(prefix))) => Ok(Self::Prefix(prefix)),
            ("prefix", _) => Err("prefix takes a string".into()),
            ("exists", Some(Scalar::Bool(exists))) => Ok(Self::Exists(exists)),
            ("exists", _) => Err("exists takes true or false".into()),
            _ => Err(format!(
                "{operator:?} is not one of ne, gt, gte, lt, lte, prefix and exists; a nested field takes a dotted path"
            )),
        }
    }

    /// Judges a value that is there. An object or a list is `None`, and equals nothing.
    fn passes(&self, value: Option<&Scalar>) -> bool {
        match self {
            Self::AnyOf(wanted) => value.is_some_and(|value| wanted.contains(value)),
            Self::NoneOf(unwanted) => !value.is_some_and(|value| unwanted.contains(value)),
            Self::Compares(ways, bound) => {
                value.and_then(|value| value.compare(bound)).is_some_and(|way| ways.contains(&way))
            }
            Self::Prefix(prefix) => matches!(value, Some(Scalar::Text(text)) if text.starts_with(prefix)),
            Self::Exists(exists) => *exists,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEAL: &str = r#" {"stage":"won", "deal":{"amount":1000.0,"id":12345678901234567891,"owner":null},
        "tags":["a",{"b":true}], "at":"2026-08-20", "caf\u00e9":"\ud83d\ude00!", "\ud800":"\udc00", "huge":1e999} "#;

    fn matches(filter: &str, data: &str) -> bool {
        Filter::parse(filter).unwrap().matches(&LazyJson::new(data.as_bytes()))
    }

    #[test]
    fn data_that_meets_every_condition_matches() {
        for filter in [
            "{}",
            r#"{"stage":["won","paid"],"deal.amount":{"gte":1000}}"#,
            r#"{"deal.amount":1e3,"deal.owner":null}"#,
            r#"{"deal.amount":{"gt":999.999,"lt":1000.001,"lte":1000}}"#,
            r#"{"deal.id":{"gt":12345678901234567890}}"#,
            r#"{"stage":{"ne":["lost",1]},"deal":{"ne":null}}"#,
            r#"{"stage":{"prefix":"wo"},"at":{"gte":"2026-01-01"}}"#,
            r#"{"deal.owner":{"exists":true},"deal.boss":{"exists":false},"stage.x":{"exists":false}}"#,
            r#"{"tags.0":"a","tags.1.b":true,"tags.2":{"exists":false}}"#,
            r#"{"café":{"prefix":"😀"},"huge":{"gt":1e998}}"#,
        ] {
            assert!(matches(filter, DEAL), "{filter}");
        }
    }

    #[test]
    fn one_unmet_condition_is_enough_not_to_match() {
        for filter in [
            r#"{"stage":"won","deal.amount":{"gt":1000}}"#,
            r#"{"stage":"Won"}"#,
            r#"{"deal.amount":"1000"}"#,
            r#"{"deal.amount":{"gte":"1"}}"#,
            r#"{"deal.amount":{"prefix":"1"}}"#,
            r#"{"deal.id":12345678901234567890}"#,
            r#"{"deal.owner":{"exists":false}}"#,
            r#"{"tags":"a"}"#,
        ] {
            assert!(!matches(filter, DEAL), "{filter}");
        }
    }

    #[test]
    fn a_missing_path_matches_only_exists_false() {
        for data in [DEAL, "null", "[]", "\"text\"", "1e999"] {
            assert!(matches(r#"{"absent":{"exists":false}}"#, data));
            for condition in ["null", r#"{"ne":1}"#, r#"{"lt":1}"#, r#"{"prefix":""}"#, r#"{"exists":true}"#] {
                assert!(!matches(&format!(r#"{{"absent":{condition}}}"#), data), "{condition} on {data}");
            }
        }
    }

    #[test]
    fn a_malformed_filter_is_refused_with_its_fault() {
        for (filter, fault) in [
            ("[]", "JSON object"),
            (r#"{"a..b":1}"#, "a path is"),
            (r#"{"a":[]}"#, "one or more"),
            (r#"{"a":[[1]]}"#, "a list of"),
            (r#"{"a":{}}"#, "no operator"),
            (r#"{"deal":{"amount":1}}"#, "dotted path"),
            (r#"{"a":{"gt":true}}"#, "gt takes"),
            (r#"{"a":{"prefix":1}}"#, "prefix takes"),
            (r#"{"a":{"exists":"yes"}}"#, "exists takes"),
        ] {
            let problem = Filter::parse(filter).unwrap_err();
            assert!(problem.contains(fault), "{filter}: {problem}");
        }
    }
}
