//! Ordering a replay and following it. Maintenance does the work.

use malote_proto::v1;

use super::{Caller, Error, Scope, Service, input, output};
use crate::domain::{Job, Replay, Seq, Task};
use crate::store::{jobs, replays};

impl Service {
    /// Starts redelivering a period's failed and cancelled events.
    pub async fn create_replay(
        &self,
        caller: &Caller,
        request: v1::CreateReplayRequest,
    ) -> Result<v1::CreateReplayResponse, Error> {
        let tenant =
            self.tenant_of_webhook(caller, Scope::WriteWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let tenant = self.tenant(&tenant).await?;
        let webhook = self.webhook(&tenant, &request.webhook_id).await?;
        let since = request.since.ok_or_else(|| Error::field("since", "is missing; give the period's start"))?;
        let since = input::bound("since", &since)?;
        let until = request.until.map(|until| input::bound("until", &until)).transpose()?;
        if until.is_some_and(|until| until < since) {
            return Err(Error::field("until", "must not be earlier than since"));
        }
        if webhook.state.paused.is_some() {
            return Err(Error::webhook_paused());
        }

        let connection = self.database.for_tenant(&tenant.id).begin().await?;
        let last_seq = jobs::last_seq(&connection, tenant.no).await?;
        let mut replay = Replay {
            webhook: webhook.no.0,
            since,
            until: until.unwrap_or(tenant.now.max(since)),
            after: Seq(Seq::first_at(since).0 - 1),
            end: until.map_or(last_seq.next(), |until| Seq::first_at(until).min(last_seq.next())),
            troubles: None,
        };
        replay.troubles = replays::troubles(&connection, tenant.no, &replay).await?;
        let job = jobs::create(&connection, tenant.no, Task::Replay(replay.clone())).await?;
        connection.commit().await?;
        Ok(v1::CreateReplayResponse { replay: Some(describe(&job, &replay, request.webhook_id)) })
    }

    /// Shows how far a replay has come.
    pub async fn get_replay(
        &self,
        caller: &Caller,
        request: v1::GetReplayRequest,
    ) -> Result<v1::GetReplayResponse, Error> {
        let tenant =
            self.tenant_of_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, &request.webhook_id).await?;
        let tenant = self.tenant(&tenant).await?;
        let webhook = self.webhook(&tenant, &request.webhook_id).await?;
        match &jobs::get(&self.database.for_tenant(&tenant.id).connect().await?, tenant.no, &request.id).await? {
            Some(job @ Job { task: Task::Replay(replay), .. }) if replay.webhook == webhook.no.0 => {
                Ok(v1::GetReplayResponse { replay: Some(describe(job, replay, request.webhook_id)) })
            }
            _ => Err(Error::not_found("replay", &request.id)),
        }
    }
}

fn describe(job: &Job, replay: &Replay, webhook_id: String) -> v1::Replay {
    v1::Replay {
        id: job.id.clone(),
        webhook_id,
        status: status(job).into(),
        replayed: job.count,
        since: Some(output::timestamp(replay.since)),
        until: Some(output::timestamp(replay.until)),
        progress: if job.done { 1.0 } else { replay.progress() },
        created_at: Some(output::timestamp(job.created_at)),
    }
}

/// Whether a job has finished, in the API's words.
pub(super) fn status(job: &Job) -> v1::JobStatus {
    if job.done { v1::JobStatus::Done } else { v1::JobStatus::Running }
}
