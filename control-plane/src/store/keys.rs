//! API keys, of which only the hashes are stored.

use tokio_postgres::Row;

use super::sql::{Param, sql};
use super::{Connection, Error};
use crate::domain::{TenantId, TenantNo, Time, WebhookNo};

/// What is said of a key when it is made.
pub struct Config {
    pub id: String,
    /// `None` for a service key.
    pub tenant: Option<TenantId>,
    pub name: Option<String>,
    pub scopes: Vec<String>,
    /// The id of the webhook that it is confined to.
    pub webhook_id: Option<String>,
}

/// A stored key.
pub struct Record {
    pub no: i32,
    pub config: Config,
    pub created_at: Time,
}

/// Which keys a caller may see.
pub struct Selection<'a> {
    /// The platform's own too: the service keys, and those of `_operator`.
    pub platforms: bool,
    /// Only this tenant's.
    pub tenant: Option<&'a TenantId>,
    /// Only those that are confined to this webhook of its.
    pub webhook: Option<WebhookNo>,
}

/// Adds a key, unless it is for a tenant that does not exist. Returns it with its tenant's number.
pub async fn insert(
    connection: &Connection,
    config: Config,
    webhook: Option<WebhookNo>,
    hash: &[u8],
) -> Result<Option<(Record, Option<TenantNo>)>, Error> {
    let Config { id, tenant, name, scopes, webhook_id } = &config;
    let params: &[&dyn Param] = &[id, tenant, name, scopes, &hash, &webhook, webhook_id];
    let row = connection.query_opt(sql!("keys", "insert"), params).await?;
    let Some(row) = row else { return Ok(None) };
    Ok(Some((
        Record { no: row.try_get("no")?, config, created_at: row.try_get("created_at")? },
        row.try_get("tenant")?,
    )))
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
        Some(tenant) => {
            connection.query(sql!("keys", "list_of_tenant"), &[tenant, &before, &limit, &which.webhook]).await
        }
        None => connection.query(sql!("keys", "list"), &[&which.platforms, &before, &limit, &TenantId::OPERATOR]).await,
    };
    rows?.iter().map(record).collect()
}

/// Deletes a key, one of the platform's own only if `platforms`. If there was one, it returns its tenant's number.
pub async fn delete(connection: &Connection, id: &str, platforms: bool) -> Result<Option<Option<TenantNo>>, Error> {
    let row = connection.query_opt(sql!("keys", "delete"), &[&id, &platforms, &TenantId::OPERATOR]).await?;
    Ok(row.map(|row| row.try_get(0)).transpose()?)
}

/// Deletes the keys that are confined to a webhook, or the confined key with an id, and returns their ids.
pub async fn delete_confined(
    connection: &Connection,
    tenant: TenantNo,
    webhook: Option<WebhookNo>,
    id: Option<&str>,
) -> Result<Vec<String>, Error> {
    let rows = connection.query(sql!("keys", "delete_confined"), &[&tenant, &webhook, &id]).await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

fn record(row: &Row) -> Result<Record, Error> {
    let config = Config {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
        name: row.try_get("name")?,
        scopes: row.try_get("scopes")?,
        webhook_id: row.try_get("webhook_id")?,
    };
    Ok(Record { no: row.try_get("no")?, config, created_at: row.try_get("created_at")? })
}
