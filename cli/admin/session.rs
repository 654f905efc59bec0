//! What every verb works with: a server, perhaps a tenant, and a reader who is a person or a script.

use std::ops::Deref;

use clap::Args;
use serde::Serialize;

use crate::client::{Client, ClientFlags};
use crate::terminal::{self, Cell};

/// The flags of every verb.
#[derive(Args)]
pub struct SessionFlags {
    /// Print the REST API's JSON
    #[arg(long, global = true, display_order = 901)]
    json: bool,
    #[command(flatten)]
    client: ClientFlags,
}

/// The flag of the verbs that act on a tenant.
#[derive(Args)]
pub struct TenantFlag {
    /// The tenant to act on; a tenant's own key needs none
    #[arg(long, short, env = "MALOTE_TENANT", value_name = "ID", global = true, display_order = 900)]
    tenant: Option<String>,
}

impl SessionFlags {
    /// Connects.
    pub async fn open(self) -> anyhow::Result<Session> {
        self.open_on(TenantFlag { tenant: None }).await
    }

    /// Connects, to act on a tenant.
    pub async fn open_on(self, flag: TenantFlag) -> anyhow::Result<Session> {
        let tenant = flag.tenant.unwrap_or_default().trim().to_owned();
        Ok(Session { client: self.client.client()?.connected().await?, tenant, json: self.json })
    }
}

/// A connection to a control plane. It derefs to the client.
pub struct Session {
    client: Client,
    tenant: String,
    /// Whether the reader is a script.
    pub json: bool,
}

impl Session {
    /// The `tenant_id` of a request; empty if none was named.
    pub fn tenant(&self) -> String {
        self.tenant.clone()
    }

    /// What names the same tenant in a command that is suggested.
    pub fn tenant_flag(&self) -> String {
        match &self.tenant {
            none if none.is_empty() => String::new(),
            // Of all that a tenant's id may have, only this means something to a shell.
            piped if piped.contains('|') => format!(" --tenant '{piped}'"),
            plain => format!(" --tenant {plain}"),
        }
    }

    /// Prints an answer as JSON, or with `for_people`.
    pub fn show<T: Serialize>(
        &self,
        answer: &T,
        for_people: impl FnOnce(&T) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        if self.json { terminal::print_json(answer) } else { for_people(answer) }
    }

    /// Prints an answer as JSON, or a sentence in its place.
    pub fn say(&self, answer: &impl Serialize, sentence: String) -> anyhow::Result<()> {
        self.show(answer, |_| terminal::print(Cell::from(sentence)))
    }

    /// Tells a person something that is not the result. A script is spared it.
    pub fn remark(&self, text: impl Into<Cell>) {
        if !self.json {
            terminal::note(text.into());
        }
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// The flag of the verbs that cannot be undone.
#[derive(Args)]
pub struct Confirmation {
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Asks whether to do `action`, unless the answer was given beforehand.
    pub fn ask(&self, action: &str) -> anyhow::Result<()> {
        if self.yes { Ok(()) } else { terminal::confirm(action) }
    }
}
