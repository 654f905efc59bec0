//! Recalls and replays over all tenants, and the jobs that do them.

use clap::Args;
use malote_proto::v1::*;
use malote_proto::{Timestamp, time};
use tonic::Status;

use crate::admin::job::{self, Watched};
use crate::admin::pages::{Listed, Paging, print_table};
use crate::admin::session::{Confirmation, Session};
use crate::admin::values;
use crate::terminal::{self, Cell, Table, cells, count, exact, number};

#[derive(Args)]
pub struct Flags {
    /// The events' type, or a family such as 'deal.*'
    #[arg(long, value_name = "TYPE", value_parser = values::id)]
    event_type: Option<String>,
    /// The period's start: how long ago (2h), a day in UTC or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    since: Timestamp,
    /// The period's end [default: now]
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    until: Option<Timestamp>,
    /// Only for these tenants; MALOTE_TENANT does not count here [default: all]
    #[arg(long, short, value_name = "ID,…", value_delimiter = ',', value_parser = values::id)]
    tenant: Vec<String>,
    /// Only count
    #[arg(long)]
    dry_run: bool,
    /// Return once it has started; it goes on in the background
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    confirmation: Confirmation,
}

impl Flags {
    /// Counts, asks and acts. With `--yes` there is nobody to show a count to, and an incident has no time to lose.
    pub async fn run(mut self, session: &Session, kind: JobKind) -> anyhow::Result<()> {
        if !self.dry_run && !self.confirmation.yes {
            let counted = follow(session, self.start(session, kind, true).await?).await?;
            session.remark(counted.tally() + ".");
            self.confirmation.ask(&action(&counted))?;
            // What is published while the question is open was not counted.
            self.until = counted.until;
        }
        let started = self.start(session, kind, self.dry_run).await?;
        let job = if self.no_wait { started } else { follow(session, started).await? };
        session.say(&job, job::standing(&job, &command(&job)))?;
        if session.json { Ok(()) } else { recipients(&job) }
    }

    async fn start(&self, session: &Session, kind: JobKind, dry_run: bool) -> Result<Job, Status> {
        let (event_type, since, until) = (self.event_type.clone().unwrap_or_default(), Some(self.since), self.until);
        let tenant_ids = (!self.tenant.is_empty()).then(|| TenantIds { ids: self.tenant.clone() });
        let job = if kind == JobKind::Recall {
            let request = CreateRecallRequest { event_type, since, until, tenant_ids, dry_run };
            session.incidents().create_recall(request).await?.into_inner().job
        } else {
            let request = CreateFleetReplayRequest { event_type, since, until, tenant_ids, dry_run };
            session.incidents().create_fleet_replay(request).await?.into_inner().job
        };
        Ok(job.unwrap_or_default())
    }
}

/// Prints the jobs.
pub async fn list(session: &Session, paging: Paging) -> anyhow::Result<()> {
    let page = async |limit, cursor| session.incidents().list_jobs(ListJobsRequest { limit, cursor }).await;
    paging.fetch(page).await?.print(session)
}

/// Prints all of a job, as it is or once it is done.
pub async fn show(session: &Session, id: &str, when_done: bool) -> anyhow::Result<()> {
    let job = get(session, id).await?.unwrap_or_default();
    session.show(&if when_done { follow(session, job).await? } else { job }, |job| {
        Table::default()
            .field("Job", &job.id)
            .field("Kind", kind(job))
            .field("Status", status(job))
            .field("For", whose(job))
            .field_if("Event type", job.event_type.as_ref())
            .field_if("Since", job.since.map(exact))
            .field_if("Until", job.until.map(exact))
            .field("Created", job.created_at.map(exact))
            .field("Result", job.tally())
            .print()?;
        recipients(job)
    })
}

/// Stops a replay.
pub async fn cancel(session: &Session, id: String) -> anyhow::Result<()> {
    let job = session.incidents().cancel_job(CancelJobRequest { id }).await?.into_inner().job.unwrap_or_default();
    session.say(&job, format!("Job {} has stopped. {}.", job.id, job.tally()))
}

async fn get(session: &Session, id: &str) -> Result<Option<Job>, Status> {
    Ok(session.incidents().get_job(GetJobRequest { id: id.into() }).await?.into_inner().job)
}

async fn follow(session: &Session, job: Job) -> anyhow::Result<Job> {
    let (id, command) = (job.id.clone(), command(&job));
    job::follow(session, job, &command, async || get(session, &id).await).await
}

fn command(job: &Job) -> String {
    format!("malote fleet job {} --follow", job.id)
}

/// What a dry run's real run would do, for the question.
fn action(job: &Job) -> String {
    let events = job.event_type.as_ref().map_or("all events".into(), |of_type| format!("the {of_type} events"));
    let [since, until] = [job.since, job.until].map(|at| time::format(&at.unwrap_or_default()).unwrap_or_default());
    let (what, deliveries) =
        (format!("{events} of {} from {since} to {until}", whose(job)), count(job.count, "delivery"));
    match job.kind() {
        JobKind::Recall => format!("recall {what} for good, and cancel {deliveries}"),
        _ => format!("send again what failed or was cancelled among {what}: {deliveries}"),
    }
}

fn recipients(job: &Job) -> anyhow::Result<()> {
    if job.recipients.is_empty() {
        return Ok(());
    }
    terminal::print("\nThese have some of the events already, or may have:")?;
    print_table(&job.recipients)
}

fn kind(job: &Job) -> String {
    format!("{}{}", job.kind().word().unwrap_or_default(), if job.dry_run { " (dry run)" } else { "" })
}

fn status(job: &Job) -> Cell {
    Cell::status(if job.cancelled { "cancelled" } else { job.status().word().unwrap_or_default() })
}

fn whose(job: &Job) -> String {
    match (&job.tenant_id, &job.tenant_ids[..], job.tenants) {
        (Some(tenant), ..) | (_, [tenant], _) => format!("tenant {tenant}"),
        (_, _, Some(tenants @ 1..)) => count(tenants, "tenant"),
        _ => "all tenants".into(),
    }
}

impl Watched for Job {
    fn is_done(&self) -> bool {
        self.status() == JobStatus::Done
    }

    fn only_counts(&self) -> bool {
        self.dry_run
    }

    fn share(&self) -> Option<f64> {
        None
    }

    fn tally(&self) -> String {
        let [cancelled, queued] = if self.dry_run { ["Would cancel", "Would queue"] } else { ["Cancelled", "Queued"] };
        let deliveries = count(self.count, "delivery");
        match self.kind() {
            JobKind::Recall => format!("{cancelled} {deliveries}; {} had already arrived", number(self.received)),
            JobKind::Erasure => format!("Erased {}", count(self.count, "event")),
            _ if self.skipped > 0 => {
                format!("{queued} {deliveries}, leaving out {}", count(self.skipped, "paused webhook"))
            }
            _ => format!("{queued} {deliveries}"),
        }
    }
}

impl Listed for Job {
    const HEADINGS: &[&str] = &["ID", "KIND", "STATUS", "COUNT", "FOR", "TYPE", "CREATED"];
    const NONE: &str = "No jobs.";

    fn cells(&self) -> Vec<Cell> {
        cells![&self.id, kind(self), status(self), self.count, whose(self), self.event_type.as_ref(), self.created_at]
    }
}

impl Listed for Recipient {
    const HEADINGS: &[&str] = &["TENANT ID", "WEBHOOK ID", "RECEIVED", "IN FLIGHT"];
    const NONE: &str = "Nobody has received any.";

    fn cells(&self) -> Vec<Cell> {
        cells![&self.tenant_id, &self.webhook_id, self.received, self.in_flight]
    }
}
