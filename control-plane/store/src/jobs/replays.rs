//! Finding the events that a replay sends again, and counting how their new deliveries end.

use malote_rules::domain::{
    DAY, Delivery, DeliveryId, Ending, Finished, Origin, Replay, Seq, TenantNo, Time, WebhookNo,
};

use crate::batch_sizes::{JOB_STEP_EVENTS, RESULT_BYTES};
use crate::database::set_wise::{SetWise, set_wise};
use crate::sql::sql;
use crate::values::{Json, Row};
use crate::{Connection, Error, tenants};

/// How many of an event's newest deliveries a replay looks at, to tell whether the event is in its
/// period.
const REPLAY_DELIVERIES_PER_EVENT: i64 = 16;

/// An event that may have to be sent again.
pub struct Candidate {
    /// The seq under which the event was published.
    pub seq: Seq,
    /// The size of the event's data. It is `None` if the data was erased, or if the event's latest
    /// delivery is pending.
    bytes: Option<usize>,
    /// The event's finished deliveries to the webhook, newest first.
    deliveries: Vec<Finished>,
}

/// An event that a replay sends again.
pub struct Missed<'a> {
    pub bytes: usize,
    pub first: &'a Delivery,
    pub latest: &'a Delivery,
}

impl Candidate {
    /// The event, if the replay should send it again: it is in the replay's period, is still kept
    /// with its data, and did not arrive the last time.
    pub fn missed(&self, replay: &Replay, cutoff: Seq) -> Option<Missed<'_>> {
        let latest = &self
            .deliveries
            .first()
            .filter(|latest| latest.ending != Ending::Succeeded)?
            .delivery;
        let first = &self.deliveries.last()?.delivery;
        let in_period = replay.covers(self.seq.time())
            || self
                .deliveries
                .iter()
                .any(|it| replay.concerns(&it.delivery));
        let wanted = in_period
            && latest.id.seq >= cutoff
            && first.history.origin != Origin::Test
            && replay.takes(&first.event_type);
        wanted.then_some(Missed {
            bytes: self.bytes?,
            first,
            latest,
        })
    }
}

/// The webhooks of these tenants that may have something to replay.
pub async fn webhooks_with_problems(
    connection: &Connection,
    tenants: &Vec<TenantNo>,
) -> Result<Vec<(TenantNo, WebhookNo)>, Error> {
    let rows = connection
        .query(sql!("jobs/replays", "webhooks_with_problems"), &[tenants])
        .await?;
    Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
}

/// How much a tenant has used replays. The first two figures come with the time at which the oldest
/// replay that they count was ordered.
pub struct Record {
    /// How many replays the tenant has ordered in the last day.
    pub ordered: (usize, Option<Time>),
    /// How many deliveries the tenant's replays have created within its retention.
    pub created: (u64, Option<Time>),
    /// A lower bound on how many events the tenant has stored. Its usage leaves out the events that
    /// no webhook took, so the size of its largest replay counts if that is higher.
    pub events: u64,
}

/// Reads how much a tenant has used replays.
pub async fn record(connection: &Connection, tenant: &tenants::Record) -> Result<Record, Error> {
    let day_ago = tenant.now.minus(DAY);
    let kept_from = tenant.cutoff().time();
    let row = connection
        .query_one(
            sql!("jobs/replays", "tenants_record"),
            &[&tenant.no, &day_ago, &kept_from],
        )
        .await?;
    Ok(Record {
        ordered: (row.try_get::<_, i64>(0)? as usize, row.try_get(1)?),
        created: (row.try_get::<_, i64>(2)? as u64, row.try_get(3)?),
        events: row.try_get::<_, i64>(4)? as u64,
    })
}

/// The seqs of the first and the last delivery that had a problem, among those that the replay has
/// yet to look at.
pub async fn span_of_problems(
    connection: &Connection,
    tenant: TenantNo,
    replay: &Replay,
) -> Result<Option<(Seq, Seq)>, Error> {
    let Replay {
        webhook,
        after,
        end,
        ..
    } = replay;
    let row = connection
        .query_one(
            sql!("jobs/replays", "span_of_problems"),
            &[&tenant, webhook, after, end],
        )
        .await?;
    Ok(row.get::<_, Option<Seq>>(0).zip(row.get(1)))
}

/// The next candidates, in the order of publishing, and whether more may follow.
pub async fn candidates(
    connection: &Connection,
    tenant: TenantNo,
    replay: &Replay,
) -> Result<(Vec<Candidate>, bool), Error> {
    let Replay {
        webhook,
        after,
        end,
        ..
    } = replay;
    let events = JOB_STEP_EVENTS as i64;
    let deliveries = REPLAY_DELIVERIES_PER_EVENT;
    let rows = connection
        .query(
            sql!("jobs/replays", "candidates"),
            &[
                &tenant,
                webhook,
                after,
                end,
                &events,
                &deliveries,
                &(RESULT_BYTES as i64),
            ],
        )
        .await?;
    let has_ended = |row: &&Row| row.get::<_, Option<Ending>>("status").is_some();
    let finished = |row: &Row| {
        let delivery = Delivery {
            id: DeliveryId {
                seq: row.try_get(1)?,
                webhook: WebhookNo(*webhook),
            },
            event_type: row.try_get::<_, &str>("event_type")?.into(),
            history: row.try_get::<_, Json<_>>("history")?.0,
        };
        Ok(Finished {
            delivery,
            ending: row.try_get("status")?,
        })
    };
    let candidate = |rows: &[Row]| {
        let bytes = rows
            .first()
            .filter(has_ended)
            .and_then(|latest| latest.get::<_, Option<i32>>("bytes"));
        let deliveries = rows
            .iter()
            .filter(has_ended)
            .map(finished)
            .collect::<Result<_, Error>>()?;
        Ok(Candidate {
            seq: rows[0].try_get(0)?,
            bytes: bytes.map(|bytes| bytes as usize),
            deliveries,
        })
    };
    let found: Vec<_> = rows
        .chunk_by(|a, b| a.get::<_, Seq>(0) == b.get::<_, Seq>(0))
        .map(candidate)
        .collect::<Result<_, Error>>()?;
    let bytes: usize = rows
        .iter()
        .filter_map(|row| row.get::<_, Option<&str>>("history"))
        .map(str::len)
        .sum();
    let is_full = found.len() == JOB_STEP_EVENTS || bytes >= RESULT_BYTES;
    Ok((found, is_full))
}

/// The statement that adds a turn's finished deliveries to the counts of the replays that created
/// them.
pub(crate) fn tally<'a>(finished: &[(TenantNo, &'a Finished)]) -> SetWise<'a> {
    let copy = |&(tenant, row): &(TenantNo, &'a Finished)| {
        Some((
            tenant,
            row.delivery.history.replay.as_deref()?,
            row.ending == Ending::Succeeded,
        ))
    };
    let copies: Vec<_> = finished.iter().filter_map(copy).collect();
    set_wise!(sql!("jobs/replays", "tally"), copies, |(
        tenant,
        replay,
        arrived,
    )| [
        tenant, replay, arrived
    ])
}
