//! Counting how much a shorter retention would erase. These functions need a transaction.

use std::fmt;
use std::ops::Range;

use malote_rules::domain::{Seq, TenantNo, Time};

use crate::sql::{Statement, sql};
use crate::values::Param;
use crate::{Connection, Error, planning};

/// The most rows that one statement counts.
const ERASED_ROWS_COUNTED: i64 = 100_000;

/// A number of things. Counting stops at a limit, so that it is quick however many there are.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Count {
    pub found: i64,
    pub may_be_more: bool,
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.may_be_more { "at least " } else { "" },
            self.found
        )
    }
}

/// Whose events to count.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    All,
    Policy(&'a str),
    /// One tenant of the connection's shard.
    Tenant(TenantNo),
}

/// The stored events in a range of seqs. An event and its copies count as one.
pub async fn events(
    connection: &Connection,
    owner: Owner<'_>,
    seqs: Range<Seq>,
) -> Result<Count, Error> {
    let (policy, tenant, shards) = match owner {
        Owner::All => (None, None, connection.in_all_shards().await?),
        Owner::Policy(name) => (Some(name), None, connection.in_all_shards().await?),
        Owner::Tenant(no) => (None, Some(no), vec![connection.clone()]),
    };
    let params: &[&dyn Param] = &[
        &seqs.start,
        &seqs.end,
        &policy,
        &tenant,
        &ERASED_ROWS_COUNTED,
    ];
    sum(&shards, sql!("retention", "count_events"), params).await
}

/// The pending deliveries below a seq, in all shards.
pub async fn pending(connection: &Connection, below: Seq) -> Result<Count, Error> {
    let shards = connection.in_all_shards().await?;
    sum(
        &shards,
        sql!("retention", "count_pending"),
        &[&below, &ERASED_ROWS_COUNTED],
    )
    .await
}

/// The audit's entries from before a time.
pub async fn audit(connection: &Connection, before: Time) -> Result<Count, Error> {
    sum(
        std::slice::from_ref(connection),
        sql!("retention", "count_audit"),
        &[&before, &ERASED_ROWS_COUNTED],
    )
    .await
}

/// Adds up a count over shards. The statement's first column is how many rows it looked at, and its
/// last column how many things those rows stand for.
async fn sum(shards: &[Connection], sql: Statement, params: &[&dyn Param]) -> Result<Count, Error> {
    let mut count = Count::default();
    for shard in shards {
        let row = planning::with_custom_plans(shard, shard.query_one(sql, params)).await?;
        count.found += row.try_get::<_, i64>(row.width() - 1)?;
        if row.try_get::<_, i64>(0)? == ERASED_ROWS_COUNTED {
            return Ok(Count {
                may_be_more: true,
                ..count
            });
        }
    }
    Ok(count)
}
