//! The OpenAPI document keeps the promises of the one in `.ci/baseline`, which `just baseline` renews.

use serde_json::{Value, json};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/baseline/openapi.json");

/// The places where `new` could break a client that was generated from `old`. It may add, but not take away or change,
/// and it may ask no more of a request.
fn breaks(at: &str, old: &Value, new: &Value) -> Vec<String> {
    let unless = |kept: bool| if kept { vec![] } else { vec![format!("{at}: {old} became {new}")] };
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            let is_request = old.get("additionalProperties") == Some(&json!(false));
            let is_prose =
                |name: &str, value: &Value| ["description", "summary", "version"].contains(&name) && value.is_string();
            let members = old.iter().filter(|(name, value)| !is_prose(name, value));
            members
                .flat_map(|(name, old)| match (name.as_str(), &new[name]) {
                    ("required", new @ Value::Array(_)) if is_request => {
                        breaks(&format!("{at}/newly required"), new, old)
                    }
                    (_, new) => breaks(&format!("{at}/{name}"), old, new),
                })
                .collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let has = |list: &[Value], item| list.iter().any(|other| breaks(at, item, other).is_empty());
            let demands_more = new.iter().any(|item| item["required"] == true && !has(old, item));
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
    assert_eq!(breaks("", &baseline, &document.body), [""; 0]);
}

#[test]
fn adding_is_compatible_and_removing_changing_or_demanding_is_not() {
    let request = |required: &[&str]| json!({"additionalProperties": false, "required": required});
    let parameters = |required| json!({"parameters": [{"name": "a", "required": required}]});
    for (old, new, compatible) in [
        (json!({"a": {"description": "x"}}), json!({"a": {"description": "y"}, "b": 1}), true),
        (json!({"a": {}}), json!({}), false),
        (json!({"type": "string"}), json!({"type": ["string", "null"]}), false),
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]}), true),
        (json!({"required": ["a", "b"]}), json!({"required": ["a"]}), false),
        (request(&["a", "b"]), request(&["a"]), true),
        (request(&[]), request(&["a"]), false),
        (json!({"parameters": []}), parameters(false), true),
        (json!({"parameters": []}), parameters(true), false),
    ] {
        assert_eq!(breaks("", &old, &new).is_empty(), compatible, "{old} to {new}");
    }
}
