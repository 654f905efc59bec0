//! Where REST puts each field of an operation's messages. Both the routes and the OpenAPI document go by this.

use http::Method;
use malote_proto::json::{Field, Kind, Schema};

use crate::api::operations::{Operation, Side};

/// Where a field of a request comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// The path's parameter of that name.
    Path,
    /// The `Malote-Tenant` header.
    TenantHeader,
    /// The query's parameter of that name.
    Query,
    /// The body's member of that name.
    Member,
    /// The whole body: the resource to create or change.
    Body,
    /// The names of the body's members: what to change.
    Mask,
}

/// The fields of an operation's request that come from `place`.
pub fn fields_at(operation: &Operation, place: Location) -> impl Iterator<Item = &'static Field> {
    operation
        .request
        .fields
        .iter()
        .filter(move |field| place_of(operation, field) == place)
}

fn place_of(operation: &Operation, field: &Field) -> Location {
    let in_path = operation
        .path
        .split(['{', '}'])
        .any(|part| part == field.name);
    let has_resource = operation
        .request
        .fields
        .iter()
        .any(|field| resource(field).is_some());
    match field.name {
        _ if in_path => Location::Path,
        "tenant_id" if operation.side == Side::Tenant => Location::TenantHeader,
        "update_mask" => Location::Mask,
        _ if resource(field).is_some() => Location::Body,
        _ if has_resource || operation.verb != Method::POST => Location::Query,
        _ => Location::Member,
    }
}

/// The message that a field holds, if it holds one.
pub fn resource(field: &Field) -> Option<&'static Schema> {
    if let Kind::Message(schema) = field.kind.when_set() {
        Some(schema)
    } else {
        None
    }
}

/// The resource that a response only wraps. REST answers with the resource itself.
pub fn only_resource(response: &Schema) -> Option<&'static Schema> {
    if let [field] = response.fields {
        resource(field)
    } else {
        None
    }
}

/// Whether a response only wraps a JSON document, with which REST answers.
pub fn is_document(response: &Schema) -> bool {
    matches!(response.fields, [field] if matches!(field.kind, Kind::Json))
}

/// The paths under which an operation is routed.
pub fn routes(operation: &Operation) -> Vec<&'static str> {
    match operation.path {
        // An event type's name may have slashes, which nobody thinks of escaping.
        "/v1/event-types/{name}" => vec!["/v1/event-types/{*name}"],
        // `batch` is an id like any other, although publishing has that path.
        path @ "/v1/events/{id}" => vec![path, super::publish::BATCH],
        path => vec![path],
    }
}

/// Whether an update takes `null` for a field as leaving it alone. A mandatory list can't be cleared, but its schema
/// must admit `null`: clients that are generated for Java otherwise send it in every update, empty.
pub fn stays_if_null(field: &Field) -> bool {
    field.mandatory && matches!(field.kind, Kind::List(_))
}
