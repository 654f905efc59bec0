//! Declares the API's enums, messages and methods to the macros of `src/json`, which give them
//! their JSON form.

use protox::prost_reflect::{
    DescriptorPool, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor,
};

use crate::options::{comment, has, unwrapped, word};

/// The API's package.
pub const PACKAGE: &str = "malote.v1";

/// The Rust code that declares all of the API.
pub fn declarations(pool: &DescriptorPool) -> String {
    let enums = pool
        .all_enums()
        .filter(|e| e.package_name() == PACKAGE)
        .map(|e| words(&e));
    let messages = pool
        .all_messages()
        .filter(|m| m.package_name() == PACKAGE && !m.is_map_entry());
    let services = pool
        .services()
        .filter(|service| service.package_name() == PACKAGE);
    let methods: String = services
        .flat_map(|service| service.methods().map(|m| method(&m)).collect::<Vec<_>>())
        .collect();
    let methods = format!(
        "/// Every method of the API.\npub const METHODS: &[crate::json::Method] = &[{methods}];\n"
    );
    enums
        .chain(messages.map(|m| message(&m)))
        .chain([methods])
        .collect()
}

fn words(descriptor: &EnumDescriptor) -> String {
    let unspecified = descriptor.default_value();
    let prefix = unspecified.name().trim_end_matches("UNSPECIFIED");
    let values: String = descriptor
        .values()
        .filter(|value| *value != unspecified)
        .map(|value| format!("{} {:?},", value.number(), word(&value, prefix)))
        .collect();
    format!("words! {{ {} {{ {values} }} }}\n", descriptor.name())
}

fn message(descriptor: &MessageDescriptor) -> String {
    if let Some(field) = unwrapped(descriptor) {
        return format!(
            "unwrapped! {{ {} {{ r#{}: {} }} }}\n",
            descriptor.name(),
            field.name(),
            form(&field)
        );
    }
    let file = descriptor.parent_file();
    let fields: String = descriptor
        .fields()
        .map(|field| {
            let flags = ["mandatory", "read_only", "defaulted", "hidden_if_unset"].into_iter();
            let flags: Vec<_> = flags.filter(|flag| has(&field, flag)).collect();
            let name = field.name();
            let doc = comment(&file, field.path());
            format!(
                "    r#{name} {name:?} {doc:?} [{}]: {},\n",
                flags.join(" "),
                form(&field)
            )
        })
        .collect();
    format!(
        "message! {{ {} {:?} {{\n{fields}}} }}\n",
        descriptor.name(),
        comment(&file, descriptor.path())
    )
}

/// The type whose `Form` reads and writes a field.
fn form(field: &FieldDescriptor) -> String {
    let item = match field.kind() {
        Kind::Message(_) if field.is_map() => {
            return "std::collections::BTreeMap<String, String>".to_owned();
        }
        Kind::Message(message) if message.package_name() != PACKAGE => {
            format!("crate::{}", message.name())
        }
        Kind::Message(message) => message.name().to_owned(),
        Kind::Enum(words) => words.name().to_owned(),
        Kind::Bytes if has(field, "json") => "crate::json::JsonBytes".to_owned(),
        Kind::String if has(field, "json") => "crate::json::JsonText".to_owned(),
        Kind::String => "String".to_owned(),
        Kind::Bool => "bool".to_owned(),
        Kind::Uint32 => "u32".to_owned(),
        Kind::Uint64 => "u64".to_owned(),
        Kind::Double => "f64".to_owned(),
        other => panic!(
            "{} is a {other:?}, which has no JSON form yet",
            field.full_name()
        ),
    };
    if field.is_list() {
        format!("Vec<{item}>")
    } else if field.supports_presence() {
        format!("Option<{item}>")
    } else {
        item
    }
}

fn method(method: &MethodDescriptor) -> String {
    format!(
        "crate::json::Method {{ service: {:?}, name: {:?}, doc: {:?} }},\n",
        method.parent_service().name(),
        method.name(),
        comment(&method.parent_file(), method.path())
    )
}
