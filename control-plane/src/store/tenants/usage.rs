//! What tenants have used, by the day. A tenant's latest day is in its state, and the earlier ones in a table.

use std::ops::RangeInclusive;

use tokio_postgres::Row;

use crate::domain::{DailyUsage, Day, TenantId, Usage};
use crate::limits;
use crate::rules::Changes;
use crate::store::database::set_wise::{SetWise, set_wise};
use crate::store::sql::{Param, sql};
use crate::store::{Connection, Error, planning};

/// One tenant's day.
pub struct Record {
    pub tenant: TenantId,
    pub tenant_name: Option<String>,
    pub daily: DailyUsage,
}

/// The days that follow `after`, by tenant and then by day. It needs a transaction.
pub async fn list(
    connection: &Connection,
    tenant: Option<&TenantId>,
    days: RangeInclusive<Day>,
    after: (&str, Day),
    limit: i64,
) -> Result<Vec<Record>, Error> {
    let kept = limits::USAGE_KEPT_MS as i64;
    let params: &[&dyn Param] = &[&tenant, &after.0, &after.1, days.start(), days.end(), &kept, &limit];
    let shards = if tenant.is_some() { vec![connection.clone()] } else { connection.in_all_shards().await? };
    let mut records = vec![];
    for shard in &shards {
        for row in planning::afresh(shard, shard.query(sql!("tenants/usage", "list"), params)).await? {
            records.push(Record { tenant: row.try_get(0)?, tenant_name: row.try_get(1)?, daily: daily(&row, 2)? });
        }
    }
    records.sort_by(|a, b| a.tenant.cmp(&b.tenant));
    records.truncate(limit as usize);
    Ok(records)
}

/// The statement that stores the days which a turn has closed.
pub(in crate::store) fn close_days(changes: &[Changes]) -> SetWise<'static> {
    let closed = Vec::from_iter(changes.iter().filter_map(|tenant| Some((tenant.no, tenant.closed_day?))));
    set_wise!(sql!("tenants/usage", "close_days"), closed, |(tenant, DailyUsage { day, usage })| [
        tenant,
        day,
        usage.events as i64,
        usage.deliveries as i64,
        usage.attempts as i64,
        usage.failed as i64
    ])
}

/// Reads `day, events, deliveries, attempts, failed`, from column `first` on.
pub(in crate::store) fn daily(row: &Row, first: usize) -> Result<DailyUsage, Error> {
    let count = |offset| row.try_get::<_, i64>(first + offset).map(|count| count as u64);
    let usage = Usage { events: count(1)?, deliveries: count(2)?, attempts: count(3)?, failed: count(4)? };
    Ok(DailyUsage { day: row.try_get(first)?, usage })
}
