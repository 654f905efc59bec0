//! Counting what a replay would send, ordering it and following it. Maintenance does the work.

use std::fmt;
use std::str::FromStr;
use std::time::Instant;

use malote_proto::{Timestamp, v1};

use super::page::Page;
use super::{Caller, Error, Scope, Service, input, output};
use crate::domain::{Job, Replay, Seq, Task, Time};
use crate::limits;
use crate::store::replays::{self, Record};
use crate::store::{Connection, jobs, planning, tenants, webhooks};

impl Service {
    /// Starts redelivering a period's failed and cancelled events.
    pub async fn create_replay(
        &self,
        caller: &Caller,
        request: v1::CreateReplayRequest,
    ) -> Result<v1::CreateReplayResponse, Error> {
        let (tenant, webhook) =
            self.tenant_and_webhook(caller, Scope::WriteWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let connection = self.database.for_tenant(&tenant.id).begin().await?;
        let mut replay = plan(&connection, &tenant, &webhook, request.since, request.until).await?;
        if webhook.state.paused.is_some() {
            return Err(Error::webhook_paused());
        }
        replay.troubles = replays::troubles(&connection, tenant.no, &replay).await?;
        let job = jobs::create(&connection, tenant.no, Task::Replay(replay)).await?;
        connection.commit().await?;
        Ok(v1::CreateReplayResponse { replay: describe(&Record { job, arrived: 0, failed: 0 }, &webhook) })
    }

    /// Counts the events that a replay would send, for as long as a search may take.
    pub async fn preview_replay(
        &self,
        caller: &Caller,
        request: v1::PreviewReplayRequest,
    ) -> Result<v1::PreviewReplayResponse, Error> {
        let (tenant, webhook) =
            self.tenant_and_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let connection = self.database.for_tenant(&tenant.id).snapshot().await?;
        let whole = plan(&connection, &tenant, &webhook, request.since, request.until).await?;
        // Most of what it sends was published within the period, so that part is counted first.
        let start = Seq::first_at(whole.since).min(whole.end);
        let parts = [Replay { after: Seq(start.0 - 1), ..whole.clone() }, Replay { end: start, ..whole }];
        let (cutoff, began, mut events) = (self.cutoff(&tenant), Instant::now(), 0);
        for mut part in parts {
            loop {
                let (found, more) =
                    planning::afresh(&connection, replays::candidates(&connection, tenant.no, &part)).await?;
                events += found.iter().filter_map(|candidate| candidate.missed(&part, cutoff)).count() as u64;
                match found.last().filter(|_| more) {
                    None => break,
                    Some(_) if began.elapsed() >= limits::SEARCH_TIME => {
                        return Ok(v1::PreviewReplayResponse { events, exact: false });
                    }
                    Some(last) => part.after = last.seq,
                }
            }
        }
        // What a pause has just dropped is not in the log yet.
        Ok(v1::PreviewReplayResponse { events, exact: webhook.state.backlog.dropped == 0 })
    }

    /// Lists a webhook's replays.
    pub async fn list_replays(
        &self,
        caller: &Caller,
        request: v1::ListReplaysRequest,
    ) -> Result<v1::ListReplaysResponse, Error> {
        let (tenant, webhook) =
            self.tenant_and_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let page = Page::<Cursor>::new(request.limit, &request.cursor)?;
        let before = page.cursor.as_ref().map_or((Time(i64::MAX), ""), |Cursor(created_at, id)| (*created_at, id));
        let mut rows = replays::list(
            &self.database.for_tenant(&tenant.id).connect().await?,
            tenant.no,
            webhook.no,
            before,
            page.rows(),
        )
        .await?;
        let next_cursor = page.cut(&mut rows, |last| Cursor(last.job.created_at, last.job.id.clone()));
        Ok(v1::ListReplaysResponse {
            data: rows.iter().filter_map(|row| describe(row, &webhook)).collect(),
            next_cursor,
        })
    }

    /// Shows how far a replay has come.
    pub async fn get_replay(
        &self,
        caller: &Caller,
        request: v1::GetReplayRequest,
    ) -> Result<v1::GetReplayResponse, Error> {
        let (tenant, webhook) =
            self.tenant_and_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let id = input::existing("replay", &request.id)?;
        let row = replays::get(&self.database.for_tenant(&tenant.id).connect().await?, tenant.no, id).await?;
        let replay = row.and_then(|row| describe(&row, &webhook)).ok_or_else(|| Error::not_found("replay", id))?;
        Ok(v1::GetReplayResponse { replay: Some(replay) })
    }
}

/// A replay's place in a list: when it was created, and its id.
struct Cursor(Time, String);

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (created_at, id) = text.split_once('-').filter(|(_, id)| input::is_id(id)).ok_or(())?;
        Ok(Self(Time(created_at.parse().map_err(drop)?), id.into()))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.0, self.1)
    }
}

/// The replay of a period. It starts at the oldest event, since any may have been attempted within the period.
async fn plan(
    connection: &Connection,
    tenant: &tenants::Record,
    webhook: &webhooks::Record,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<Replay, Error> {
    let since = since.ok_or_else(|| Error::field("since", "is missing; give the period's start"))?;
    let since = input::bound("since", &since)?;
    let until = until.map(|until| input::bound("until", &until)).transpose()?;
    if until.is_some_and(|until| until < since) {
        return Err(Error::field("until", "must not be earlier than since"));
    }
    let published = jobs::last_seq(connection, tenant.no).await?.next();
    Ok(Replay {
        webhook: webhook.no.0,
        since,
        until: until.unwrap_or(tenant.now.max(since)),
        after: Seq::default(),
        end: until.map_or(published, |until| Seq::first_at(until).min(published)),
        troubles: None,
        open_ended: until.is_none(),
        followed: true,
    })
}

/// The message for a job, if it is a replay to this webhook.
fn describe(Record { job, arrived, failed }: &Record, webhook: &webhooks::Record) -> Option<v1::Replay> {
    let Task::Replay(replay) = &job.task else { return None };
    let followed = |count: u64| replay.followed.then_some(count);
    (replay.webhook == webhook.no.0).then(|| v1::Replay {
        id: job.id.clone(),
        webhook_id: webhook.id.clone(),
        status: status(job).into(),
        replayed: job.count,
        since: Some(output::timestamp(replay.since)),
        until: Some(output::timestamp(replay.until)),
        progress: if job.done { 1.0 } else { replay.progress() },
        created_at: Some(output::timestamp(job.created_at)),
        arrived: followed(*arrived),
        failed: followed(*failed),
        pending: followed(job.count.saturating_sub(arrived + failed)),
    })
}

/// Whether a job has finished, in the API's words.
pub(super) fn status(job: &Job) -> v1::JobStatus {
    if job.done { v1::JobStatus::Done } else { v1::JobStatus::Running }
}
