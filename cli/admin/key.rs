//! `malote key`.

use anyhow::ensure;
use clap::Subcommand;
use malote_proto::Timestamp;
use malote_proto::v1::*;
use tonic::Status;

use super::pages::{Listed, Paging};
use super::session::{Confirmation, Session};
use super::values;
use crate::terminal::{Cell, Table, cells};

pub const EXAMPLES: &str = "\
Examples:
  malote key create --tenant acme --name 'Acme CI'           # for a customer's own webhooks
  KEY=$(malote key create --service --scope publish:events)  # for your backend, on any tenant
  malote key create --service --scope read:tenants           # for support staff, who only look
  malote key create --tenant acme --webhook ID               # for the consumer of a pull webhook
  malote key create --service --scope write:config --expires-at 90d
  malote key list --tenant acme
  malote key get ID                                          # has it been used since the rotation?";

#[derive(Subcommand)]
pub enum Command {
    /// Create a key, and print it this once
    #[command(after_help = EXAMPLES)]
    Create {
        /// Make a service key, which acts on any tenant
        #[arg(long)]
        service: bool,
        /// A name for people
        #[arg(long)]
        name: Option<String>,
        /// What it may do [default: read:webhooks,write:webhooks]
        #[arg(long, value_delimiter = ',', value_parser = values::one_of(Scope::WORDS))]
        scope: Vec<String>,
        /// Confine it to pulling from this webhook, with which it ends
        #[arg(long, value_name = "ID", value_parser = values::id, conflicts_with = "service")]
        webhook: Option<String>,
        /// When it stops working: after a duration (90d), on a day in UTC, or at a time [default: never]
        #[arg(long, value_name = "WHEN", value_parser = values::future)]
        expires_at: Option<Timestamp>,
    },
    /// Show a key, with when it was last used
    Get {
        /// The key's id, as `malote key list` shows it
        #[arg(value_parser = values::id)]
        id: String,
    },
    /// List keys, newest first
    List {
        /// Only those that are confined to this webhook
        #[arg(long, value_name = "ID", value_parser = values::id)]
        webhook: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Revoke a key, and the links that it made
    Delete {
        /// The key's id, as `malote key list` shows it
        #[arg(value_parser = values::id)]
        id: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

impl Command {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        match self {
            Self::Create {
                service,
                name,
                scope,
                webhook,
                expires_at,
            } => {
                let unsure = "say whom the key is for: --tenant ID, or --service for a key that \
                    acts on any tenant";
                ensure!(
                    service == session.tenant().is_empty(),
                    Status::invalid_argument(match service {
                        true =>
                            "a service key acts on any tenant; leave out --tenant and \
                             MALOTE_TENANT, or --service",
                        false => unsure,
                    })
                );
                let scopes = scope
                    .iter()
                    .filter_map(|word| Scope::from_word(word))
                    .map(i32::from)
                    .collect();
                let request = CreateKeyRequest {
                    tenant_id: (!service).then(|| session.tenant()),
                    name,
                    scopes,
                    webhook_id: webhook,
                    expires_at,
                };
                let key = session
                    .tenants()
                    .create_key(request)
                    .await?
                    .into_inner()
                    .key
                    .unwrap_or_default();
                session.say(&key, key.key().to_owned())?;
                session.remark(format!(
                    "Created key {} with {}. It is not shown again.",
                    key.id,
                    scopes_of(&key)
                ));
                Ok(())
            }
            Self::Get { id } => {
                let key = session
                    .tenants()
                    .get_key(GetKeyRequest { id })
                    .await?
                    .into_inner()
                    .key;
                session.show(&key.unwrap_or_default(), details)
            }
            Self::List { webhook, paging } => {
                let webhook_id = webhook.unwrap_or_default();
                let request = |limit, cursor| ListKeysRequest {
                    tenant_id: session.tenant(),
                    limit,
                    cursor,
                    webhook_id: webhook_id.clone(),
                };
                let page =
                    async |limit, cursor| session.tenants().list_keys(request(limit, cursor)).await;
                paging.fetch(page).await?.print(session)
            }
            Self::Delete { id, confirmation } => {
                confirmation.ask(&format!("revoke key {id}"))?;
                session
                    .tenants()
                    .delete_key(DeleteKeyRequest { id: id.clone() })
                    .await?;
                session.remark(format!(
                    "Revoked key {id}. Every replica refuses it within five seconds."
                ));
                Ok(())
            }
        }
    }
}

fn details(key: &Key) -> anyhow::Result<()> {
    Table::default()
        .field("Key", &key.id)
        .field("Tenant", key.tenant_id.as_deref().unwrap_or("(any)"))
        .field_if("Name", key.name.as_ref())
        .field("Scopes", scopes_of(key))
        .field("Created", key.created_at)
        .field("Last used", or_never(key.last_used_at))
        .field("Expires", or_never(key.expires_at))
        .print()
}

fn or_never(at: Option<Timestamp>) -> Cell {
    if at.is_some() {
        at.into()
    } else {
        Cell::from("never").dim()
    }
}

fn scopes_of(key: &Key) -> String {
    let confined = key
        .webhook_id
        .as_ref()
        .map(|id| format!(" on webhook {id}"))
        .unwrap_or_default();
    key.scopes()
        .filter_map(Scope::word)
        .collect::<Vec<_>>()
        .join(", ")
        + &confined
}

impl Listed for Key {
    const HEADINGS: &[&str] = &[
        "ID",
        "TENANT",
        "NAME",
        "SCOPES",
        "CREATED",
        "LAST USED",
        "EXPIRES",
    ];
    const NONE: &str = "No keys yet. Create one with `malote key create`.";

    fn cells(&self) -> Vec<Cell> {
        let tenant = self.tenant_id.as_deref().unwrap_or("(any)");
        let used = or_never(self.last_used_at);
        let expires = or_never(self.expires_at);
        cells![
            &self.id,
            tenant,
            self.name.as_ref(),
            scopes_of(self),
            self.created_at,
            used,
            expires
        ]
    }
}
