//! Checks on a filter's text.

use std::collections::{BTreeMap, HashSet};

use malote_proto::json::{Members, RawValue};
use malote_rules::domain::{FILTER_CONDITIONS, Filter};
use serde::Deserialize;

use crate::service::fields::input;
use crate::service::{Error, Flaw};

/// The most bytes in a filter's text.
const FILTER_BYTES: usize = 32 << 10;

/// Checks a filter, and returns the text to store. If the given filter means the same as the stored
/// one, the stored text is kept, unless that has a repeated key.
pub fn text(given: &str, stored: Option<String>) -> Result<Option<String>, Error> {
    let given = input::text_up_to(FILTER_BYTES, "filter", given.trim())?;
    let Some(given) = given.filter(|given| *given != "null") else {
        return Ok(None);
    };
    let filter = Filter::parse(given)
        .map_err(|problem| Error::field("filter", problem).because(flaw(given)))?;
    let stays =
        |stored: &String| Filter::parse(stored) == Ok(filter) && repeated_key(stored).is_none();
    Ok(stored.filter(stays).or_else(|| Some(given.into())))
}

/// A path that a filter has twice, or an operator that one of its conditions has. Only the last of
/// the two counts.
pub fn repeated_key(filter: &str) -> Option<String> {
    let repeated = |members: &[(String, &RawValue)]| {
        let mut seen = HashSet::new();
        members
            .iter()
            .map(|(key, _)| key)
            .find(|key| !seen.insert(*key))
            .cloned()
    };
    let conditions = members(serde_json::from_str(filter).ok()?);
    repeated(&conditions).or_else(|| {
        conditions
            .iter()
            .find_map(|(_, condition)| repeated(&members(condition)))
    })
}

/// An object's members, with any repeats. Any other value has none.
fn members(value: &RawValue) -> Vec<(String, &RawValue)> {
    Members::deserialize(value)
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.to_string(), value))
        .collect()
}

/// Finds what is wrong with a filter that was refused.
fn flaw(filter: &str) -> Flaw {
    let conditions: BTreeMap<String, &RawValue> = match serde_json::from_str(filter) {
        Ok(conditions) => conditions,
        Err(error) if error.is_data() => return Flaw::Invalid,
        Err(error) => return Flaw::Syntax(error.line(), error.column()),
    };
    if conditions.len() > FILTER_CONDITIONS {
        return Flaw::TooMany(FILTER_CONDITIONS);
    }
    let is_bad = |condition: &(String, &RawValue)| {
        let alone = serde_json::to_string(&BTreeMap::from([condition.clone()]));
        alone.is_ok_and(|alone| Filter::parse(&alone).is_err())
    };
    conditions
        .into_iter()
        .find(is_bad)
        .map_or(Flaw::Invalid, |(path, _)| Flaw::Condition(path))
}
