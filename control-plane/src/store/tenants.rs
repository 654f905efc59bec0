//! Tenants' rows, as the API reads and changes them.

use std::collections::HashMap;

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Connection, Error, policies};
use crate::domain::{Locale, PaceWindow, Policy, TenantId, TenantNo, Time};

/// What an admin can change of a tenant.
#[derive(Clone, PartialEq)]
pub struct Config {
    pub name: Option<String>,
    pub policy: String,
    pub webhooks_enabled: bool,
    pub max_endpoints: i32,
    pub locale: Locale,
}

/// A stored tenant.
pub struct Record {
    pub no: TenantNo,
    pub id: TenantId,
    pub config: Config,
    /// The policy that `config` names.
    pub policy: Policy,
    /// Without the deleted ones.
    pub webhook_count: usize,
    pub pace: Option<PaceWindow>,
    pub created_at: Time,
    pub updated_at: Time,
    /// The database's clock when this was read.
    pub now: Time,
}

/// The tenant with this id.
pub async fn get(connection: &Connection, id: &TenantId) -> Result<Option<Record>, Error> {
    connection.query_opt(sql!("tenants", "get"), &[id]).await?.as_ref().map(record).transpose()
}

/// The newest tenants with a number below `before`.
pub async fn list(connection: &Connection, before: i32, limit: i64) -> Result<Vec<Record>, Error> {
    connection.query(sql!("tenants", "list"), &[&before, &limit]).await?.iter().map(record).collect()
}

/// The tenants that sort after a name and a number. One without a name goes by its id.
pub async fn by_name(connection: &Connection, (name, no): (&str, i32), limit: i64) -> Result<Vec<Record>, Error> {
    connection.query(sql!("tenants", "by_name"), &[&name, &no, &limit]).await?.iter().map(record).collect()
}

/// The numbers of those of these tenants that exist.
pub async fn numbers(connection: &Connection, ids: &[TenantId]) -> Result<HashMap<TenantId, TenantNo>, Error> {
    let rows = connection.query(sql!("tenants", "numbers"), &[&Vec::from_iter(ids)]).await?;
    rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}

/// Adds a tenant, unless its id is taken. An unknown policy is a foreign key violation.
pub async fn insert(connection: &Connection, id: &TenantId, config: &Config) -> Result<Option<TenantNo>, Error> {
    write(connection, sql!("tenants", "insert"), id, config).await
}

/// Changes a tenant. An unknown policy is a foreign key violation.
pub async fn update(connection: &Connection, id: &TenantId, config: &Config) -> Result<(), Error> {
    write(connection, sql!("tenants", "update"), id, config).await.map(drop)
}

/// Deletes a tenant's row, and with it its keys, webhooks and notifications.
pub async fn delete(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    connection.query(sql!("tenants", "delete"), &[&tenant]).await.map(drop)
}

async fn write(
    connection: &Connection,
    sql: &'static str,
    id: &TenantId,
    config: &Config,
) -> Result<Option<TenantNo>, Error> {
    let Config { name, policy, webhooks_enabled, max_endpoints, locale } = config;
    let row = connection.query_opt(sql, &[id, name, policy, webhooks_enabled, max_endpoints, &locale.tag()]).await?;
    Ok(row.map(|row| row.try_get(0)).transpose()?)
}

fn record(row: &Row) -> Result<Record, Error> {
    Ok(Record {
        no: row.try_get("no")?,
        id: row.try_get("id")?,
        config: Config {
            name: row.try_get("name")?,
            policy: row.try_get("policy")?,
            webhooks_enabled: row.try_get("webhooks_enabled")?,
            max_endpoints: row.try_get("max_endpoints")?,
            locale: Locale::from_tag(row.try_get("locale")?),
        },
        policy: policies::resolve(row.try_get("policy")?, row.try_get("definition")?)?,
        webhook_count: row.try_get::<_, i32>("webhook_count")? as usize,
        pace: row.try_get::<_, Option<Json<_>>>("pace")?.map(|Json(pace)| pace),
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
        now: row.try_get("now")?,
    })
}
