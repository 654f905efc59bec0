//! Generates the Rust code from the .proto files, with no need for protoc.

mod json;
mod options;

use std::{env, error::Error, fs, path::PathBuf};

use protox::prost_reflect::MessageDescriptor;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=malote");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut files = vec![PathBuf::from("malote/lease/v1/lease.proto")];
    for entry in fs::read_dir("malote/v1")? {
        files.push(entry?.path());
    }
    files.sort();
    let mut compiler = protox::Compiler::new(["."])?;
    compiler
        .include_source_info(true)
        .include_imports(true)
        .open_files(files)?;
    let pool = compiler.descriptor_pool();

    let secretive: Vec<_> = pool
        .all_messages()
        .filter(|message| message.fields().any(|f| options::is_redacted(&f)))
        .collect();
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .skip_debug(
            secretive
                .iter()
                .map(|message| format!(".{}", message.full_name())),
        )
        .compile_fds(compiler.file_descriptor_set())?;

    fs::write(
        out.join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;
    fs::write(
        out.join("debug.rs"),
        secretive.iter().map(redacted_debug).collect::<String>(),
    )?;
    fs::write(out.join("json.rs"), json::declarations(&pool))?;
    Ok(())
}

/// Implements `Debug` without the fields marked `debug_redact`, which prost would print.
fn redacted_debug(message: &MessageDescriptor) -> String {
    let module = if message.package_name() == json::PACKAGE {
        "v1"
    } else {
        "lease"
    };
    let name = message.name();
    let fields: String = message
        .fields()
        .filter(|field| !options::is_redacted(field))
        .map(|field| format!(".field({0:?}, &self.r#{0})", field.name()))
        .collect();
    format!(
        "impl std::fmt::Debug for {module}::{name} {{
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {{
                f.debug_struct({name:?}){fields}.finish_non_exhaustive()
            }}
        }}\n"
    )
}
