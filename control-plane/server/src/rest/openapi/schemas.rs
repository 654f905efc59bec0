//! The JSON Schemas of the API's messages.

use malote_proto::json::{Field, Kind, Schema};
use serde_json::{Map, Value, json};

use crate::rest::layout::stays_if_null;

/// What a message is used for. Each use has a schema of its own, since different fields are
/// required.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The server sends the message, with every field present.
    Answer,
    /// A caller sends the whole message, with at least the mandatory fields.
    Input,
    /// A caller sends only the fields to change, so any may be absent.
    Update,
}

/// The named schemas that the document has needed so far.
#[derive(Default)]
pub struct Schemas(Map<String, Value>);

impl Schemas {
    /// All the schemas, by name.
    pub fn into_components(self) -> Value {
        self.0.into()
    }

    /// Names a schema, and returns a reference to it.
    pub fn add(&mut self, name: &str, schema: Value) -> Value {
        self.0.insert(name.to_owned(), schema);
        reference(name)
    }

    /// A reference to a message's schema.
    pub fn message(&mut self, message: &Schema, role: Role) -> Value {
        let suffix = match role {
            Role::Answer => "",
            Role::Input => "Input",
            Role::Update => "Update",
        };
        self.object(
            &format!("{}{suffix}", message.name),
            message.doc,
            message.fields,
            role,
        )
    }

    /// A reference to the schema of an object with these fields.
    pub fn object<'a>(
        &mut self,
        name: &str,
        doc: &str,
        fields: impl IntoIterator<Item = &'a Field>,
        role: Role,
    ) -> Value {
        let fields: Vec<_> = fields
            .into_iter()
            .filter(|field| role == Role::Answer || !field.read_only)
            .collect();
        let required = fields.iter().filter(|field| match role {
            Role::Answer => !field.hidden_if_unset,
            Role::Input => field.mandatory,
            Role::Update => false,
        });
        let required: Vec<_> = required.map(|field| field.name).collect();
        let properties: Value = fields
            .iter()
            .map(|field| (field.name, self.property(field, role)))
            .collect();
        let mut schema = json!({
            "type": "object",
            "description": doc,
            "required": required,
            "properties": properties,
        });
        // A later release may add fields to answers, so only requests forbid unknown ones.
        if role != Role::Answer {
            schema["additionalProperties"] = false.into();
        }
        self.add(name, schema)
    }

    fn property(&mut self, field: &Field, role: Role) -> Value {
        let nullable = match role {
            Role::Answer => {
                matches!(field.kind, Kind::Optional(_))
                    && !field.defaulted
                    && !field.hidden_if_unset
            }
            Role::Input => !field.mandatory,
            Role::Update => !field.mandatory || stays_if_null(field),
        };
        // An update replaces a nested message whole, so that message has the schema of an input.
        let mut schema = self.value(
            field.kind,
            if role == Role::Update {
                Role::Input
            } else {
                role
            },
        );
        if nullable && schema.get("$ref").is_some() {
            schema = json!({ "oneOf": [schema, { "type": "null" }] });
        } else if nullable && let Some(kind) = schema.get_mut("type") {
            *kind = json!([kind, "null"]);
        }
        schema["description"] = field.doc.into();
        schema
    }

    /// The schema of a value that is set.
    pub fn value(&mut self, kind: &Kind, role: Role) -> Value {
        match kind {
            Kind::Text => json!({ "type": "string" }),
            Kind::Boolean => json!({ "type": "boolean" }),
            Kind::Count { bits } => {
                json!({ "type": "integer", "format": format!("int{bits}"), "minimum": 0 })
            }
            Kind::Number => json!({ "type": "number", "format": "double" }),
            Kind::Time => json!({ "type": "string", "format": "date-time" }),
            Kind::Json => json!({}),
            Kind::TextMap => {
                json!({ "type": "object", "additionalProperties": { "type": "string" } })
            }
            Kind::Word { name, words } => {
                self.add(name, json!({ "type": "string", "enum": words }))
            }
            Kind::Message(message) => self.message(message, role),
            Kind::List(item) => json!({ "type": "array", "items": self.value(item, role) }),
            Kind::Optional(kind) => self.value(kind, role),
        }
    }
}

/// A reference to a named schema.
pub fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}
