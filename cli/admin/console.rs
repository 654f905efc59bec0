//! `malote console`.

use clap::Args;
use malote_proto::v1::CreateConsoleLinkRequest;

use super::session::Session;
use super::values;

pub const EXAMPLES: &str = "\
Examples:
  malote console --actor ana@example.com
  malote console --read-only --ttl 8h    # a key with read:tenants is enough for this one";

#[derive(Args)]
pub struct Flags {
    /// The link can change nothing, and shows only the origin of a URL
    #[arg(long)]
    read_only: bool,
    /// How long the link lasts, up to 12h [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = values::millis)]
    ttl: Option<u64>,
}

impl Flags {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let request =
            CreateConsoleLinkRequest { actor: session.actor.clone(), read_only: self.read_only, ttl_ms: self.ttl };
        let link = session.fleet().create_console_link(request).await?.into_inner();
        session.hand_out(&link, &link.url, link.expires_at)
    }
}
