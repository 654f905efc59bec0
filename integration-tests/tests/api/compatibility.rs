//! The OpenAPI document keeps the promises of the one in `.ci/baseline`, which `just baseline`
//! renews.

use serde_json::{Value, json};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/baseline/openapi.json");

/// The places where `new` could break a client that was generated from `old`. It may add, but not
/// take away or change. Of a request it may ask no more, and take more.
fn breaks(at: &str, in_request: bool, old: &Value, new: &Value) -> Vec<String> {
    let unless = |kept: bool| {
        if kept {
            vec![]
        } else {
            vec![format!("{at}: {old} became {new}")]
        }
    };
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            let is_body = old.get("additionalProperties") == Some(&json!(false));
            let in_request = in_request || is_body || old.contains_key("in");
            let is_prose = |name: &str, value: &Value| {
                ["description", "summary", "version"].contains(&name) && value.is_string()
            };
            let members = old.iter().filter(|(name, value)| !is_prose(name, value));
            members
                .flat_map(|(name, old)| match (name.as_str(), &new[name]) {
                    ("required", new @ Value::Array(_)) if is_body => {
                        breaks(&format!("{at}/newly required"), in_request, new, old)
                    }
                    ("type", Value::Array(types)) if in_request && types.contains(old) => vec![],
                    ("type", new @ Value::Array(_)) if !in_request && new != old => {
                        vec![format!("{at}: an answer's type {old} became {new}")]
                    }
                    (_, new) => breaks(&format!("{at}/{name}"), in_request, old, new),
                })
                .collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let has = |list: &[Value], item| {
                list.iter()
                    .any(|other| breaks(at, in_request, item, other).is_empty())
            };
            let demands_more = new
                .iter()
                .any(|item| item["required"] == true && !has(old, item));
            unless(old.iter().all(|item| has(new, item)) && !demands_more)
        }
        _ => unless(old == new),
    }
}

#[tokio::test]
async fn the_openapi_document_keeps_the_baselines_promises() {
    let (replica, _) = super::replica().await;
    let document = replica.get("/openapi.json").await;
    if std::env::var_os("RENEW_BASELINE").is_some() {
        std::fs::write(BASELINE, &document.text).unwrap();
    }
    let baseline = std::fs::read_to_string(BASELINE).unwrap().parse().unwrap();
    assert_eq!(breaks("", false, &baseline, &document.body), [""; 0]);
}

#[test]
fn adding_is_compatible_and_removing_changing_or_demanding_is_not() {
    let request = |required: &[&str]| json!({"additionalProperties": false, "required": required});
    let parameters = |required| json!({"parameters": [{"name": "a", "required": required}]});
    let sent = |kind| json!({"additionalProperties": false, "properties": {"a": {"type": kind}}});
    for (old, new, compatible) in [
        (
            json!({"a": {"description": "x"}}),
            json!({"a": {"description": "y"}, "b": 1}),
            true,
        ),
        (json!({"a": {}}), json!({}), false),
        (
            json!({"type": "string"}),
            json!({"type": ["string", "null"]}),
            false,
        ),
        (
            json!({"type": ["string", "null"]}),
            json!({"type": ["string", "number", "null"]}),
            false,
        ),
        (sent(json!("array")), sent(json!(["array", "null"])), true),
        (sent(json!(["array", "null"])), sent(json!("array")), false),
        (sent(json!("array")), sent(json!(["string", "null"])), false),
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]}), true),
        (
            json!({"required": ["a", "b"]}),
            json!({"required": ["a"]}),
            false,
        ),
        (request(&["a", "b"]), request(&["a"]), true),
        (request(&[]), request(&["a"]), false),
        (json!({"parameters": []}), parameters(false), true),
        (json!({"parameters": []}), parameters(true), false),
    ] {
        assert_eq!(
            breaks("", false, &old, &new).is_empty(),
            compatible,
            "{old} to {new}"
        );
    }
}
