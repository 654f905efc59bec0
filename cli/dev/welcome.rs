//! What `malote dev` prints once it serves: where, with which token, and what to try next.

use std::fmt::Write;

use console::style;
use malote_proto::v1::CreateConsoleLinkRequest;

use super::demo;
use crate::client::{Client, RunningDev};
use crate::{exit, terminal};

/// The longest that a link to the console can last.
const CONSOLE_LINK_MS: u64 = 12 * 3_600_000;

/// The facts to tell.
pub struct Welcome {
    pub running: RunningDev,
    /// The REST API's URL.
    pub rest: String,
    /// A token that the user chose may be a real one, and is not shown.
    pub token_was_given: bool,
    /// The demo tenant's portal link, after a demo.
    pub portal: Option<String>,
    /// A link to the console.
    pub console: Option<String>,
}

/// A link to the console. Without one, as when its certificate names another host, `dev` is of use
/// all the same.
pub async fn console_link(running: &RunningDev) -> Option<String> {
    let request = CreateConsoleLinkRequest {
        ttl_ms: Some(CONSOLE_LINK_MS),
        ..Default::default()
    };
    let link = async {
        anyhow::Ok(
            Client::of_dev(running)?
                .fleet()
                .create_console_link(request)
                .await?
                .into_inner()
                .url,
        )
    };
    link.await
        .inspect_err(|error| {
            tracing::warn!(
                error = exit::describe(error),
                "there is no link to the console"
            )
        })
        .ok()
}

impl Welcome {
    /// Prints the welcome on standard output.
    pub fn print(&self) -> anyhow::Result<()> {
        let token = if self.token_was_given {
            "$MALOTE_ADMIN_TOKEN"
        } else {
            &self.running.token
        };
        let mut text = format!(
            "\n{} Ctrl-C stops it and keeps its data.\n\n",
            style("Malote is running.").bold()
        );
        writeln!(
            text,
            "  REST         {0}  (described at {0}/openapi.json)",
            self.rest
        )?;
        writeln!(text, "  gRPC         {}", self.running.server)?;
        writeln!(text, "  Admin token  {token}")?;
        for (page, link) in [("Portal", &self.portal), ("Console", &self.console)] {
            link.iter()
                .try_for_each(|link| writeln!(text, "  {page:<12} {}", style(link).underlined()))?;
        }
        writeln!(
            text,
            "\n{}",
            style("Try next, from another terminal in this folder:").bold()
        )?;
        for (purpose, command) in self.suggestions(token) {
            writeln!(
                text,
                "\n  {}\n  {command}",
                style(format_args!("# {purpose}")).dim()
            )?;
        }
        terminal::print(text)
    }

    fn suggestions(&self, token: &str) -> [(&str, String); 3] {
        // As it was started, since after `cargo run` it is not on the PATH.
        let malote = std::env::args().next().unwrap_or_else(|| "malote".into());
        let publish = |tenant| {
            format!(
                "curl {}/v1/events -H \"Authorization: Bearer {token}\" \\\n    \
                 -H 'Malote-Tenant: {tenant}' -d '{{\"type\":\"deal.won\",\"data\":{{\"amount\":42}}}}'",
                self.rest
            )
        };
        if self.portal.is_some() {
            [
                (
                    "Publish an event, and watch it arrive here",
                    publish(demo::TENANT),
                ),
                (
                    "Read the log",
                    format!("{malote} delivery list --tenant {}", demo::TENANT),
                ),
                (
                    "See what each policy does in an outage",
                    format!("{malote} simulate"),
                ),
            ]
        } else {
            [
                ("Add a customer", format!("{malote} tenant create acme")),
                (
                    "Receive its webhooks",
                    format!("{malote} listen --tenant acme --subscribe '*'"),
                ),
                ("Publish an event", publish("acme")),
            ]
        }
    }
}
