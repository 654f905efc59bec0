//! The record of who changed what.

use std::time::Duration;

use tokio_postgres::Row;

use super::sql::{Param, sql};
use super::{Connection, Error, planning};
use crate::domain::{TenantId, TenantNo, Time};
use crate::limits;

/// Whose audit an entry is in.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Platform,
    Tenant(TenantNo),
    /// The platform's, about a tenant that is no more. Such an entry outlasts the tenant's purge.
    DeletedTenant(&'a TenantId),
}

impl<'a> Owner<'a> {
    fn columns(self) -> (Option<TenantNo>, Option<&'a TenantId>) {
        match self {
            Self::Platform => (None, None),
            Self::Tenant(no) => (Some(no), None),
            Self::DeletedTenant(id) => (None, Some(id)),
        }
    }
}

impl From<TenantNo> for Owner<'_> {
    fn from(tenant: TenantNo) -> Self {
        Self::Tenant(tenant)
    }
}

impl From<Option<TenantNo>> for Owner<'_> {
    fn from(tenant: Option<TenantNo>) -> Self {
        tenant.map_or(Self::Platform, Self::Tenant)
    }
}

/// What is said of a change.
pub struct Entry {
    pub action: String,
    pub actor: Option<String>,
    pub credential: String,
    pub object_id: Option<String>,
    /// A JSON object.
    pub changes: String,
}

/// A stored entry.
pub struct Record {
    /// When it was written, and its number among those of that moment.
    pub place: (Time, i64),
    pub tenant_id: Option<String>,
    pub entry: Entry,
}

/// Which entries to list. The platform's audit has every tenant's too.
pub struct Selection<'a> {
    pub owner: Owner<'a>,
    /// A pattern for `like`.
    pub action: Option<String>,
    pub object_id: Option<&'a str>,
    pub actor: Option<&'a str>,
    pub since: Time,
    pub before: (Time, i64),
    pub retention: Duration,
}

/// Adds an entry.
pub async fn insert(connection: &Connection, owner: Owner<'_>, entry: &Entry) -> Result<(), Error> {
    let (Entry { action, actor, credential, object_id, changes }, (tenant, deleted)) = (entry, owner.columns());
    let params: &[&dyn Param] = &[&tenant, &deleted, action, actor, credential, object_id, changes];
    connection.query(sql!("audit", "insert"), params).await.map(drop)
}

/// The newest of the selected entries, and whether their size has cut the list short. It needs a transaction.
pub async fn list(connection: &Connection, which: &Selection<'_>, limit: i64) -> Result<(Vec<Record>, bool), Error> {
    let Selection { owner, action, object_id, actor, since, before: (at, no), retention } = which;
    let ((tenant, deleted), kept, most) = (owner.columns(), retention.as_millis() as i64, limits::RESULT_BYTES as i64);
    let params: &[&dyn Param] = &[&tenant, &deleted, action, object_id, actor, since, at, no, &kept, &limit, &most];
    let rows = planning::afresh(connection, connection.query(sql!("audit", "list"), params)).await?;
    let is_short = rows.last().is_some_and(|last| last.get::<_, i64>("bytes_so_far") >= most);
    Ok((rows.iter().map(record).collect::<Result<_, _>>()?, is_short))
}

fn record(row: &Row) -> Result<Record, Error> {
    let entry = Entry {
        action: row.try_get("action")?,
        actor: row.try_get("actor")?,
        credential: row.try_get("credential")?,
        object_id: row.try_get("object_id")?,
        changes: row.try_get("changes")?,
    };
    Ok(Record { place: (row.try_get("at")?, row.try_get("no")?), tenant_id: row.try_get("tenant_id")?, entry })
}
