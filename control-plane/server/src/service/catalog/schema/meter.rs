//! Bounds the work of a check, whatever its schema, by counting the validator's accesses to the
//! data.
//!
//! The `jsonschema` library has no way to stop a check. So the access that exceeds the budget
//! unwinds the stack, as a panic would, and [`within`] catches that.

use std::borrow::Cow;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{iter, slice};

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, cmp, unique};
use serde_json::{Map, Number, Value, map};

/// The steps charged for each mismatch that the validator describes. This bounds the memory of an
/// `anyOf`, which keeps the mismatches of all its alternatives.
pub const MISMATCH_STEPS: usize = 100;

/// The bytes of text that count as one step.
const STEP_BYTES: usize = 8;

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct OutOfSteps;

/// Runs `work`, and returns `None` if it takes more than `steps`.
pub fn within<T>(steps: usize, work: impl FnOnce() -> T) -> Option<T> {
    let outer = STEPS_LEFT.replace(steps);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    STEPS_LEFT.set(outer);
    match outcome {
        Ok(done) => Some(done),
        Err(cause) if cause.is::<OutOfSteps>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

fn spend(steps: usize) {
    STEPS_LEFT.set(
        STEPS_LEFT
            .get()
            .checked_sub(steps)
            .unwrap_or_else(|| resume_unwind(Box::new(OutOfSteps))),
    );
}

/// Counts the steps of reading a text.
pub fn spend_on(text: &str) {
    spend(1 + text.len() / STEP_BYTES);
}

/// Counts the steps of reading all of a value.
fn spend_on_all(value: &Value) {
    match value {
        Value::String(text) => spend_on(text),
        Value::Array(items) => items.iter().for_each(spend_on_all),
        Value::Object(members) => members
            .iter()
            .map(member)
            .for_each(|(_, value)| spend_on_all(value.0)),
        _ => {}
    }
    spend(1);
}

/// The representation of JSON, in the `jsonschema` library's terms, whose accesses are counted.
pub struct Metered;

/// A value, an object's members or a list's items, each access to which costs a step.
#[derive(Clone, Copy)]
pub struct Counted<T>(T);

impl Metered {
    /// Wraps a value for the validator to check.
    pub fn node(value: &Value) -> Counted<&Value> {
        spend(1);
        Counted(value)
    }
}

fn member<'a>((name, value): (&'a String, &'a Value)) -> (&'a str, Counted<&'a Value>) {
    spend_on(name);
    (name, Counted(value))
}

impl<T: Copy> Counted<T> {
    fn look(&self) -> T {
        spend(1);
        self.0
    }
}

impl Json for Metered {
    type Node<'a> = Counted<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, with: impl FnOnce(Counted<&Value>) -> T) -> T {
        with(Counted(&text.into()))
    }
}

impl<'a> Node<'a, Metered> for Counted<&'a Value> {
    type Object = Counted<&'a Map<String, Value>>;
    type Array = Counted<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Value::as_object(self.look()).map(Counted)
    }

    fn as_array(&self) -> Option<Self::Array> {
        Value::as_array(self.look()).map(|items| Counted(&items[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.look()
            .as_str()
            .inspect(|text| spend_on(text))
            .map(Cow::from)
    }

    fn as_number(&self) -> Option<&'a Number> {
        Value::as_number(self.look())
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self.look())
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        spend_on_all(expected);
        cmp::equal(self.0, expected)
    }

    /// The validator calls this only to keep a copy of the value in a mismatch. No message shows
    /// that copy, so `null` stands in for it.
    fn to_value(&self) -> Cow<'a, Value> {
        spend(MISMATCH_STEPS);
        Cow::Owned(Value::Null)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.look())
    }
}

impl<'a> Object<'a, Metered> for Counted<&'a Map<String, Value>> {
    type Node = Counted<&'a Value>;
    type MemberName = &'a str;
    type MembersIter =
        iter::Map<map::Iter<'a>, fn((&'a String, &'a Value)) -> (&'a str, Self::Node)>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, name: &String) -> Option<Self::Node> {
        self.look().get(name).map(Counted)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(member)
    }
}

impl<'a> Array<'a, Metered> for Counted<&'a [Value]> {
    type Node = Counted<&'a Value>;
    type ElementsIter = iter::Map<slice::Iter<'a, Value>, fn(&'a Value) -> Self::Node>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(Metered::node)
    }

    fn is_unique(&self) -> bool {
        self.0.iter().for_each(spend_on_all);
        unique::is_unique(self.0)
    }
}
