//! All tenants' traffic by the minute, for the console's charts.

use malote_rules::domain::{DAY, Time};

use crate::sql::sql;
use crate::{Connection, Error};

/// For how long the fleet's activity is kept.
pub const ACTIVITY_KEPT_MS: u64 = DAY;

/// Counts of what turns have done.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Traffic {
    pub events: u64,
    pub attempts: u64,
    pub failed_attempts: u64,
}

impl Traffic {
    /// Adds other traffic to these counts.
    pub fn add(&mut self, more: Self) {
        self.events += more.events;
        self.attempts += more.attempts;
        self.failed_attempts += more.failed_attempts;
    }
}

/// The traffic of all replicas in one minute.
pub struct Minute {
    pub start: Time,
    pub traffic: Traffic,
    pub pending: u64,
}

/// Adds a replica's traffic to the present minute.
pub async fn add(connection: &Connection, traffic: Traffic, pending: u64) -> Result<(), Error> {
    let [events, attempts, failed, pending] = [
        traffic.events,
        traffic.attempts,
        traffic.failed_attempts,
        pending,
    ]
    .map(|count| count as i64);
    connection
        .query(
            sql!("fleet/activity", "add"),
            &[&events, &attempts, &failed, &pending],
        )
        .await
        .map(drop)
}

/// The minutes that are kept, oldest first.
pub async fn list(connection: &Connection) -> Result<Vec<Minute>, Error> {
    let rows = connection
        .query(
            sql!("fleet/activity", "list"),
            &[&(ACTIVITY_KEPT_MS as i64)],
        )
        .await?;
    let minute = |row: &crate::values::Row| {
        let count = |column| row.try_get::<_, i64>(column).map(|count| count as u64);
        let traffic = Traffic {
            events: count(1)?,
            attempts: count(2)?,
            failed_attempts: count(3)?,
        };
        Ok(Minute {
            start: row.try_get(0)?,
            traffic,
            pending: count(4)?,
        })
    };
    rows.iter().map(minute).collect()
}
