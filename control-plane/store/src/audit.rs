//! The record of who changed what.

use malote_rules::domain::{TenantId, TenantNo, Time};

use super::sql::sql;
use super::{Connection, Error, planning};
use crate::batch_sizes::RESULT_BYTES;
use crate::values::{Param, Row};

/// Whose audit entries to list.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Platform,
    Tenant(TenantNo),
    /// The deleted tenants that once had this id.
    DeletedTenant(&'a TenantId),
}

/// The description of one change.
pub struct Entry {
    pub action: String,
    pub actor: Option<String>,
    pub credential: String,
    pub object_id: Option<String>,
    /// The webhook that the object belongs to, such as the one that a key is confined to.
    pub webhook_id: Option<String>,
    /// A JSON object.
    pub changes: String,
}

/// A stored entry.
pub struct Record {
    /// The entry's position in the audit: when it was written, and a number that breaks ties.
    pub place: (Time, i64),
    pub tenant_id: Option<String>,
    pub entry: Entry,
}

/// Which entries to list. The platform's audit includes every tenant's entries.
pub struct Selection<'a> {
    pub owner: Owner<'a>,
    /// A pattern for `like`.
    pub action: Option<String>,
    pub object_id: Option<&'a str>,
    /// Only the entries about this webhook, or about a key that is confined to it.
    pub webhook_id: Option<&'a str>,
    pub actor: Option<&'a str>,
    /// A tenant to leave out.
    pub hidden: Option<&'a str>,
    pub since: Time,
    pub before: (Time, i64),
}

/// Adds an entry to a tenant's audit, or to the platform's alone.
pub async fn insert(
    connection: &Connection,
    tenant: Option<TenantNo>,
    entry: &Entry,
) -> Result<(), Error> {
    let Entry {
        action,
        actor,
        credential,
        object_id,
        webhook_id,
        changes,
    } = entry;
    let params: &[&dyn Param] = &[
        &tenant, action, actor, credential, object_id, changes, webhook_id,
    ];
    connection
        .query(sql!("audit", "insert"), params)
        .await
        .map(drop)
}

/// Adds an entry to a tenant's audit, unless it has one from the last `ms` milliseconds with the
/// same action, actor, credential and object.
pub async fn insert_unless_recent(
    connection: &Connection,
    tenant: TenantNo,
    entry: &Entry,
    ms: u64,
) -> Result<(), Error> {
    let Entry {
        action,
        actor,
        credential,
        object_id,
        changes,
        ..
    } = entry;
    let params: &[&dyn Param] = &[
        &tenant,
        action,
        actor,
        credential,
        object_id,
        changes,
        &(ms as i64),
    ];
    connection
        .query(sql!("audit", "insert_unless_recent"), params)
        .await
        .map(drop)
}

/// The newest of the selected entries, and whether their size has cut the list short. It needs a
/// transaction.
pub async fn list(
    connection: &Connection,
    which: &Selection<'_>,
    limit: i64,
) -> Result<(Vec<Record>, bool), Error> {
    let Selection {
        owner,
        action,
        object_id,
        webhook_id,
        actor,
        hidden,
        since,
        before: (at, no),
    } = which;
    let (tenant, deleted) = match *owner {
        Owner::Platform => (None, None),
        Owner::Tenant(no) => (Some(no), None),
        Owner::DeletedTenant(id) => (None, Some(id)),
    };
    let most = RESULT_BYTES as i64;
    let params: &[&dyn Param] = &[
        &tenant, &deleted, action, object_id, actor, since, at, no, &limit, &most, webhook_id,
        hidden,
    ];
    let rows =
        planning::with_custom_plans(connection, connection.query(sql!("audit", "list"), params))
            .await?;
    let is_short = rows
        .last()
        .is_some_and(|last| last.get::<_, i64>("bytes_so_far") >= most);
    Ok((rows.iter().map(record).collect::<Result<_, _>>()?, is_short))
}

fn record(row: &Row) -> Result<Record, Error> {
    let entry = Entry {
        action: row.try_get("action")?,
        actor: row.try_get("actor")?,
        credential: row.try_get("credential")?,
        object_id: row.try_get("object_id")?,
        webhook_id: row.try_get("webhook_id")?,
        changes: row.try_get("changes")?,
    };
    Ok(Record {
        place: (row.try_get("at")?, row.try_get("no")?),
        tenant_id: row.try_get("tenant_id")?,
        entry,
    })
}
