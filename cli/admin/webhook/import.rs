//! `malote webhook import`.
//!
//! An import only ever creates. Repeating it can therefore undo nothing that a customer has done since, such as
//! rotating a secret or reactivating a webhook.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use malote_proto::v1::*;
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::admin::lines::{Line, Lines};
use crate::admin::pages::Paging;
use crate::admin::session::Session;
use crate::client::Failure;
use crate::terminal::{self, Cell, count, number};

pub const HELP: &str = r#"Each line is a webhook as the REST API takes it, with its tenant_id:
  {"tenant_id":"acme","id":"wh_17","url":"https://…","events":["*"],"secret":"…"}

A webhook that is there already is left as it is, so an import is safe to repeat.
A line without an id is recognized by its url, events, name and filter.
A bad line is reported by its number, and the others are imported.

Examples:
  malote webhook import webhooks.jsonl --dry-run
  malote webhook import webhooks.jsonl"#;

#[derive(Args)]
pub struct Import {
    /// A JSON Lines file, or - for standard input
    file: PathBuf,
    /// Check every line on the server, and change nothing
    #[arg(long)]
    dry_run: bool,
}

enum Outcome {
    Created { id: String, new_secret: bool },
    Exists { id: String, other_url: bool },
}

impl Import {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let mut lines = Lines::<Webhook>::open(&self.file)?;
        let mut importer = Importer { session, dry_run: self.dry_run, tenants: HashMap::new(), ids: HashMap::new() };
        let (mut created, mut existing, mut bad) = (0_u64, 0_u64, 0_u64);
        let bar = terminal::progress(lines.size);
        while let Some(batch) = lines.next().await? {
            for Line { number, end, message } in batch {
                let outcome = match message {
                    Ok(webhook) => importer.import(number, webhook).await,
                    Err(problem) => Err(Status::invalid_argument(problem)),
                };
                match &outcome {
                    Ok(Outcome::Created { .. }) => created += 1,
                    Ok(Outcome::Exists { .. }) => existing += 1,
                    Err(status) if is_about_the_line(status) => bad += 1,
                    Err(status) => Err(status.clone()).with_context(|| stopped_at(number))?,
                }
                bar.suspend(|| self.report(session, number, &outcome)).with_context(|| stopped_at(number + 1))?;
                bar.set_position(end);
            }
        }
        drop(bar);
        let verb = if self.dry_run { "Would create" } else { "Created" };
        session.remark(format!("{verb} {}; {} there already.", count(created, "webhook"), number(existing)));
        ensure!(bad == 0, Status::invalid_argument(format!("{} to correct; then run this again", count(bad, "line"))));
        Ok(())
    }

    fn report(&self, session: &Session, line: u64, outcome: &Result<Outcome, Status>) -> anyhow::Result<()> {
        let (result, id, remark) = match outcome {
            Ok(Outcome::Created { id, new_secret }) => {
                (if self.dry_run { "valid" } else { "created" }, id, new_secret.then_some("gets a new secret"))
            }
            Ok(Outcome::Exists { id, other_url }) => {
                ("exists", id, other_url.then_some("has another url, which stays"))
            }
            Err(status) => {
                let error = Failure(status).to_string();
                terminal::note(Cell::from(format!("line {line}: {error}")));
                return session.show(&json!({"line": line, "result": "invalid", "error": error}), |_| Ok(()));
            }
        };
        let id = Some(id).filter(|id| !id.is_empty());
        session.show(&json!({"line": line, "result": result, "id": id, "remark": remark}), |_| {
            let remark = remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
            terminal::print(format_args!("line {line}: {} {}{remark}", Cell::status(result), Cell::from(id)))
        })
    }
}

fn stopped_at(line: u64) -> String {
    format!("the import stopped at line {line}, and is safe to run again")
}

fn is_about_the_line(status: &Status) -> bool {
    !Failure(status).is_transient() && !matches!(status.code(), Code::Unauthenticated | Code::Unimplemented)
}

struct Importer<'a> {
    session: &'a Session,
    dry_run: bool,
    tenants: HashMap<String, Existing>,
    /// The line that each tenant's id was first seen on.
    ids: HashMap<(String, String), u64>,
}

/// What a tenant had before the import.
struct Existing {
    /// The webhooks that no line has stood for yet. Each stands for one, so equal lines make as many webhooks.
    unclaimed: Vec<(Likeness, String)>,
    urls: HashMap<String, String>,
    /// How many more webhooks its plan allows. The server can't count those of a dry run.
    room: usize,
}

/// What tells webhooks apart when there is no id, in the form that the server gives back.
#[derive(PartialEq)]
struct Likeness {
    url: String,
    events: Vec<String>,
    name: Option<String>,
    filter: Option<Value>,
}

impl Likeness {
    fn of(webhook: &Webhook) -> Self {
        let url = malote_addresses::parse_url(&webhook.url).map(|url| malote_addresses::mask(&url).to_string());
        let mut events = crate::flags::items(&webhook.events);
        events.sort();
        events.dedup();
        Self {
            url: url.unwrap_or_default(),
            events,
            name: Some(webhook.name().trim().to_owned()).filter(|name| !name.is_empty()),
            filter: serde_json::from_str(webhook.filter()).ok().filter(|filter| *filter != json!({})),
        }
    }
}

impl Importer<'_> {
    async fn import(&mut self, line: u64, webhook: Webhook) -> Result<Outcome, Status> {
        let tenant_id = Some(webhook.tenant_id.clone()).filter(|id| !id.is_empty()).unwrap_or(self.session.tenant());
        let (id, likeness) = (webhook.id.trim().to_owned(), Likeness::of(&webhook));
        let first_line = *self.ids.entry((tenant_id.clone(), id.clone())).or_insert(line);
        if !id.is_empty() && first_line != line {
            return Err(Status::invalid_argument(format!("id is the same as on line {first_line}; keep one of them")));
        }
        let existing = match self.tenants.entry(tenant_id.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Existing::of(self.session, &tenant_id).await?),
        };
        if let Some(id) = existing.claim(&id, &likeness) {
            return Ok(Outcome::Exists { other_url: existing.urls[&id] != likeness.url, id });
        }

        let new_secret = webhook.secret().is_empty();
        let request = CreateWebhookRequest { tenant_id, webhook: Some(webhook), validate_only: self.dry_run };
        let created = self.session.webhooks().create_webhook(request).await?.into_inner().webhook.unwrap_or_default();
        if !self.dry_run {
            return Ok(Outcome::Created { id: created.id, new_secret });
        }
        let full = || Status::permission_denied("the tenant's plan would be full; raise its --max-endpoints");
        existing.room = existing.room.checked_sub(1).ok_or_else(full)?;
        Ok(Outcome::Created { id, new_secret })
    }
}

impl Existing {
    async fn of(session: &Session, tenant: &str) -> Result<Self, Status> {
        let current =
            session.tenants().get_current_tenant(GetCurrentTenantRequest { tenant_id: tenant.into() }).await?;
        let allowed = current.into_inner().tenant.unwrap_or_default().max_endpoints() as usize;
        let webhooks = super::list(session, tenant, Paging::all()).await?.data;
        // Oldest first, which is the order of the lines that made them.
        let unclaimed: Vec<_> =
            webhooks.iter().rev().map(|webhook| (Likeness::of(webhook), webhook.id.clone())).collect();
        let urls = unclaimed.iter().map(|(likeness, id)| (id.clone(), likeness.url.clone())).collect();
        Ok(Self { unclaimed, urls, room: allowed.saturating_sub(webhooks.len()) })
    }

    /// The id of the webhook that a line stands for, if it is there.
    fn claim(&mut self, id: &str, likeness: &Likeness) -> Option<String> {
        let stands_for =
            |(other, other_id): &(_, String)| if id.is_empty() { other == likeness } else { other_id == id };
        match self.unclaimed.iter().position(stands_for) {
            Some(index) => Some(self.unclaimed.remove(index).1),
            None => self.urls.contains_key(id).then(|| id.to_owned()),
        }
    }
}
