//! The partitions of the events and the log: one pair for each period, made ahead of time and dropped whole.

use std::ops::Range;
use std::time::Duration;

use super::sql::sql;
use super::{Connection, Database, Error};
use crate::domain::{Retention, Seq, Time};
use crate::limits;

const TABLES: [&str; 2] = ["log", "events"];

/// One period's pair of tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub seqs: Range<Seq>,
    /// Its rows below this have been deleted.
    pub kept_from: Seq,
}

impl Partition {
    fn name(&self, table: &str) -> String {
        format!("malote.{table}_{}", self.seqs.start.time().0)
    }

    /// Whether it was made for a longer retention, so that dropping it whole would come too late for its first rows.
    pub fn is_too_wide(&self, retention: Retention) -> bool {
        self.seqs.end.time().since(self.seqs.start.time()) > retention.partition_ms()
    }
}

/// The database's time, and the partitions, oldest first.
pub async fn list(connection: &Connection) -> Result<(Time, Vec<Partition>), Error> {
    let rows = connection.pipeline(&[(sql!("partitions", "now"), &[]), (sql!("partitions", "list"), &[])]).await?;
    let partitions = rows[1].iter().map(|row| Partition { seqs: row.get(0)..row.get(1), kept_from: row.get(2) });
    Ok((rows[0][0].get(0), partitions.collect()))
}

/// Makes the partitions that are missing from now until a little ahead. It holds up no reader or writer.
pub async fn ensure(database: &Database, retention: Duration) -> Result<(), Error> {
    let (now, partitions) = list(&database.connect().await?).await?;
    if missing(&partitions, now, retention.into()).is_empty() {
        return Ok(());
    }
    let connection = begin_change(database).await?;
    add_missing(&connection, retention.into()).await?;
    connection.commit().await
}

/// Drops a partition with its rows. No row of the queue may refer to it.
pub async fn remove(database: &Database, partition: &Partition) -> Result<(), Error> {
    // A transaction for each table: holding one's lock while waiting for the other's could deadlock with a turn.
    for table in TABLES {
        let connection = begin_change(database).await?;
        connection.script(&format!("{} drop table if exists {}", impatience(), partition.name(table))).await?;
        if table == "events" {
            connection.query(sql!("partitions", "remove"), &[&partition.seqs.start]).await?;
        }
        connection.commit().await?;
    }
    Ok(())
}

/// Puts partitions of the retention's width in the place of this one, unless it has rows.
pub async fn replace_if_unused(database: &Database, partition: &Partition, retention: Retention) -> Result<(), Error> {
    let connection = begin_change(database).await?;
    let is_unused = async || {
        let Range { start, end } = &partition.seqs;
        Ok::<bool, Error>(connection.query_one(sql!("partitions", "is_unused"), &[start, end]).await?.get(0))
    };
    if !list(&connection).await?.1.contains(partition) || !is_unused().await? {
        return Ok(());
    }
    connection.script(&format!("{} lock table only malote.events, only malote.log", impatience())).await?;
    if is_unused().await? {
        connection.script(&format!("drop table {}", TABLES.map(|table| partition.name(table)).join(", "))).await?;
        connection.query(sql!("partitions", "remove"), &[&partition.seqs.start]).await?;
        add_missing(&connection, retention).await?;
    }
    connection.commit().await
}

/// The seq up to which partitions have to exist.
pub fn horizon(now: Time, retention: Retention) -> Seq {
    Seq::first_at(now.plus(retention.grace_ms() / 2))
}

/// A transaction in which no other replica changes the partitions.
async fn begin_change(database: &Database) -> Result<Connection, Error> {
    let connection = database.connect().await?;
    connection.begin_with(&[(sql!("partitions", "lock"), &[])]).await?;
    Ok(connection)
}

/// Turns queue up behind a statement that waits to lock a whole table, so such a statement gives up soon.
fn impatience() -> String {
    format!("set local lock_timeout = {};", limits::TABLE_LOCK_TIMEOUT.as_millis())
}

async fn add_missing(connection: &Connection, retention: Retention) -> Result<(), Error> {
    let (now, partitions) = list(connection).await?;
    for seqs in missing(&partitions, now, retention) {
        let (Seq(first), Seq(end)) = (seqs.start, seqs.end);
        let partition = Partition { kept_from: seqs.start, seqs };
        for table in TABLES {
            // `create table … partition of` would lock the parent against every turn; attaching does not.
            let name = partition.name(table);
            let script = format!(
                "create table {name} (like malote.{table} including all); \
                 alter table malote.{table} attach partition {name} for values from ({first}) to ({end})"
            );
            connection.script(&script).await?;
        }
        connection.query(sql!("partitions", "add"), &[&first, &end]).await?;
    }
    Ok(())
}

/// The ranges that close every gap from now to the horizon. They end on multiples of the width, or at a neighbour.
fn missing(partitions: &[Partition], now: Time, retention: Retention) -> Vec<Range<Seq>> {
    let width = retention.partition_ms();
    let round_down = |time: Time| time.minus(time.0.unsigned_abs() % width);
    let mut ranges = Vec::new();
    let mut at = Seq::first_at(now);
    while at < horizon(now, retention) {
        let (before, after) = partitions.split_at(partitions.partition_point(|partition| partition.seqs.end <= at));
        at = match after.first() {
            Some(covering) if covering.seqs.start <= at => covering.seqs.end,
            next => {
                let period = round_down(at.time());
                let (start, end) = (Seq::first_at(period), Seq::first_at(period.plus(width)));
                let start = before.last().map_or(start, |previous| start.max(previous.seqs.end));
                let end = next.map_or(end, |next| end.min(next.seqs.start));
                ranges.push(start..end);
                end
            }
        };
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The missing periods, in seconds, under a retention whose partitions are 100 s wide.
    fn missing_at(now: i64, existing: &[(i64, i64)]) -> Vec<(i64, i64)> {
        let seq = |seconds: i64| Seq::first_at(Time(seconds * 1000));
        let partition = |&(first, end): &(i64, i64)| Partition { seqs: seq(first)..seq(end), kept_from: seq(first) };
        let partitions: Vec<_> = existing.iter().map(partition).collect();
        let ranges = missing(&partitions, Time(now * 1000), Duration::from_secs(1500).into());
        ranges.iter().map(|range| (range.start.time().0 / 1000, range.end.time().0 / 1000)).collect()
    }

    #[test]
    fn the_present_and_the_next_period_get_a_partition() {
        assert_eq!(missing_at(1050, &[]), [(1000, 1100), (1100, 1200)]);
        assert_eq!(missing_at(1050, &[(1000, 1100), (1100, 1200)]), []);
    }

    #[test]
    fn a_downtime_gets_no_partitions() {
        assert_eq!(missing_at(9050, &[(1000, 1100)]), [(9000, 9100), (9100, 9200)]);
    }

    #[test]
    fn new_partitions_fit_between_those_of_another_retention() {
        assert_eq!(missing_at(1050, &[(1010, 1020), (1070, 1130)]), [(1020, 1070), (1130, 1200)]);
    }
}
