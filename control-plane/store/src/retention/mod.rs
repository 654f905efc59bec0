//! For how long rows are kept, and deleting old ones where no partition can be dropped for them.
//!
//! A function that takes a `policy` is about that policy's tenants, or with `None` about all of a shard's.

pub mod counts;
pub mod partitions;

use std::ops::Range;

use malote_rules::domain::{
    DAY, Day, HOUR, Retention, Seq, ShardNo, TenantId, Time, USAGE_KEPT_MS,
};

use super::database::Query;
use super::sql::{Statement, sql};
use super::{Connection, Database, Error, planning};
use crate::batch_sizes::DELETE_BATCH;
use crate::fleet::activity::ACTIVITY_KEPT_MS;
use crate::idempotency::IDEMPOTENCY_KEY_KEPT_MS;
use crate::values::{Param, Row};

/// For how long the directory keeps a deleted tenant's id, which is far longer.
const ROUTE_KEPT_MS: u64 = DAY;
/// For how long the revocation of links is kept, which is longer than any link lasts.
const LINK_REVOCATION_KEPT_MS: u64 = 30 * DAY;
/// For how long notifications and finished jobs are kept, unless the retention is longer. They hold no event's data.
const RECORDS_KEPT_MS: u64 = 30 * DAY;
/// For how long the row of a dispatcher that fell silent is kept.
const DISPATCHER_KEPT_MS: u64 = HOUR;

/// A retention, as a shard has it at a moment.
pub struct Current {
    pub now: Time,
    pub retention: Retention,
    /// For a policy: the time as of which all that had outlived it is gone from the shard.
    pub erased_at: Option<Time>,
}

/// The retention that is in force.
pub async fn current(connection: &Connection, policy: Option<&str>) -> Result<Current, Error> {
    let row = connection
        .query_one(sql!("retention", "current"), &[&policy])
        .await?;
    Ok(Current {
        now: row.try_get(0)?,
        retention: row.try_get(1)?,
        erased_at: row.try_get(2)?,
    })
}

/// The installation's retention, and that of each policy which has its own.
pub async fn all(connection: &Connection) -> Result<Vec<(Option<String>, Retention)>, Error> {
    let rows = connection.query(sql!("retention", "all"), &[]).await?;
    rows.iter()
        .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
        .collect()
}

/// By how much the oldest data of any shard that is up has outstayed its retention and the grace.
pub async fn late_ms(database: &Database) -> Result<u64, Error> {
    let mut late_ms = 0;
    for (_, results) in database
        .fan_out(&[
            partitions::LIST[0],
            partitions::LIST[1],
            (sql!("retention", "all"), &[]),
        ])
        .await?
    {
        let listing = partitions::listed(&results)?;
        let oldest = partitions::oldest(&listing.partitions)
            .map(|oldest| listing.retention.end_of(oldest.kept_from));
        for row in &results[2] {
            let erased_at = row
                .try_get::<_, Option<Time>>(2)?
                .or(oldest)
                .unwrap_or(listing.now);
            late_ms = late_ms.max(
                listing
                    .now
                    .since(erased_at)
                    .saturating_sub(row.try_get::<_, Retention>(1)?.grace_ms()),
            );
        }
    }
    Ok(late_ms)
}

/// A seq that no delivery in the queue is below, unless the queue is empty.
pub async fn floor(connection: &Connection, policy: Option<&str>) -> Result<Option<Seq>, Error> {
    Ok(connection
        .query_one(sql!("retention", "floor"), &[&policy])
        .await?
        .get(0))
}

/// The tenants that may have deliveries below this seq in the queue.
pub async fn tenants_below(
    connection: &Connection,
    seq: Seq,
    policy: Option<&str>,
) -> Result<Vec<TenantId>, Error> {
    let rows = connection
        .query(sql!("retention", "tenants_below"), &[&seq, &policy])
        .await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// One pass through the log and then the events, which deletes a range of seqs in batches.
pub struct Trim {
    policy: Option<String>,
    seqs: Range<Seq>,
    /// Up to where the range is certainly empty afterwards. The rest is still needed by the queue.
    clears: Seq,
    statements: &'static [Statement],
    /// The tenant, webhook and seq that were deleted last.
    place: (i32, i32, Seq),
}

impl Trim {
    /// A pass that has yet to begin, given the queue's present floor.
    pub fn new(seqs: Range<Seq>, floor: Option<Seq>, policy: Option<&str>) -> Self {
        Self {
            policy: policy.map(String::from),
            clears: floor.map_or(seqs.end, |floor| floor.min(seqs.end)),
            seqs,
            statements: &[
                sql!("retention", "trim_log"),
                sql!("retention", "trim_events"),
            ],
            place: Default::default(),
        }
    }

    /// Deletes one batch, and returns the pass unless it is over. It ends early if the retention has become longer.
    pub async fn step(mut self, database: &Database) -> Result<Option<Self>, Error> {
        let connection = database.begin().await?;
        let Current { now, retention, .. } = current(&connection, self.policy.as_deref()).await?;
        if retention.cutoff(now) < self.seqs.end {
            return Ok(None);
        }
        while let [statement, later @ ..] = self.statements {
            let (Range { start, end }, (tenant, webhook, seq)) = (&self.seqs, &self.place);
            let params: &[&dyn Param] = &[
                start,
                end,
                tenant,
                webhook,
                seq,
                &DELETE_BATCH,
                &self.policy,
            ];
            if let Some(last) =
                planning::with_custom_plans(&connection, connection.query_opt(*statement, params))
                    .await?
            {
                connection.commit().await?;
                return Ok(Some(Self {
                    place: (last.get(0), last.get(1), last.get(2)),
                    ..self
                }));
            }
            (self.statements, self.place) = (later, Default::default());
        }
        let Some(policy) = &self.policy else {
            return connection
                .commit_with(&[(sql!("retention", "trimmed"), &[&self.clears])])
                .await
                .map(|_| None);
        };
        let more = planning::with_custom_plans(
            &connection,
            forget_unreferenced(&connection, self.clears.time(), Some(policy)),
        )
        .await?;
        let erased_at = retention.end_of(self.clears);
        connection
            .commit_with(&[(
                sql!("retention", "policy_trimmed"),
                &[policy, &erased_at, &retention],
            )])
            .await?;
        Ok(more.then_some(self))
    }
}

/// Deletes a batch of each thing that only deliveries refer to, now that none from before `log_begins` is left: the data
/// of copies, former URLs and templates, and deleted webhooks. It says whether there may be more.
async fn forget_unreferenced(
    connection: &Connection,
    log_begins: Time,
    policy: Option<&str>,
) -> Result<bool, Error> {
    let by_time: &[&dyn Param] = &[&log_begins, &DELETE_BATCH, &policy];
    let statements: [Query<'_>; 5] = [
        (
            sql!("retention", "mark_shared_data"),
            &[&Seq::first_at(log_begins), &DELETE_BATCH, &policy],
        ),
        (
            sql!("retention", "forget_shared_data"),
            &[&Seq::first_at(log_begins)],
        ),
        (sql!("retention", "forget_urls"), by_time),
        (sql!("retention", "forget_templates"), by_time),
        (sql!("retention", "forget_webhooks"), by_time),
    ];
    Ok(any_is_full(&connection.pipeline(&statements).await?))
}

fn any_is_full(batches: &[Vec<Row>]) -> bool {
    batches.iter().any(|rows| rows.len() as i64 == DELETE_BATCH)
}

/// Deletes a batch of each kind of small record that has had its time, and says whether there may be more.
/// No delivery from before `log_begins` is left. What all shards share goes with the first.
pub async fn forget(connection: &Connection, now: Time, log_begins: Time) -> Result<bool, Error> {
    let (records_begin, batch) = (now.minus(RECORDS_KEPT_MS).min(log_begins), DELETE_BATCH);
    let (first_seq, first_day) = (
        Seq::first_at(records_begin),
        Day::of(now.minus(USAGE_KEPT_MS)),
    );
    let own: &[Query<'_>] = &[
        (
            sql!("retention", "forget_notifications"),
            &[&first_seq, &batch],
        ),
        (sql!("retention", "forget_jobs"), &[&records_begin, &batch]),
        (
            sql!("retention", "forget_recalls"),
            &[&records_begin, &batch],
        ),
        (sql!("retention", "forget_usage"), &[&first_day, &batch]),
    ];
    let shared: &[Query<'_>] = &[
        (
            sql!("retention", "forget_dispatchers"),
            &[&now.minus(DISPATCHER_KEPT_MS), &batch],
        ),
        (
            sql!("retention", "forget_routes"),
            &[&now.minus(ROUTE_KEPT_MS), &batch],
        ),
        (sql!("retention", "forget_audit"), &[&now, &batch]),
        (
            sql!("retention", "forget_deleted_usage"),
            &[&first_day, &batch],
        ),
        (
            sql!("retention", "forget_deleted_tenants"),
            &[&now, &batch, &(USAGE_KEPT_MS as i64)],
        ),
        (
            sql!("retention", "forget_idempotency_keys"),
            &[&now.minus(IDEMPOTENCY_KEY_KEPT_MS), &batch],
        ),
        (
            sql!("retention", "forget_link_revocations"),
            &[&now.minus(LINK_REVOCATION_KEPT_MS), &batch],
        ),
        (
            sql!("retention", "forget_replicas"),
            &[&now.minus(DISPATCHER_KEPT_MS), &batch],
        ),
        (
            sql!("retention", "forget_activity"),
            &[&now.minus(ACTIVITY_KEPT_MS), &batch],
        ),
    ];
    let deleted = connection
        .pipeline(
            &[
                own,
                if connection.shard() == ShardNo::FIRST {
                    shared
                } else {
                    &[]
                },
            ]
            .concat(),
        )
        .await?;
    Ok(forget_unreferenced(connection, log_begins, None).await? || any_is_full(&deleted))
}
