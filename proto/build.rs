//! Generates the Rust code from the .proto files, with no need for protoc.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=malote");
    let descriptors = protox::compile(["malote/lease/v1/lease.proto"], ["."])?;
    tonic_prost_build::configure().bytes(".").compile_fds(descriptors)?;
    Ok(())
}
