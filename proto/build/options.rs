//! Reads what the .proto files say beside types: options and comments.

use protox::prost_reflect::{
    EnumValueDescriptor, FieldDescriptor, FileDescriptor, MessageDescriptor, Value,
};

/// Whether a field holds a secret or a body.
pub fn is_redacted(field: &FieldDescriptor) -> bool {
    field
        .options()
        .get_field_by_name("debug_redact")
        .is_some_and(|value| *value == Value::Bool(true))
}

/// Whether a field has one of the flags of options.proto.
pub fn has(field: &FieldDescriptor, flag: &str) -> bool {
    field
        .options()
        .extensions()
        .any(|(option, value)| option.name() == flag && *value == Value::Bool(true))
}

/// The field that stands for a message in JSON, if the message is `unwrapped`.
pub fn unwrapped(message: &MessageDescriptor) -> Option<FieldDescriptor> {
    let is_unwrapped = message
        .options()
        .extensions()
        .any(|(option, _)| option.name() == "unwrapped");
    message.fields().next().filter(|_| is_unwrapped)
}

/// An enum value's word in JSON, given the prefix that the enum's values share.
pub fn word(value: &EnumValueDescriptor, prefix: &str) -> String {
    match value
        .options()
        .extensions()
        .find(|(option, _)| option.name() == "word")
    {
        Some((_, Value::String(word))) => word.clone(),
        _ => value.name()[prefix.len()..].to_lowercase(),
    }
}

/// The comment above the definition at `path`, as one line.
pub fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations = file
        .file_descriptor_proto()
        .source_code_info
        .iter()
        .flat_map(|info| &info.location);
    let comment = locations
        .find(|location| location.path == path)
        .map_or("", |location| location.leading_comments());
    comment.split_whitespace().collect::<Vec<_>>().join(" ")
}
