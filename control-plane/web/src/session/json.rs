//! Pretty-prints JSON. It works on the text without parsing values, so that big numbers, escapes
//! and the order of keys stay as they were sent.

use std::borrow::Cow;

/// Larger bodies are shown only as they were sent, since the markup is many times their size.
const LARGEST: usize = 64 << 10;
/// Levels deeper than this are not indented any further.
const DEEPEST: usize = 16;

/// Splits JSON into indented pieces, each with its CSS class: `key`, `string`, `literal`, or "" for
/// punctuation and spacing. Returns `None` if the JSON is too large.
pub fn lay_out(json: &str) -> Option<Vec<(&'static str, Cow<'_, str>)>> {
    if json.len() > LARGEST {
        return None;
    }
    let mut pieces = Vec::new();
    let mut depth = 0_usize;
    let mut rest = json.trim();
    let line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(DEEPEST)));
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_start();
        pieces.push(match token {
            "{" | "[" if rest.starts_with(['}', ']']) => {
                let close = &rest[..1];
                rest = rest[1..].trim_start();
                ("", format!("{token}{close}").into())
            }
            "{" | "[" => {
                depth += 1;
                ("", format!("{token}{}", line(depth)).into())
            }
            "}" | "]" => {
                depth = depth.saturating_sub(1);
                ("", format!("{}{token}", line(depth)).into())
            }
            "," => ("", format!(",{}", line(depth)).into()),
            ":" => ("", ": ".into()),
            _ if rest.starts_with(':') => ("key", token.into()),
            _ if token.starts_with('"') => ("string", token.into()),
            _ => ("literal", token.into()),
        });
    }
    Some(pieces)
}

fn token_length(text: &str) -> usize {
    let Some(string) = text.strip_prefix('"') else {
        return text
            .find(|c: char| "{}[],:".contains(c) || c.is_ascii_whitespace())
            .unwrap_or(text.len())
            .max(1);
    };
    let mut escaped = false;
    let close = string.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    close.map_or(text.len(), |close| close + 2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn laying_out_changes_only_the_spacing() {
        let pieces =
            super::lay_out(r#"{"z":12345678901234567890.10 , "a":[ ],"t":["é\"},\\",null]}"#)
                .unwrap();
        let text: String = pieces.into_iter().map(|(_, text)| text).collect();
        let lines = [
            "{",
            r#"  "z": 12345678901234567890.10,"#,
            r#"  "a": [],"#,
            r#"  "t": ["#,
            r#"    "é\"},\\","#,
        ];
        assert_eq!(text, lines.join("\n") + "\n    null\n  ]\n}");
    }
}
