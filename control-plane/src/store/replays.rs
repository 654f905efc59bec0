//! What a replay reads, and its count of how its copies ended.

use super::set_wise::{SetWise, set_wise};
use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{Ending, Finished, History, Replay, Seq, TenantNo, WebhookState};
use crate::limits;

/// Something in a replay's period that may have to be sent again.
pub struct Candidate {
    pub seq: Seq,
    /// The size of the event's data. `None` if it was erased, or if this is only a copy of an event.
    pub bytes: Option<usize>,
    /// Of the event's first delivery to the webhook. `None` if there is none, or if it is pending.
    pub history: Option<History>,
    /// The event's latest delivery to the webhook.
    pub latest: Seq,
    /// How that ended, unless it is pending.
    pub ending: Option<Ending>,
}

/// The state of the replay's webhook, unless that was deleted.
pub async fn state(connection: &Connection, tenant: TenantNo, replay: &Replay) -> Result<Option<WebhookState>, Error> {
    let Some(row) = connection.query_opt(sql!("replays", "state"), &[&tenant, &replay.webhook]).await? else {
        return Ok(None);
    };
    Ok(Some(row.try_get::<_, Option<Json<WebhookState>>>(0)?.map(|state| state.0).unwrap_or_default()))
}

/// The first and the last troubled delivery in what is left of the period.
pub async fn troubles(connection: &Connection, tenant: TenantNo, replay: &Replay) -> Result<Option<(Seq, Seq)>, Error> {
    let Replay { webhook, after, end, .. } = replay;
    let row = connection.query_one(sql!("replays", "troubles"), &[&tenant, webhook, after, end]).await?;
    Ok(row.get::<_, Option<Seq>>(0).zip(row.get(1)))
}

/// The next candidates, in the order of publishing.
pub async fn candidates(connection: &Connection, tenant: TenantNo, replay: &Replay) -> Result<Vec<Candidate>, Error> {
    let (Replay { webhook, after, end, .. }, limit) = (replay, limits::JOB_STEP_EVENTS as i64);
    let rows = connection.query(sql!("replays", "candidates"), &[&tenant, webhook, after, end, &limit]).await?;
    rows.iter()
        .map(|row| {
            Ok(Candidate {
                seq: row.get(0),
                bytes: row.get::<_, Option<i32>>(1).map(|bytes| bytes as usize),
                history: row.try_get::<_, Option<Json<History>>>(2)?.map(|history| history.0),
                latest: row.get(3),
                ending: row.get(4),
            })
        })
        .collect()
}

/// Adds the copies among a turn's finished deliveries to their replays' counts.
pub(super) fn tally<'a>(finished: &[(TenantNo, &'a Finished)]) -> SetWise<'a> {
    let copy = |&(tenant, row): &(TenantNo, &'a Finished)| {
        Some((tenant, row.delivery.history.replay.as_deref()?, row.ending == Ending::Succeeded))
    };
    let copies: Vec<_> = finished.iter().filter_map(copy).collect();
    set_wise!(sql!("replays", "tally"), copies, |(tenant, replay, arrived)| [tenant, replay, arrived])
}
