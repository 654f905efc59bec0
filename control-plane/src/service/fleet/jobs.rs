//! Ordering recalls and replays for many tenants at once, and following every job. Maintenance does the work.

use std::collections::BTreeSet;
use std::time::Instant;

use malote_proto::json::Message;
use malote_proto::{Timestamp, v1};

use crate::domain::{FleetTask, Recall, Task, TenantId, TenantNo, Time};
use crate::limits;
use crate::service::audit::{self, Changes, Facts};
use crate::service::error::quoted;
use crate::service::fields::input;
use crate::service::fields::output::{job_status, timestamp};
use crate::service::fields::page::{Page, Place};
use crate::service::idempotency::{self, Claim};
use crate::service::{Caller, Code, Error, Scope, Service};
use crate::store::fleet::jobs::{self, Order, Record, Work};
use crate::store::tenants::directory;
use crate::store::{self, Connection, clock};

impl Service {
    /// Takes back a period's events of a type, and starts the sweep for their deliveries.
    pub async fn create_recall(
        &self,
        caller: &Caller,
        request: v1::CreateRecallRequest,
    ) -> Result<v1::CreateRecallResponse, Error> {
        caller.require_admin()?;
        let v1::CreateRecallRequest { event_type, since, until, tenant_ids, dry_run } = request.clone();
        let event_type = input::optional_pattern("event_type", &event_type)?
            .ok_or_else(|| Error::field("event_type", "is missing; give the type of the events to recall"))?;
        let task = |since, until| FleetTask::Recall(Recall { event_type, since, until });
        let job = self.order((caller, &request), task, (since, until), tenant_ids, dry_run).await?;
        Ok(v1::CreateRecallResponse { job: Some(job) })
    }

    /// Starts a replay of a period for every webhook that has missed something.
    pub async fn create_fleet_replay(
        &self,
        caller: &Caller,
        request: v1::CreateFleetReplayRequest,
    ) -> Result<v1::CreateFleetReplayResponse, Error> {
        caller.require_admin()?;
        let v1::CreateFleetReplayRequest { event_type, since, until, tenant_ids, dry_run } = request.clone();
        let event_type = input::optional_pattern("event_type", &event_type)?;
        let task = |since, until| FleetTask::Replay { event_type, since, until };
        let job = self.order((caller, &request), task, (since, until), tenant_ids, dry_run).await?;
        Ok(v1::CreateFleetReplayResponse { job: Some(job) })
    }

    /// Lists the fleet's jobs and tenants' own.
    pub async fn list_jobs(
        &self,
        caller: &Caller,
        request: v1::ListJobsRequest,
    ) -> Result<v1::ListJobsResponse, Error> {
        caller.require(Scope::ReadTenants)?;
        let page = Page::new(request.limit, &request.cursor)?;
        let mut rows =
            jobs::list(&self.database.snapshot().await?, caller.hidden_tenant(), page.older_than(), page.rows())
                .await?;
        let next_cursor = page.cut(&mut rows, |last| Place(last.created_at.0, last.id.clone()));
        Ok(v1::ListJobsResponse { data: rows.into_iter().map(message).collect(), next_cursor })
    }

    /// Shows how far a job has come.
    pub async fn get_job(&self, caller: &Caller, request: v1::GetJobRequest) -> Result<v1::GetJobResponse, Error> {
        caller.require(Scope::ReadTenants)?;
        let connection = self.database.snapshot().await?;
        let mut job = job(&connection, &request.id).await?;
        if let Work::Tenant(tenant, ..) = &job.work {
            caller.reach(tenant.clone())?;
        }
        job.tenant_ids.retain(|tenant| caller.knows_of(tenant));
        let recipients = jobs::recipients(&connection, &job.id).await?.into_iter();
        let recipients = recipients.filter(|(tenant, ..)| caller.knows_of(&tenant.0));
        let recipients = recipients.map(|(tenant, webhook_id, counts)| v1::Recipient {
            tenant_id: tenant.to_string(),
            webhook_id,
            received: counts.received,
            in_flight: counts.in_flight,
        });
        Ok(v1::GetJobResponse { job: Some(v1::Job { recipients: recipients.collect(), ..message(job) }) })
    }

    /// Stops a replay, and answers once it creates no more deliveries.
    pub async fn cancel_job(
        &self,
        caller: &Caller,
        request: v1::CancelJobRequest,
    ) -> Result<v1::CancelJobResponse, Error> {
        caller.require_admin()?;
        let connection = self.database.begin().await?;
        let Record { id, work, progress, .. } = job(&connection, &request.id).await?;
        let (was_running, tenant) = match work {
            Work::Fleet(FleetTask::Replay { .. }) => (jobs::cancel(&connection, &id).await?, None),
            Work::Tenant(_, (shard, no), Task::Replay(_)) => {
                (store::jobs::cancel(&connection.in_shard(shard), no, &id).await?, Some(no))
            }
            _ => {
                return Err(Error::new(
                    Code::Conflict,
                    "only a replay can be cancelled; a recall or an erasure is final",
                ));
            }
        };
        match (progress.cancelled, was_running) {
            (true, _) => {}
            (false, true) => {
                audit::record(&connection, caller, tenant, "job.cancelled", Some(&id), Changes::default()).await?
            }
            (false, false) => {
                return Err(Error::new(Code::Conflict, "the replay is done; cancel its deliveries one by one"));
            }
        }
        connection.commit().await?;

        let began = Instant::now();
        loop {
            jobs::advance(&self.database, &id).await?;
            let job = job(&self.database.snapshot().await?, &id).await?;
            if job.progress.done || began.elapsed() >= limits::LOCK_TIMEOUT {
                return Ok(v1::CancelJobResponse { job: Some(message(job)) });
            }
            tokio::time::sleep(limits::CANCEL_POLL).await;
        }
    }

    async fn order(
        &self,
        (caller, request): (&Caller, &(impl prost::Message + Message)),
        task: impl FnOnce(Time, Time) -> FleetTask,
        (since, until): (Option<Timestamp>, Option<Timestamp>),
        tenant_ids: Option<v1::TenantIds>,
        dry_run: bool,
    ) -> Result<v1::Job, Error> {
        let (since, until) = input::since_and_until(since, until)?;
        let connection = self.database.begin().await?;
        let receipt = match idempotency::claim(&connection, caller, None, request).await? {
            Claim::First(receipt) => receipt,
            Claim::Repeat(made) => return Ok(message(job(&connection, &made.object_id).await?)),
        };
        let tenants = match tenant_ids {
            Some(given) => Some(tenants(&connection, &given.ids).await?),
            None => None,
        };
        let at = clock::now(&connection).await?;
        if since > at {
            return Err(Error::field("since", format!("is in the future; it is {at} now")));
        }
        let task = task(since, until.unwrap_or(Time(i64::MAX)).min(at.plus(1)));
        let id = jobs::create(&connection, &Order { task, tenants, dry_run, at }).await?;
        let job = message(job(&connection, &id).await?);
        if !dry_run {
            let action = if job.kind() == v1::JobKind::Recall { "recall.created" } else { "replay.created" };
            let facts = Facts::of(&job).only(&["event_type", "since", "until", "tenants"]);
            audit::record(&connection, caller, None, action, Some(&id), Changes::to(facts)).await?;
        }
        receipt.note(&connection, &id).await?;
        connection.commit().await?;
        Ok(job)
    }
}

/// The tenants that a job is confined to. A mistyped one is refused, or its events would go on unnoticed.
async fn tenants(connection: &Connection, given: &[String]) -> Result<Vec<(TenantId, TenantNo)>, Error> {
    let field = "tenant_ids";
    if !(1..=limits::JOB_TENANTS).contains(&given.len()) {
        let problem = format!("takes 1 to {} tenants, not {}; leave it out for all", limits::JOB_TENANTS, given.len());
        return Err(Error::field(field, problem));
    }
    let ids = given.iter().map(|id| input::tenant_id(field, id.trim())).collect::<Result<BTreeSet<_>, _>>()?;
    let ids = Vec::from_iter(ids);
    let numbers = directory::numbers(connection, &ids).await?;
    let with_number = |id: TenantId| match numbers.get(&id) {
        Some(no) => Ok((id, *no)),
        None => Err(Error::field(field, format!("has {}, and there is no such tenant", quoted(&id.0)))),
    };
    ids.into_iter().map(with_number).collect()
}

async fn job(connection: &Connection, id: &str) -> Result<Record, Error> {
    jobs::get(connection, input::existing("job", id)?).await?.ok_or_else(|| Error::not_found("job", id))
}

fn message(Record { id, created_at, work, dry_run, progress, tenants, tenant_ids }: Record) -> v1::Job {
    use v1::JobKind as Kind;
    let tenant_id = if let Work::Tenant(id, ..) = &work { Some(id.to_string()) } else { None };
    let of_recall = |it: Recall| (Kind::Recall, Some(it.event_type), Some((it.since, it.until)));
    let (kind, event_type, period) = match work {
        Work::Fleet(FleetTask::Recall(recall)) => of_recall(recall),
        Work::Fleet(FleetTask::Replay { event_type, since, until }) => (Kind::Replay, event_type, Some((since, until))),
        Work::Tenant(.., Task::Recall(sweep)) => of_recall(sweep.recall),
        Work::Tenant(.., Task::Replay(it)) => (Kind::Replay, it.event_type, Some((it.since, it.until))),
        Work::Tenant(.., Task::Erasure(_)) => (Kind::Erasure, None, None),
    };
    v1::Job {
        id,
        kind: kind.into(),
        status: job_status(progress).into(),
        count: progress.count,
        dry_run,
        cancelled: progress.cancelled,
        created_at: Some(timestamp(created_at)),
        tenant_id,
        event_type,
        since: period.map(|(since, _)| timestamp(since)),
        until: period.map(|(_, until)| timestamp(until)),
        tenant_ids,
        tenants,
        received: progress.received,
        recipients: vec![],
        skipped: progress.skipped,
    }
}
