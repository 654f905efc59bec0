//! The partitions of the events and the log: one pair for each shard and period, made ahead of time
//! and dropped whole.

use std::ops::Range;
use std::time::Duration;

use malote_rules::domain::{Retention, SECOND, Seq, Time};

use super::floor::floor;
use crate::sql::{Query, sql};
use crate::values::Row;
use crate::{Connection, Database, Error};

/// How long dropping a partition waits for its table, and so how long it can hold up turns.
const TABLE_LOCK_TIMEOUT: Duration = Duration::from_millis(250);

const TABLES: [&str; 2] = ["log", "events"];

/// One period's pair of tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub seqs: Range<Seq>,
    /// The partition's rows below this seq have been deleted.
    pub kept_from: Seq,
}

impl Partition {
    fn name(&self, table: &str) -> String {
        format!("shard.{table}_{}", self.seqs.start.time().0)
    }

    /// Whether the partition was made for a longer retention, so that dropping it whole would come
    /// too late for its first rows.
    pub fn is_too_wide(&self, retention: Retention) -> bool {
        self.seqs.end.time().since(self.seqs.start.time()) > retention.partition_ms()
    }
}

/// A shard's partitions, oldest first, with the database's time and the installation's retention.
pub struct Listing {
    pub now: Time,
    pub retention: Retention,
    pub partitions: Vec<Partition>,
}

/// The statements whose results [`listed`] reads.
pub(super) const LIST: [Query<'static>; 2] = [
    (sql!("retention/partitions", "moment"), &[]),
    (sql!("retention/partitions", "list"), &[]),
];

/// Lists the partitions of the connection's shard.
pub async fn list(connection: &Connection) -> Result<Listing, Error> {
    listed(&connection.pipeline(&LIST).await?)
}

/// Reads the results of [`LIST`].
pub(super) fn listed(results: &[Vec<Row>]) -> Result<Listing, Error> {
    let moment = results[0].first().ok_or(Error::Replaced)?;
    let partitions = results[1].iter().map(|row| Partition {
        seqs: row.get(0)..row.get(1),
        kept_from: row.get(2),
    });
    Ok(Listing {
        now: moment.try_get(0)?,
        retention: moment.try_get(1)?,
        partitions: partitions.collect(),
    })
}

/// The oldest partition that may still have rows.
pub fn oldest(partitions: &[Partition]) -> Option<&Partition> {
    partitions
        .iter()
        .find(|partition| partition.kept_from < partition.seqs.end)
}

/// Makes the partitions that a turn may need and that are missing. It holds up no reader or writer.
pub async fn ensure(database: &Database) -> Result<(), Error> {
    if missing(&database.connect().await?).await?.is_empty() {
        return Ok(());
    }
    let connection = begin_change(database).await?;
    // New partitions get the same owner as their parent tables, so that any member of that role can
    // change and drop them.
    connection
        .query(sql!("retention/partitions", "act_as_owner"), &[])
        .await?;
    for seqs in missing(&connection).await? {
        add(
            &connection,
            Partition {
                kept_from: seqs.start,
                seqs,
            },
        )
        .await?;
    }
    connection.commit().await
}

/// Drops a partition with its rows.
pub async fn remove(database: &Database, partition: &Partition) -> Result<(), Error> {
    // A transaction for each table: holding one's lock while waiting for the other's could deadlock
    // with a turn.
    for table in TABLES {
        let connection = begin_change(database).await?;
        with_short_lock_timeout(
            &connection,
            &format!("drop table if exists {}", partition.name(table)),
        )
        .await?;
        if table == "events" {
            connection
                .query(
                    sql!("retention/partitions", "remove"),
                    &[&partition.seqs.start],
                )
                .await?;
        }
        connection.commit().await?;
    }
    Ok(())
}

/// Drops a partition so that narrower ones can take its place, if the partition has no events, or
/// if no tenant has reached the seq `needed_from`.
pub async fn remove_if_unused(
    database: &Database,
    partition: &Partition,
    needed_from: Seq,
) -> Result<(), Error> {
    let connection = begin_change(database).await?;
    let is_unused = async || {
        let Range { start, end } = &partition.seqs;
        let row = connection
            .query_one(
                sql!("retention/partitions", "is_unused"),
                &[start, end, &needed_from],
            )
            .await?;
        Ok::<bool, Error>(row.get(0))
    };
    if !list(&connection).await?.partitions.contains(partition) || !is_unused().await? {
        return Ok(());
    }
    with_short_lock_timeout(&connection, "lock table only shard.events, only shard.log").await?;
    if is_unused().await? {
        let tables = TABLES.map(|table| partition.name(table)).join(", ");
        connection
            .script(&format!("drop table if exists {tables}"))
            .await?;
        connection
            .query(
                sql!("retention/partitions", "remove"),
                &[&partition.seqs.start],
            )
            .await?;
    }
    connection.commit().await
}

/// The seq up to which partitions have to exist.
pub fn horizon(now: Time, retention: Retention) -> Seq {
    Seq::first_at(now.plus(retention.grace_ms() / 2))
}

/// Begins a transaction during which no other replica changes the partitions.
async fn begin_change(database: &Database) -> Result<Connection, Error> {
    let connection = database.connect().await?;
    connection
        .begin_with(&[(sql!("retention/partitions", "lock"), &[])])
        .await?;
    Ok(connection)
}

/// Runs a statement that locks a whole table. Turns queue up behind it while it waits, so it gives
/// up soon. The settings are sent one by one, since Citus passes a setting on to workers only if it
/// comes by itself.
async fn with_short_lock_timeout(connection: &Connection, statement: &str) -> Result<(), Error> {
    connection
        .script("set local citus.propagate_set_commands = local")
        .await?;
    connection
        .script(&format!(
            "set local lock_timeout = {}",
            TABLE_LOCK_TIMEOUT.as_millis()
        ))
        .await?;
    connection.script(statement).await
}

async fn add(connection: &Connection, partition: Partition) -> Result<(), Error> {
    let Range {
        start: Seq(first),
        end: Seq(end),
    } = partition.seqs;
    for table in TABLES {
        // `create table … partition of` would lock the parent against every turn; attaching does
        // not.
        let name = partition.name(table);
        connection
            .script(&format!(
                "create table {name} (like shard.{table} including all)"
            ))
            .await?;
        let attach = format!(
            "alter table shard.{table} attach partition {name} for values from ({first}) to ({end})"
        );
        connection.script(&attach).await?;
    }
    connection
        .query(sql!("retention/partitions", "add"), &[&first, &end])
        .await
        .map(drop)
}

/// The ranges that a turn may write to, and that have no partition.
async fn missing(connection: &Connection) -> Result<Vec<Range<Seq>>, Error> {
    let Listing {
        now,
        retention,
        partitions,
    } = list(connection).await?;
    let mut covered: Vec<_> = partitions
        .into_iter()
        .map(|partition| partition.seqs)
        .collect();
    let horizon = horizon(now, retention);
    let width = retention.partition_ms();

    // Seqs never go back. So after the clock has jumped back, a tenant's seqs are in a period that
    // is yet to come, which needs a partition too.
    let ahead = connection
        .query(
            sql!("retention/partitions", "seqs_ahead"),
            &[&horizon, &(width as i64)],
        )
        .await?;
    let ahead = ahead
        .iter()
        .map(|row| row.get(0)..Seq::first_at(row.get::<_, Seq>(1).time().plus(SECOND)));
    let mut missing = Vec::new();
    for wanted in [Seq::first_at(now)..horizon].into_iter().chain(ahead) {
        let gaps = gaps(&covered, wanted, width);
        covered.extend(gaps.iter().cloned());
        covered.sort_by_key(|seqs| seqs.start);
        missing.extend(gaps);
    }

    // On a full disk, a partition is dropped before its pending deliveries have ended. They still
    // need a partition of the log to end in.
    let floor = floor(connection, None)
        .await?
        .map(|floor| Seq::first_at(floor.time()));
    missing.extend(
        floor
            .map(|floor| floor..covered[0].start)
            .filter(|seqs| !seqs.is_empty()),
    );
    Ok(missing)
}

/// The ranges that close every gap in `wanted`. Each begins and ends on a multiple of the width, or
/// at a neighbouring partition.
fn gaps(covered: &[Range<Seq>], wanted: Range<Seq>, width: u64) -> Vec<Range<Seq>> {
    let round_down = |time: Time| time.minus(time.0.unsigned_abs() % width);
    let mut ranges = Vec::new();
    let mut at = wanted.start;
    while at < wanted.end {
        let (before, after) = covered.split_at(covered.partition_point(|seqs| seqs.end <= at));
        at = match after.first() {
            Some(covering) if covering.start <= at => covering.end,
            next => {
                let period = round_down(at.time());
                let start = Seq::first_at(period);
                let end = Seq::first_at(period.plus(width));
                let start = before
                    .last()
                    .map_or(start, |previous| start.max(previous.end));
                let end = next.map_or(end, |next| end.min(next.start));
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
        let covered: Vec<_> = existing
            .iter()
            .map(|&(first, end)| seq(first)..seq(end))
            .collect();
        let ranges = gaps(
            &covered,
            seq(now)..horizon(Time(now * 1000), Retention { ms: 1500 * SECOND }),
            100_000,
        );
        ranges
            .iter()
            .map(|range| (range.start.time().0 / 1000, range.end.time().0 / 1000))
            .collect()
    }

    #[test]
    fn the_present_and_the_next_period_get_a_partition() {
        assert_eq!(missing_at(1050, &[]), [(1000, 1100), (1100, 1200)]);
        assert_eq!(missing_at(1050, &[(1000, 1100), (1100, 1200)]), []);
    }

    #[test]
    fn a_downtime_gets_no_partitions() {
        assert_eq!(
            missing_at(9050, &[(1000, 1100)]),
            [(9000, 9100), (9100, 9200)]
        );
    }

    #[test]
    fn new_partitions_fit_between_those_of_another_retention() {
        assert_eq!(
            missing_at(1050, &[(1010, 1020), (1070, 1130)]),
            [(1020, 1070), (1130, 1200)]
        );
    }
}
