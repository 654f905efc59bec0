//! `malote fleet`.

use clap::Subcommand;
use malote_proto::v1::*;

use super::pages::{Listed, Paging};
use super::session::Session;
use super::webhook;
use crate::terminal::{self, Cell, Table, cells, number, span};

pub const EXAMPLES: &str = "\
Examples:
  malote fleet
  malote fleet backlog --limit 10
  malote fleet hold      # while the fault is on your side; then: malote fleet release";

#[derive(Default, Subcommand)]
pub enum Command {
    /// Show the dispatchers and what is due; this is the default
    #[default]
    #[command(aliases = ["get", "show", "list"])]
    Status,
    /// List the webhooks with the most pending deliveries, of any tenant
    Backlog(Paging),
    /// Stop all sending; events are still accepted, and no attempt is spent
    Hold,
    /// Resume sending
    Release,
}

impl Command {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let fleet = match self {
            Self::Status => session.fleet().get_fleet(GetFleetRequest {}).await?.into_inner().fleet,
            Self::Hold => session.fleet().hold_fleet(HoldFleetRequest {}).await?.into_inner().fleet,
            Self::Release => session.fleet().release_fleet(ReleaseFleetRequest {}).await?.into_inner().fleet,
            Self::Backlog(paging) => {
                let page =
                    async |limit, cursor| session.fleet().list_backlog(ListBacklogRequest { limit, cursor }).await;
                return paging.fetch(page).await?.print(session);
            }
        };
        session.show(&fleet.unwrap_or_default(), details)
    }
}

fn details(fleet: &Fleet) -> anyhow::Result<()> {
    let status = match fleet {
        Fleet { held: true, .. } => "held until `malote fleet release`",
        Fleet { dispatchers, .. } if dispatchers.is_empty() => "idle until a `malote dispatcher` connects",
        _ => "sending",
    };
    let oldest = if fleet.due > 0 { format!(", the oldest for {}", span(fleet.oldest_due_ms)) } else { String::new() };
    Table::default()
        .field("Status", Cell::status(status))
        .field("Due", number(fleet.due) + &oldest)
        .field("In flight", fleet.in_flight)
        .field("Dispatchers", format!("{} connected, {} desired", fleet.dispatchers.len(), fleet.desired_dispatchers))
        .print()?;
    if fleet.dispatchers.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(&["DISPATCHER ID", "STATUS", "VERSION", "IN FLIGHT", "CONCURRENCY", "LAST SEEN"]);
    for Dispatcher { id, version, concurrency, in_flight, last_seen_at, suspect } in &fleet.dispatchers {
        let status = Cell::status(if *suspect { "suspect" } else { "active" });
        table.row(cells![id, status, version, *in_flight, *concurrency, *last_seen_at]);
    }
    terminal::print("")?;
    table.print()
}

impl Listed for Backlog {
    const HEADINGS: &[&str] = &["PENDING", "TENANT ID", "WEBHOOK ID", "STATUS", "URL"];
    const NONE: &str = "Nothing is pending.";

    fn cells(&self) -> Vec<Cell> {
        let status = webhook::health(self.status(), PausedReason::Unspecified, self.breaker, false);
        cells![self.pending, &self.tenant_id, &self.webhook_id, status, &self.url]
    }
}
