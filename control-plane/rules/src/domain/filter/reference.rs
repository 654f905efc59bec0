//! A differential test of filters against serde_json's `Value`, for any bytes as an event's data.
//! The fuzzer runs it too.

use serde_json::{Value, json};

use super::{Filter, LazyJson};

/// Panics unless filters find the same values in `bytes` as serde_json does. Returns whether
/// serde_json could parse the bytes.
pub fn check(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let data = LazyJson::new(bytes);
    // No bytes may cause a panic, either as data or as a filter.
    holds(&data, "a.0", json!({"ne": 1}));
    let _ = Filter::parse(&text).map(|filter| filter.matches(&data));
    // `Value` treats a member with this name specially, so such input cannot be compared.
    let value = serde_json::from_slice(bytes)
        .ok()
        .filter(|_| !text.contains("$serde_json::private"));
    value
        .inspect(|value| check_children(&data, "", value, &text))
        .is_some()
}

fn check_children(data: &LazyJson, prefix: &str, parent: &Value, text: &str) {
    let children: Vec<_> = match parent {
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| (name.clone(), value))
            .collect(),
        Value::Array(elements) => elements
            .iter()
            .enumerate()
            .map(|(index, value)| (index.to_string(), value))
            .collect(),
        _ => vec![],
    };
    let next = children.len().to_string();
    let has_next = children.iter().any(|(step, _)| *step == next);
    assert!(
        holds(
            data,
            &format!("{prefix}{next}"),
            json!({"exists": has_next})
        ),
        "{prefix}{next} in {text}"
    );
    // No path can name a member whose name is empty or has a dot.
    for (step, value) in children
        .into_iter()
        .filter(|(step, _)| !step.is_empty() && !step.contains('.'))
    {
        let path = format!("{prefix}{step}");
        for (condition, expected) in conditions(value) {
            assert_eq!(
                holds(data, &path, condition.clone()),
                expected,
                "{path}: {condition} on {text}"
            );
        }
        check_children(data, &format!("{path}."), value, text);
    }
}

/// Conditions that together pin a value down, each with whether the value meets it.
fn conditions(value: &Value) -> Vec<(Value, bool)> {
    let mut all = vec![(json!({"exists": true}), true)];
    all.extend(
        [json!(null), json!(true), json!(false), json!("")]
            .map(|other| (other.clone(), other == *value)),
    );
    match value {
        Value::String(text) => all.extend([
            (json!(text), true),
            (json!({"gte": format!("{text}\0")}), false),
        ]),
        Value::Number(whole) if !whole.is_f64() => {
            all.extend([(json!(whole), true), (json!({"gt": whole}), false)])
        }
        // A float is rounded, and filters are exact.
        Value::Number(float) => {
            let float = float.as_f64().unwrap().clamp(-1e300, 1e300);
            let slack = float.abs() * 1e-9 + 1e-300;
            all.extend((float > -1e300).then(|| (json!({"gt": float - slack}), true)));
            all.extend((float < 1e300).then(|| (json!({"lt": float + slack}), true)));
        }
        _ => all.extend([(json!({"gte": 0}), false), (json!({"lt": 0}), false)]),
    }
    all
}

fn holds(data: &LazyJson, path: &str, condition: Value) -> bool {
    Filter::parse(&json!({path: condition}).to_string())
        .unwrap()
        .matches(data)
}

#[test]
fn filters_find_in_random_json_what_serde_json_does() {
    const STRINGS: &str =
        r#""a" "\u0061" "0" "1" "" "é" "\u00e9" "\ud83d\ude00" "\"]}," "\\" "a\u0000" "a.b""#;
    const OTHERS: &str =
        "null true false 0 -0 7 -12 1.50 1E3 25e-2 18446744073709551615 123456789012345678901";
    fn one_of(words: &str, random: &mut fastrand::Rng) -> String {
        random
            .choice(Vec::from_iter(words.split(' ')))
            .unwrap()
            .to_owned()
    }
    fn value(depth: u32, random: &mut fastrand::Rng) -> String {
        let items = 0..random.usize(..5);
        let member =
            |random: &mut _| format!("{} :{}", one_of(STRINGS, random), value(depth + 1, random));
        let text = match random.u32(..4) + depth {
            0 | 2 => format!(
                "{{{}}}",
                Vec::from_iter(items.map(|_| member(random))).join(",")
            ),
            1 | 3 => format!(
                "[{}]",
                Vec::from_iter(items.map(|_| value(depth + 1, random))).join(",")
            ),
            _ => one_of(if random.bool() { STRINGS } else { OTHERS }, random),
        };
        let space = random.choice(["", "", " ", "\r\n\t"]).unwrap();
        format!("{space}{text}{space}")
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut bytes = value(0, &mut random).into_bytes();
        assert!(check(&bytes));
        bytes.remove(random.usize(..bytes.len()));
        check(&bytes);
    }
}
