//! API keys, of which only the hashes are stored.

use tokio_postgres::Row;

use super::sql::sql;
use super::{Connection, Error};
use crate::domain::{TenantId, Time};

/// What is said of a key when it is made.
pub struct Config {
    pub id: String,
    /// `None` for a service key.
    pub tenant: Option<TenantId>,
    pub name: Option<String>,
    pub scopes: Vec<String>,
}

/// A stored key.
pub struct Record {
    pub no: i32,
    pub config: Config,
    pub created_at: Time,
}

/// Which keys a caller may see.
pub struct Selection<'a> {
    pub service_keys: bool,
    /// Only this tenant's.
    pub tenant: Option<&'a TenantId>,
}

/// Adds a key, unless it is for a tenant that does not exist.
pub async fn insert(connection: &Connection, config: Config, hash: &[u8]) -> Result<Option<Record>, Error> {
    let Config { id, tenant, name, scopes } = &config;
    let row = connection.query_opt(sql!("keys", "insert"), &[id, tenant, name, scopes, &hash]).await?;
    row.map(|row| Ok(Record { no: row.try_get("no")?, config, created_at: row.try_get("created_at")? })).transpose()
}

/// The key with this hash.
pub async fn find(connection: &Connection, hash: &[u8]) -> Result<Option<Record>, Error> {
    connection.query_opt(sql!("keys", "find"), &[&hash]).await?.as_ref().map(record).transpose()
}

/// The newest of the selected keys with a number below `before`.
pub async fn list(
    connection: &Connection,
    which: Selection<'_>,
    before: i32,
    limit: i64,
) -> Result<Vec<Record>, Error> {
    let rows = match which.tenant {
        Some(tenant) => connection.query(sql!("keys", "list_of_tenant"), &[tenant, &before, &limit]).await,
        None => connection.query(sql!("keys", "list"), &[&which.service_keys, &before, &limit]).await,
    };
    rows?.iter().map(record).collect()
}

/// Deletes a key, a service key only if `service_keys`, and returns whether there was one.
pub async fn delete(connection: &Connection, id: &str, service_keys: bool) -> Result<bool, Error> {
    Ok(connection.query_opt(sql!("keys", "delete"), &[&id, &service_keys]).await?.is_some())
}

fn record(row: &Row) -> Result<Record, Error> {
    let config = Config {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
        name: row.try_get("name")?,
        scopes: row.try_get("scopes")?,
    };
    Ok(Record { no: row.try_get("no")?, config, created_at: row.try_get("created_at")? })
}
