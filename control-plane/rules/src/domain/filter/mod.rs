//! Conditions on an event's data.

mod decimal;
mod json;
#[cfg(test)]
mod reference;
mod set;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use self::json::Scalar;
use self::set::Set;

pub use self::json::LazyJson;

/// The most conditions in a filter. Each is on one path.
pub const FILTER_CONDITIONS: usize = 32;

/// A webhook's conditions, all of which must hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter(Box<[Condition]>);

/// The tests that the value at one path must pass.
#[derive(Clone, Debug, PartialEq)]
struct Condition {
    path: Box<str>,
    tests: Box<[Test]>,
}

/// One test on the value at a path.
#[derive(Clone, Debug, PartialEq)]
enum Test {
    AnyOf(Set),
    NoneOf(Set),
    /// The value must compare to the bound in one of these ways.
    Compares(&'static [Ordering], Scalar),
    Prefix(Vec<u8>),
    Exists(bool),
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

impl Filter {
    /// Reads a filter from its JSON text. The error says what is wrong with it.
    pub fn parse(json: &str) -> Result<Self, String> {
        let conditions: Members = serde_json::from_str(json).map_err(|_| {
            concat!(
                "must be a JSON object of conditions, ",
                r#"such as {"stage":"won","deal.amount":{"gte":1000}}"#
            )
        })?;
        if conditions.len() > FILTER_CONDITIONS {
            return Err(format!(
                "has {} conditions; the most is {}",
                conditions.len(),
                FILTER_CONDITIONS
            ));
        }
        let read = |(path, condition): (String, _)| match tests(&path, condition) {
            Ok(tests) => Ok(Condition {
                path: path.into(),
                tests: tests.into(),
            }),
            Err(problem) => Err(format!("has a bad condition on {path:?}: {problem}")),
        };
        conditions
            .into_iter()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Whether the data meets every condition.
    pub fn matches(&self, data: &LazyJson) -> bool {
        self.first_unmet(data).is_none()
    }

    /// The path of the first condition that the data does not meet.
    pub fn first_unmet(&self, data: &LazyJson) -> Option<&str> {
        let is_met = |Condition { path, tests }: &Condition| match path
            .split('.')
            .try_fold(data, LazyJson::child)
        {
            Some(value) => tests.iter().all(|test| test.passes(value)),
            None => tests.iter().all(|test| *test == Test::Exists(false)),
        };
        self.0
            .iter()
            .find(|condition| !is_met(condition))
            .map(|condition| &*condition.path)
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        let of_condition = |Condition { path, tests }: &Condition| {
            path.len() + size_of_val(&**tests) + tests.iter().map(Test::bytes).sum::<usize>()
        };
        size_of_val(&*self.0) + self.0.iter().map(of_condition).sum::<usize>()
    }
}

fn tests(path: &str, condition: &RawValue) -> Result<Vec<Test>, String> {
    if path.split('.').any(str::is_empty) {
        return Err("a path is names with a dot between them, such as deal.amount".into());
    }
    match serde_json::from_str::<Members>(condition.get()) {
        Ok(operators) if operators.is_empty() => Err("it has no operator".into()),
        Ok(operators) => operators
            .iter()
            .map(|(operator, operand)| Test::parse(operator, operand))
            .collect(),
        Err(_) => Ok(vec![Test::AnyOf(scalars(condition)?)]),
    }
}

/// Parses one scalar, or a list of scalars, into a set.
fn scalars(operand: &RawValue) -> Result<Set, String> {
    let values =
        serde_json::from_str::<Vec<&RawValue>>(operand.get()).unwrap_or_else(|_| vec![operand]);
    let mut keys = Vec::new();
    let all_scalars = values.iter().all(|value| {
        Scalar::read(value.get())
            .map(|it| it.write_key(&mut keys))
            .is_some()
    });
    if !all_scalars || values.is_empty() {
        return Err(
            "give a string, a number, true, false or null, or a list of one or more of those"
                .into(),
        );
    }
    Ok(Set::new(keys))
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
                "{operator:?} is not one of ne, gt, gte, lt, lte, prefix and exists; \
                 a nested field takes a dotted path"
            )),
        }
    }

    /// Tests a value that exists. An object or a list is equal to no scalar.
    fn passes(&self, value: &LazyJson) -> bool {
        match self {
            Self::AnyOf(wanted) => value.scalar().is_some_and(|(_, key)| wanted.contains(key)),
            Self::NoneOf(unwanted) => !value
                .scalar()
                .is_some_and(|(_, key)| unwanted.contains(key)),
            Self::Compares(ways, bound) => value
                .scalar()
                .and_then(|(value, _)| value.compare(bound))
                .is_some_and(|way| ways.contains(&way)),
            Self::Prefix(prefix) => {
                matches!(value.scalar(), Some((Scalar::Text(text), _)) if text.starts_with(prefix))
            }
            Self::Exists(exists) => *exists,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::AnyOf(set) | Self::NoneOf(set) => set.bytes(),
            Self::Compares(_, bound) => bound.bytes(),
            Self::Prefix(prefix) => prefix.capacity(),
            Self::Exists(_) => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEAL: &str = r#" {"stage":"won", "deal":{"amount":1000.0,"id":12345678901234567891,"owner":null},
        "tags":["a",{"b":true}], "at":"2026-08-20", "caf\u00e9":"\ud83d\ude00!", "\ud800":"\udc00", "huge":1e999} "#;

    fn matches(filter: &str, data: &str) -> bool {
        Filter::parse(filter)
            .unwrap()
            .matches(&LazyJson::new(data.as_bytes()))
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
            for condition in [
                "null",
                r#"{"ne":1}"#,
                r#"{"lt":1}"#,
                r#"{"prefix":""}"#,
                r#"{"exists":true}"#,
            ] {
                assert!(
                    !matches(&format!(r#"{{"absent":{condition}}}"#), data),
                    "{condition} on {data}"
                );
            }
        }
    }

    #[test]
    fn a_list_has_exactly_the_values_that_it_names() {
        let values = r#"null true false 0 1 -1 10 0.1 11 1e20 "" "n" "1" "1e1" "a" "ab" "a\u0000" "\u00ff" "\udfff""#;
        let values: Vec<_> = values.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..200 {
            let listed: Vec<_> = (0..=length % 20)
                .map(|_| values[random.usize(..values.len())])
                .collect();
            let list = listed.join(",");
            for value in &values {
                let data = format!(r#"{{"a":{value}}}"#);
                assert_eq!(
                    matches(&format!(r#"{{"a":[{list}]}}"#), &data),
                    listed.contains(value),
                    "{value}, {list}"
                );
                assert_eq!(
                    matches(&format!(r#"{{"a":{{"ne":[{list}]}}}}"#), &data),
                    !listed.contains(value)
                );
            }
        }
    }

    #[test]
    fn each_of_many_elements_and_members_is_found_and_the_last_of_a_name_counts() {
        let members = Vec::from_iter((0..100).map(|n| format!(r#""m{n}": {n}"#))).join(", ");
        let data = format!(
            r#"{{"list": {:?}, {members}, "\u006d7": "again"}}"#,
            Vec::from_iter(0..100)
        );
        for n in (0..100).filter(|n| *n != 7) {
            assert!(
                matches(&format!(r#"{{"list.{n}": {n}, "m{n}": {n}}}"#), &data),
                "{n}"
            );
        }
        assert!(matches(
            r#"{"m7": "again", "list.100": {"exists": false}, "m100": {"exists": false}}"#,
            &data
        ));
    }

    #[test]
    fn a_long_list_takes_less_than_twice_the_room_of_its_text() {
        let text =
            serde_json::json!({ "id": (1_000_000..1_004_000).collect::<Vec<_>>() }).to_string();
        let bytes = Filter::parse(&text).unwrap().bytes();
        assert!((text.len()..2 * text.len()).contains(&bytes), "{bytes}");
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
