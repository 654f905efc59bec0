//! What `malote dev` prints once it serves: where, with which token, and what to try next.

use std::fmt::Write;

use console::style;

use super::{RunningDev, demo};
use crate::terminal;

/// The facts to tell.
pub struct Welcome {
    pub running: RunningDev,
    /// The REST API's URL.
    pub rest: String,
    /// A token that the user chose may be a real one, and is not shown.
    pub token_was_given: bool,
    /// The demo tenant's portal link, after a demo.
    pub portal: Option<String>,
}

impl Welcome {
    /// Prints it on standard output.
    pub fn print(&self) -> anyhow::Result<()> {
        let token = if self.token_was_given { "$MALOTE_ADMIN_TOKEN" } else { &self.running.token };
        let mut text = format!("\n{} Ctrl-C stops it and keeps its data.\n\n", style("Malote is running.").bold());
        writeln!(text, "  REST         {0}  (described at {0}/openapi.json)", self.rest)?;
        writeln!(text, "  gRPC         {}", self.running.server)?;
        writeln!(text, "  Admin token  {token}")?;
        if let Some(link) = &self.portal {
            writeln!(text, "  Portal       {}", style(link).underlined())?;
        }
        writeln!(text, "\n{}", style("Try next, from another terminal in this folder:").bold())?;
        for (purpose, command) in self.suggestions(token) {
            writeln!(text, "\n  {}\n  {command}", style(format_args!("# {purpose}")).dim())?;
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
                ("Publish an event, and watch it arrive here", publish(demo::TENANT)),
                ("Read the log", format!("{malote} delivery list --tenant {}", demo::TENANT)),
                ("See what each policy does in an outage", format!("{malote} simulate")),
            ]
        } else {
            [
                ("Add a customer", format!("{malote} tenant create acme")),
                ("Receive its webhooks", format!("{malote} listen --tenant acme --subscribe '*'")),
                ("Publish an event", publish("acme")),
            ]
        }
    }
}
