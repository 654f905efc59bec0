//! The check on an event's data. It reads the bytes without building anything from them, so they
//! stay as published.

use malote_rules::domain::DATA_BYTES;
use serde::de::IgnoredAny;

use crate::service::{Code, Error};

/// The most levels of nested lists and objects in an event's data.
const DATA_DEPTH: usize = 128;

/// Checks that the data is exactly one JSON value in UTF-8, within the limits of size and depth.
pub fn check(data: &[u8]) -> Result<(), Error> {
    let refusal = |problem| Error::field("data", problem);
    if data.is_empty() {
        return Err(refusal(
            "is missing; give any JSON value, such as {}".into(),
        ));
    }
    if data.len() > DATA_BYTES {
        let problem = format!(
            "has {} bytes, and the most is {}; send a reference instead",
            data.len(),
            DATA_BYTES
        );
        return Err(refusal(problem).with_code(Code::TooLarge));
    }
    let text = str::from_utf8(data).map_err(|error| {
        refusal(format!(
            "is not UTF-8, from byte {} on",
            error.valid_up_to()
        ))
    })?;
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|error| refusal(format!("is not valid JSON: {error}")))?;
    if is_deeper_than(DATA_DEPTH, data) {
        return Err(refusal(format!(
            "is nested more than {} levels deep; flatten it",
            DATA_DEPTH
        )));
    }
    Ok(())
}

/// Whether valid JSON has more than so many levels of lists and objects.
pub fn is_deeper_than(levels: usize, json: &[u8]) -> bool {
    // Counting brackets is many times faster than following strings, and settles nearly every
    // event.
    let opens = |chunk: &[u8]| {
        chunk
            .iter()
            .map(|&byte| u8::from(matches!(byte, b'[' | b'{')))
            .sum::<u8>()
    };
    if json
        .chunks(128)
        .map(|chunk| usize::from(opens(chunk)))
        .sum::<usize>()
        <= levels
    {
        return false;
    }
    let mut depth = 0;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string && depth == levels => return true,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(levels: usize, core: &str) -> String {
        format!("{}{core}{}", "[".repeat(levels), "]".repeat(levels))
    }

    #[test]
    fn any_json_value_within_the_limits_passes() {
        let brackets_in_text = nested(128, r#""\\\"[[{{""#);
        let wide = nested(1, &["{}"; 500].join(","));
        let largest = format!("\"{}\"", "x".repeat(DATA_BYTES - 2));
        for data in [
            "null",
            " 1e999\n",
            r#""\u0000\ud800é""#,
            &brackets_in_text,
            &wide,
            &largest,
        ] {
            assert_eq!(check(data.as_bytes()), Ok(()));
        }
    }

    #[test]
    fn other_data_is_refused_with_its_fault() {
        let deep = nested(128, "{}");
        let abyss = nested(400_000, "");
        let large = "1".repeat(DATA_BYTES + 1);
        for (data, fault) in [
            (&b""[..], "is missing"),
            (b" ", "not valid JSON"),
            (b"{} {}", "not valid JSON"),
            (b"\"\n\"", "not valid JSON"),
            (b"\"caf\xe9\"", "not UTF-8, from byte 4"),
            (deep.as_bytes(), "128 levels"),
            (abyss.as_bytes(), "128 levels"),
            (large.as_bytes(), "the most is 1048576"),
        ] {
            let message = check(data).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
    }
}
