//! The dispatchers of all replicas: who is connected, and who is suspect.

use std::time::Duration;

use malote_rules::decisions::fleet::{Evidence, Records, Roster};
use malote_rules::domain::{Amount, DispatcherTag, Time};

use crate::database::Query;
use crate::sql::sql;
use crate::values::{Json, Row};
use crate::{Database, Error};

/// How long after its last heartbeat a dispatcher still counts as connected.
const DISPATCHER_ABSENCE: Duration = Duration::from_secs(6);

const ABSENCE_MS: i64 = DISPATCHER_ABSENCE.as_millis() as i64;

/// The statements whose results [`connected`] reads.
pub(crate) const CONNECTED: [Query<'static>; 2] = [
    (sql!("fleet/dispatchers", "connected"), &[&ABSENCE_MS]),
    (sql!("fleet/dispatchers", "records"), &[]),
];

/// A connected dispatcher.
#[derive(Clone)]
pub struct Dispatcher {
    pub id: String,
    pub version: String,
    pub capacity: Amount,
    pub in_flight: u32,
    pub last_seen_at: Time,
    /// Whether the dispatcher is suspect, and so gets only probes.
    pub suspect: bool,
}

/// Notes that a dispatcher is connected now.
pub async fn see(database: &Database, dispatcher: &Dispatcher) -> Result<(), Error> {
    let Dispatcher {
        id,
        version,
        capacity,
        in_flight,
        ..
    } = dispatcher;
    let slots = capacity.slots as i32;
    let bytes = capacity.bytes as i64;
    let in_flight = *in_flight as i32;
    let connection = database.connect().await?;
    connection
        .query(
            sql!("fleet/dispatchers", "see"),
            &[id, version, &slots, &bytes, &in_flight],
        )
        .await
        .map(drop)
}

/// Notes that a dispatcher has left.
pub async fn forget(database: &Database, id: &str) -> Result<(), Error> {
    database
        .connect()
        .await?
        .query(sql!("fleet/dispatchers", "forget"), &[&id])
        .await
        .map(drop)
}

/// Adds evidence to the dispatchers' records, and updates which dispatchers are suspect. Returns
/// the roster. If another replica has the records locked, it also returns the evidence, for the
/// next heartbeat.
pub async fn heartbeat(
    database: &Database,
    evidence: Vec<Evidence>,
) -> Result<(Roster, Vec<Evidence>), Error> {
    let connection = database.connect().await?;
    let results = connection.pipeline(&CONNECTED).await?;
    let (dispatchers, records) = connected(&results)?;
    let now = results[1][0].try_get(1)?;
    let tags: Vec<_> = dispatchers
        .iter()
        .map(|dispatcher| DispatcherTag::of(&dispatcher.id))
        .collect();
    if records.after(&evidence, &tags, now) == records {
        return Ok((records.roster(), vec![]));
    }
    let locked = connection
        .begin_with(&[(sql!("fleet/dispatchers", "lock_records"), &[])])
        .await?;
    let Some(row) = locked[0].first() else {
        return Ok((records.after(&[], &tags, now).roster(), evidence));
    };
    let records = row
        .try_get::<_, Json<Records>>(0)?
        .0
        .after(&evidence, &tags, now);
    connection
        .commit_with(&[(
            sql!("fleet/dispatchers", "write_records"),
            &[&Json(&records)],
        )])
        .await?;
    Ok((records.roster(), vec![]))
}

/// Reads the results of [`CONNECTED`].
pub(crate) fn connected(results: &[Vec<Row>]) -> Result<(Vec<Dispatcher>, Records), Error> {
    let Json::<Records>(records) = results[1][0].try_get(0)?;
    let dispatcher = |row: &Row| {
        Ok(Dispatcher {
            id: row.try_get(0)?,
            version: row.try_get(1)?,
            capacity: crate::turn::locks::amount(row, 2)?,
            in_flight: row.try_get::<_, i32>(4)? as u32,
            last_seen_at: row.try_get(5)?,
            suspect: records.is_suspect(DispatcherTag::of(row.try_get(0)?)),
        })
    };
    Ok((
        results[0]
            .iter()
            .map(dispatcher)
            .collect::<Result<_, Error>>()?,
        records,
    ))
}
