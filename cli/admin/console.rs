//! `malote console`.

use clap::Args;
use malote_proto::v1::{CreateConsoleLinkRequest, RevokeConsoleLinksRequest};

use super::session::Session;
use super::values;

pub const EXAMPLES: &str = "\
Examples:
  malote console --actor ana@example.com
  malote console --read-only --ttl 8h    # a key with read:tenants is enough for this one
  malote console --revoke --actor ana@example.com";

#[derive(Args)]
pub struct Flags {
    /// The link can change nothing, and shows no template and only the origin of a URL
    #[arg(long)]
    read_only: bool,
    /// How long the link lasts, up to 12h [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = values::millis)]
    ttl: Option<u64>,
    /// Make no link, but end those that exist now, or with --actor one person's
    #[arg(long, conflicts_with_all = ["read_only", "ttl"])]
    revoke: bool,
}

impl Flags {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        if self.revoke {
            let request = RevokeConsoleLinksRequest {
                actor: session.given_actor(),
            };
            let answer = session
                .as_typist()?
                .fleet()
                .revoke_console_links(request)
                .await?
                .into_inner();
            return session.say_revoked(&answer, answer.only_read_only);
        }
        let request = CreateConsoleLinkRequest {
            actor: session.actor.clone(),
            read_only: self.read_only,
            ttl_ms: self.ttl,
        };
        let link = session
            .fleet()
            .create_console_link(request)
            .await?
            .into_inner();
        session.hand_out(&link, &link.url, link.expires_at)
    }
}
