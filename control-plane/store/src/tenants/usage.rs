//! What tenants have used, by the day. A tenant's latest day is in its state's row, and the earlier
//! days are in the table `usage`.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use malote_rules::decisions::Changes;
use malote_rules::domain::{DailyUsage, Day, ShardNo, TenantId, TenantNo, USAGE_KEPT_MS, Usage};

use crate::database::set_wise::{SetWise, set_wise};
use crate::sql::{Statement, sql};
use crate::values::{Param, Row};
use crate::{Connection, Error, planning};

/// The sum over one or more of a tenant's days.
pub struct Record {
    pub tenant: TenantId,
    pub no: TenantNo,
    pub tenant_name: Option<String>,
    pub tenant_deleted: bool,
    pub first_day: Day,
    /// The sum, with the last of its days.
    pub daily: DailyUsage,
}

/// Which of a tenant's days are added up.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    Day,
    Month,
    All,
}

/// Whose days to list.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    /// All tenants, deleted ones included, except the one with this id.
    AllBut(Option<&'a str>),
    Tenant(&'a TenantId),
    /// The deleted tenants that once had this id.
    Deleted(&'a TenantId),
}

/// Two statements that list usage: the first for the tenants that exist, and the second for those
/// that were deleted.
static LISTS: LazyLock<[Statement; 2]> = LazyLock::new(|| {
    let sources = [
        sql!("tenants/usage", "of_existing"),
        sql!("tenants/usage", "of_deleted"),
    ];
    sources.map(|source| Statement::composed(source, sql!("tenants/usage", "list")))
});

/// The sums after the cursor `after`, ordered by the tenant's id, its number and the day. It needs
/// a transaction.
pub async fn list(
    connection: &Connection,
    owner: Owner<'_>,
    days: RangeInclusive<Day>,
    grouping: Grouping,
    after: (&str, TenantNo, Day),
    limit: i64,
) -> Result<Vec<Record>, Error> {
    let (tenant, shards) = match owner {
        Owner::AllBut(_) => (None, connection.in_all_shards().await?),
        Owner::Tenant(id) => (Some(id), vec![connection.clone()]),
        Owner::Deleted(id) => (Some(id), vec![]),
    };
    let hidden = if let Owner::AllBut(hidden) = owner {
        hidden
    } else {
        None
    };
    let pattern = match grouping {
        Grouping::Day => "YYYY-MM-DD",
        Grouping::Month => "YYYY-MM",
        Grouping::All => "-",
    };
    let kept = USAGE_KEPT_MS as i64;
    let params: &[&dyn Param] = &[
        &tenant,
        &after.0,
        &after.1,
        &after.2,
        days.start(),
        days.end(),
        &kept,
        &limit,
        &hidden,
        &pattern,
    ];
    let deleted =
        (!matches!(owner, Owner::Tenant(_))).then(|| (connection.in_shard(ShardNo::FIRST), true));
    let mut records = vec![];
    for (source, tenant_deleted) in Vec::from_iter(
        shards
            .into_iter()
            .map(|shard| (shard, false))
            .chain(deleted),
    ) {
        let sql = LISTS[usize::from(tenant_deleted)];
        for row in planning::with_custom_plans(&source, source.query(sql, params)).await? {
            let tenant = row.try_get(0)?;
            let no = row.try_get(1)?;
            let tenant_name = row.try_get(2)?;
            records.push(Record {
                tenant,
                no,
                tenant_name,
                tenant_deleted,
                first_day: row.try_get("first_day")?,
                daily: daily(&row, 3)?,
            });
        }
    }
    records.sort_by(|a, b| (&a.tenant, a.no).cmp(&(&b.tenant, b.no)));
    records.truncate(limit as usize);
    Ok(records)
}

/// Whether a tenant with this id has been deleted, and its usage is still kept.
pub async fn was_deleted(connection: &Connection, id: &TenantId) -> Result<bool, Error> {
    Ok(connection
        .query_opt(sql!("tenants/usage", "was_deleted"), &[id])
        .await?
        .is_some())
}

/// Copies the usage of a tenant that is being deleted from its shard to the shared table
/// `deleted_usage`.
pub(super) async fn keep(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    let rows = connection
        .query(sql!("tenants/usage", "of_tenant"), &[&tenant])
        .await?;
    let days = rows
        .iter()
        .map(|row| Ok((tenant, daily(row, 0)?)))
        .collect::<Result<_, Error>>()?;
    connection
        .run_all(&[insert(sql!("tenants/usage", "keep"), days)])
        .await
        .map(drop)
}

/// The statement that stores the days which a turn has closed.
pub(crate) fn close_days(changes: &[Changes]) -> SetWise<'static> {
    let closed = changes
        .iter()
        .filter_map(|tenant| Some((tenant.no, tenant.closed_day?)));
    insert(sql!("tenants/usage", "close_days"), closed.collect())
}

fn insert(sql: Statement, days: Vec<(TenantNo, DailyUsage)>) -> SetWise<'static> {
    set_wise!(sql, days, |(tenant, DailyUsage { day, usage })| [
        tenant,
        day,
        usage.events as i64,
        usage.deliveries as i64,
        usage.attempts as i64,
        usage.failed as i64
    ])
}

/// Reads `day, events, deliveries, attempts, failed`, from column `first` on.
pub(crate) fn daily(row: &Row, first: usize) -> Result<DailyUsage, Error> {
    let count = |offset| {
        row.try_get::<_, i64>(first + offset)
            .map(|count| count as u64)
    };
    let usage = Usage {
        events: count(1)?,
        deliveries: count(2)?,
        attempts: count(3)?,
        failed: count(4)?,
    };
    Ok(DailyUsage {
        day: row.try_get(first)?,
        usage,
    })
}
