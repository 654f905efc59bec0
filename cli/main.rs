//! The `malote` program: its commands, and how their results become an exit code.

mod dev;
mod flags;
mod server;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Webhook delivery on PostgreSQL.
#[derive(Parser)]
#[command(name = "malote", version, after_help = "New here? Try `malote dev --demo`.")]
enum Command {}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {}
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    match flags::parse::<Command>().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
