//! Ordering a replay for one webhook, following it and cancelling it.

pub mod choice;
mod fleet;
mod preview;

use std::time::Duration;

use malote_proto::v1;
use malote_rules::domain::{DAY, Job, Replay, Seq, Task, Time};
use malote_store::jobs::{self, Order, replays};
use malote_store::{Connection, tenants, webhooks};

use crate::service::audit::{self, Changes, Facts};
use crate::service::fields::page::{Page, PairCursor};
use crate::service::fields::{input, output};
use crate::service::idempotency::{self, Claim};
use crate::service::{Caller, Error, Scope, Service};

/// How many replays a tenant can order in any 24 hours, for each of its webhooks.
const REPLAYS_PER_WEBHOOK: usize = 10;
/// How many replays a tenant can order in any 24 hours, however few webhooks it has.
const REPLAYS_AT_LEAST: usize = 1_000;
/// How many deliveries a tenant's replays may create within the retention, per stored event: the
/// first number, plus the second for each of the tenant's webhooks.
const REPLAYS_OF_EACH_EVENT: (u64, u64) = (7, 2);
/// How many deliveries a tenant's replays may create within the retention, however few events it
/// has.
const REPLAYED_AT_LEAST: u64 = 10_000;

impl Service {
    /// Starts redelivering a period's failed and cancelled events to a webhook. With `missing`, it
    /// also sends the events that the webhook never had.
    pub async fn create_replay(
        &self,
        caller: &Caller,
        request: v1::CreateReplayRequest,
    ) -> Result<v1::CreateReplayResponse, Error> {
        let (tenant, webhook) = self
            .tenant_and_webhook(
                caller,
                Scope::WriteWebhooks,
                &request.tenant_id,
                &request.webhook_id,
            )
            .await?;
        let connection = self.database.for_tenant(&tenant.id).begin().await?;
        let receipt =
            match idempotency::claim(&connection, caller, Some(tenant.no), &request).await? {
                Claim::First(receipt) => receipt,
                Claim::Repeat(made) => {
                    let first = find(&connection, &tenant, &webhook, &made.object_id).await?;
                    return Ok(v1::CreateReplayResponse {
                        replay: describe(&first, &webhook),
                    });
                }
            };
        let mut replay = plan(&connection, &tenant, &webhook, &request).await?;
        if webhook.state.paused.is_some() {
            return Err(Error::webhook_paused());
        }
        check_rate(&connection, &tenant).await?;
        replay.span = replays::span_of_problems(&connection, tenant.no, &replay).await?;
        if replay.missing {
            let first = Seq::first_at(replay.since).max(tenant.cutoff());
            replay.span = Some((first, replay.end)).filter(|(first, end)| first < end);
        }
        let facts = Facts::default()
            .shown("since", &replay.since.to_string())
            .shown("until", &replay.until.to_string());
        let facts = facts
            .shown("missing", &replay.missing)
            .shown("event_type", &replay.event_type);
        let job = jobs::create(&connection, Order::of(tenant.no, Task::Replay(replay))).await?;
        let changes = Changes::to(facts.shown("id", &job.id));
        audit::record(
            &connection,
            caller,
            tenant.no,
            "replay.created",
            Some(&webhook.id),
            changes,
        )
        .await?;
        receipt.note(&connection, &job.id).await?;
        connection.commit().await?;
        Ok(v1::CreateReplayResponse {
            replay: describe(&job, &webhook),
        })
    }

    /// Lists a webhook's replays.
    pub async fn list_replays(
        &self,
        caller: &Caller,
        request: v1::ListReplaysRequest,
    ) -> Result<v1::ListReplaysResponse, Error> {
        let (tenant, webhook) = self
            .tenant_and_webhook(
                caller,
                Scope::ReadWebhooks,
                &request.tenant_id,
                &request.webhook_id,
            )
            .await?;
        let page = Page::new(request.limit, &request.cursor)?;
        let connection = self.database.for_tenant(&tenant.id).connect().await?;
        let mut rows = jobs::list_of_webhook(
            &connection,
            (tenant.no, webhook.no),
            page.older_than(),
            page.rows(),
        )
        .await?;
        let next_cursor = page.cut(&mut rows, |last| {
            PairCursor(last.created_at.0, last.id.clone())
        });
        Ok(v1::ListReplaysResponse {
            data: rows
                .iter()
                .filter_map(|row| describe(row, &webhook))
                .collect(),
            next_cursor,
        })
    }

    /// Shows how far a replay has come.
    pub async fn get_replay(
        &self,
        caller: &Caller,
        request: v1::GetReplayRequest,
    ) -> Result<v1::GetReplayResponse, Error> {
        let (tenant, webhook) = self
            .tenant_and_webhook(
                caller,
                Scope::ReadWebhooks,
                &request.tenant_id,
                &request.webhook_id,
            )
            .await?;
        let job = find(
            &self.database.for_tenant(&tenant.id).connect().await?,
            &tenant,
            &webhook,
            &request.id,
        )
        .await?;
        Ok(v1::GetReplayResponse {
            replay: describe(&job, &webhook),
        })
    }

    /// Stops a replay. It creates no delivery after the answer.
    pub async fn cancel_replay(
        &self,
        caller: &Caller,
        request: v1::CancelReplayRequest,
    ) -> Result<v1::CancelReplayResponse, Error> {
        let (tenant, webhook) = self
            .tenant_and_webhook(
                caller,
                Scope::WriteWebhooks,
                &request.tenant_id,
                &request.webhook_id,
            )
            .await?;
        let connection = self.database.for_tenant(&tenant.id).begin().await?;
        let job = find(&connection, &tenant, &webhook, &request.id).await?;
        super::cancel(&connection, caller, &job, ("replay.cancelled", &webhook.id)).await?;
        let job = find(&connection, &tenant, &webhook, &request.id).await?;
        connection.commit().await?;
        Ok(v1::CancelReplayResponse {
            replay: describe(&job, &webhook),
        })
    }
}

/// A webhook's replay with this id.
async fn find(
    connection: &Connection,
    tenant: &tenants::Record,
    webhook: &webhooks::Record,
    id: &str,
) -> Result<Job, Error> {
    let job = jobs::get(connection, tenant.no, input::existing("replay", id)?).await?;
    job.filter(|job| job.task.webhook() == Some(webhook.no))
        .ok_or_else(|| Error::not_found("replay", id))
}

/// Refuses one more replay to a tenant that has ordered too many, or whose replays have filled too
/// much of the log.
async fn check_rate(connection: &Connection, tenant: &tenants::Record) -> Result<(), Error> {
    let record = replays::record(connection, tenant).await?;
    let until = |time: Time| Duration::from_millis(time.since(tenant.now));
    let most = (tenant.webhook_count * REPLAYS_PER_WEBHOOK).max(REPLAYS_AT_LEAST);
    if let (ordered, Some(first)) = record.ordered
        && ordered >= most
    {
        let message = format!(
            "this tenant can order {most} replays in 24 hours; replay a longer period at once"
        );
        return Err(Error::rate_limited(message, until(first.plus(DAY))));
    }
    let (in_any_case, per_webhook) = REPLAYS_OF_EACH_EVENT;
    let times = in_any_case + per_webhook * tenant.webhook_count as u64;
    if let (created, Some(first)) = record.created
        && created >= (times * record.events).max(REPLAYED_AT_LEAST)
    {
        let message = format!(
            "this tenant's replays have made {times} times as many deliveries as it has events; \
             wait until those have left the log"
        );
        return Err(Error::rate_limited(
            message,
            until(first.plus(tenant.retention.ms)),
        ));
    }
    Ok(())
}

/// The replay that a request asks for. Its walk starts at the oldest event, since an event of any
/// age may have been attempted in the period.
async fn plan(
    connection: &Connection,
    tenant: &tenants::Record,
    webhook: &webhooks::Record,
    request: &v1::CreateReplayRequest,
) -> Result<Replay, Error> {
    let (since, until) = input::since_and_until(request.since, request.until)?;
    let published = jobs::last_seq(connection, tenant.no).await?.next();
    Ok(Replay {
        webhook: webhook.no.0,
        since,
        until: until.unwrap_or(tenant.now.max(since)),
        after: Seq::default(),
        end: until.map_or(published, |until| Seq::first_at(until).min(published)),
        span: None,
        open_ended: until.is_none(),
        missing: request.missing,
        event_type: input::optional_pattern("event_type", &request.event_type)?,
    })
}

/// The message for a job, if it is a replay.
fn describe(job: &Job, webhook: &webhooks::Record) -> Option<v1::Replay> {
    let Task::Replay(replay) = &job.task else {
        return None;
    };
    let [arrived, failed, pending] = job.progress.deliveries();
    Some(v1::Replay {
        id: job.id.clone(),
        webhook_id: webhook.id.clone(),
        status: output::job_status(job.progress).into(),
        replayed: job.progress.count,
        since: Some(output::timestamp(replay.since)),
        until: Some(output::timestamp(replay.until)),
        progress: if job.progress.done {
            1.0
        } else {
            replay.progress()
        },
        created_at: Some(output::timestamp(job.created_at)),
        arrived,
        failed,
        pending,
        missing: replay.missing,
        event_type: replay.event_type.clone(),
        cancelled: job.progress.cancelled,
    })
}
