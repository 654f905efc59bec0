//! Turns the `webhooks` of an OpenAPI document into event types.

use anyhow::bail;
use malote_proto::v1::EventType;
use tonic::Status;

use super::bundle;
use super::files::{Files, SchemaLocation};
use super::node::Node;

/// The methods that can have a body, the likeliest first.
const METHODS: [&str; 5] = ["post", "put", "patch", "delete", "get"];

/// Each webhook's name, and its event type or what is wrong with it.
pub fn event_types(files: &Files) -> anyhow::Result<Vec<(String, Result<EventType, String>)>> {
    let webhooks = ["webhooks", "x-webhooks"]
        .into_iter()
        .find_map(|name| files.document.part(name));
    let Some(webhooks) = webhooks.filter(|webhooks| matches!(webhooks.node(), Node::Object(_)))
    else {
        bail!(Status::invalid_argument(
            "the file has no `webhooks`; give an OpenAPI 3.1 document that has them"
        ));
    };
    let webhooks = files
        .follow(webhooks, |_| true)
        .map_err(Status::invalid_argument)?;
    let items = webhooks
        .node()
        .members()
        .filter_map(|(name, _)| Some((name.trim(), webhooks.part(name)?)));
    Ok(items
        .map(|(name, item)| (name.into(), event_type(files, name, item)))
        .collect())
}

fn event_type(files: &Files, name: &str, item: SchemaLocation) -> Result<EventType, String> {
    let item = files.follow(item, |_| true)?;
    let operation = METHODS
        .into_iter()
        .find_map(|method| item.part(method))
        .ok_or("it has no `post`")?;
    let operation = files.follow(operation, |_| true)?;
    let texts = [&operation, &item]
        .into_iter()
        .flat_map(|it| ["description", "summary"].map(|key| it.node().text(key)));
    let description = texts
        .flatten()
        .find(|text| !text.trim().is_empty())
        .map(String::from);
    let (schema, example) = body(files, &operation)?
        .map(|body| data(files, &body))
        .transpose()?
        .unwrap_or_default();
    let deprecated = operation.node().says("deprecated");
    Ok(EventType {
        name: name.into(),
        description,
        schema,
        example,
        deprecated,
        ..Default::default()
    })
}

/// The description of a request's JSON body, if it has a body.
fn body(files: &Files, operation: &SchemaLocation) -> Result<Option<SchemaLocation>, String> {
    let body = operation
        .part("requestBody")
        .map(|body| files.follow(body, |_| true))
        .transpose()?;
    let Some(content) = body.and_then(|body| body.part("content")) else {
        return Ok(None);
    };
    let kinds = content.node().members().map(|(kind, _)| kind);
    let json = kinds.min_by_key(|kind| {
        (
            !kind.starts_with("application/json"),
            !kind.contains("json"),
        )
    });
    Ok(json.and_then(|kind| content.part(kind)))
}

/// The schema and the example of an event's data. That is the whole body, unless Malote has marked
/// it as an envelope.
fn data(files: &Files, body: &SchemaLocation) -> Result<(Option<String>, Option<String>), String> {
    let envelope = body.node().text("x-malote-envelope");
    let mut schema = body.part("schema");
    if let Some(member) = envelope {
        let whole = schema
            .map(|schema| files.follow(schema, |_| true))
            .transpose()?;
        schema = whole.and_then(|whole| whole.part("properties")?.part(member));
    }
    let schema = schema.filter(|schema| *schema.node() != Node::Object(Default::default()));
    let schema = schema
        .map(|schema| files.follow(schema, |it| it.members().count() == 1))
        .transpose()?;

    let example = match example(files, body)? {
        Some(example) => envelope.map_or(Some(example.clone()), |member| example.part(member)),
        // Malote's own document has an example wherever the catalog had one.
        None if files.document.node().says("x-malote-catalog") => None,
        None => schema
            .as_ref()
            .and_then(|schema| schema.at("/examples/0").or_else(|| schema.part("example"))),
    };
    let schema = schema
        .map(|schema| bundle::schema(files, schema))
        .transpose()?;
    Ok((
        schema.map(|schema| schema.to_string()),
        example.map(|example| example.node().to_string()),
    ))
}

/// A body's example, or the first of several that is written out.
fn example(files: &Files, body: &SchemaLocation) -> Result<Option<SchemaLocation>, String> {
    let Some(examples) = body.part("examples") else {
        return Ok(body.part("example"));
    };
    for example in examples
        .node()
        .members()
        .filter_map(|(name, _)| examples.part(name))
    {
        if let Some(value) = files.follow(example, |_| true)?.part("value") {
            return Ok(Some(value));
        }
    }
    Ok(body.part("example"))
}
