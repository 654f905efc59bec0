//! Webhooks' rows, as the API reads and changes them. Writes need the tenant's lock.

use std::collections::{BTreeMap, HashMap};

use tokio_postgres::Row;

use super::sql::{Json, column, sql};
use super::{Connection, Error};
use crate::domain::{Options, TenantId, TenantNo, Time, WebhookNo, WebhookState};
use crate::limits;

/// What its owner can change of a webhook, but for its status.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub name: Option<String>,
    /// With the password masked.
    pub url: String,
    pub url_version: i32,
    pub events: Vec<String>,
    pub filter: Option<String>,
    pub max_concurrency: i32,
    pub options: Options,
    pub metadata: BTreeMap<String, String>,
    /// Sealed; empty once the webhook is deleted.
    pub credentials: Vec<u8>,
}

/// A stored webhook.
pub struct Record {
    pub no: WebhookNo,
    pub id: String,
    pub config: Config,
    pub state: WebhookState,
    pub created_at: Time,
    pub updated_at: Time,
    pub deleted: bool,
}

/// What reading its deliveries takes of a webhook. Its event types, filter and credentials can be a hundred times that.
pub struct Summary {
    pub no: WebhookNo,
    pub id: String,
    pub url: String,
    pub url_version: i32,
    pub max_concurrency: i32,
    pub options: Options,
    pub state: WebhookState,
}

impl From<Record> for Summary {
    fn from(Record { no, id, config, state, .. }: Record) -> Self {
        let Config { url, url_version, max_concurrency, options, .. } = config;
        Self { no, id, url, url_version, max_concurrency, options, state }
    }
}

/// The webhook with this id, unless it is deleted.
pub async fn get(connection: &Connection, tenant: TenantNo, id: &str) -> Result<Option<Record>, Error> {
    connection.query_opt(sql!("webhooks", "get"), &[&tenant, &id]).await?.as_ref().map(record).transpose()
}

/// The webhook with this number, deleted or not.
pub async fn by_no(connection: &Connection, tenant: TenantNo, no: WebhookNo) -> Result<Option<Record>, Error> {
    let (found, _) = select(connection, tenant, Time(i64::MIN), no.0.saturating_add(1), 1).await?;
    Ok(found.into_iter().find(|webhook| webhook.no == no))
}

/// The newest webhooks with a number below `before`, without the deleted ones, and whether their size has cut the
/// list short.
pub async fn list(
    connection: &Connection,
    tenant: TenantNo,
    before: i32,
    limit: i64,
) -> Result<(Vec<Record>, bool), Error> {
    select(connection, tenant, Time(i64::MAX), before, limit).await
}

/// All of a tenant's webhooks that existed at or after a time.
pub async fn since(connection: &Connection, tenant: TenantNo, time: Time) -> Result<Vec<Summary>, Error> {
    connection.query(sql!("webhooks", "summaries"), &[&tenant, &time]).await?.iter().map(summary).collect()
}

/// Some of a tenant's webhooks, deleted or not.
pub async fn summaries(connection: &Connection, tenant: TenantNo, nos: Vec<WebhookNo>) -> Result<Vec<Summary>, Error> {
    connection.query(sql!("webhooks", "summaries_of"), &[&tenant, &nos]).await?.iter().map(summary).collect()
}

/// Up to two tenants that have a webhook with this id; an imported id can be in use by several.
pub async fn owners(connection: &Connection, id: &str) -> Result<Vec<TenantId>, Error> {
    connection.query(sql!("webhooks", "owners"), &[&id]).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
}

/// The tenant of the webhook with this number.
pub async fn owner(connection: &Connection, no: WebhookNo) -> Result<Option<TenantId>, Error> {
    Ok(connection.query_opt(sql!("webhooks", "owner"), &[&no]).await?.map(|row| row.try_get(0)).transpose()?)
}

/// Adds a webhook, whose id must be free.
pub async fn insert(connection: &Connection, tenant: TenantNo, id: &str, config: &Config) -> Result<WebhookNo, Error> {
    write(connection, sql!("webhooks", "insert"), tenant, id, config).await
}

/// Changes a webhook. With a higher `url_version`, its present URL is kept as a former one.
pub async fn update(connection: &Connection, tenant: TenantNo, id: &str, config: &Config) -> Result<(), Error> {
    write(connection, sql!("webhooks", "update"), tenant, id, config).await.map(drop)
}

/// Marks a webhook as deleted, and removes its credentials and metadata.
pub async fn delete(connection: &Connection, tenant: TenantNo, no: WebhookNo) -> Result<(), Error> {
    connection.query(sql!("webhooks", "delete"), &[&tenant, &no]).await.map(drop)
}

/// The URLs that webhooks had at earlier versions.
pub async fn former_urls(
    connection: &Connection,
    tenant: TenantNo,
    versions: &[(WebhookNo, i32)],
) -> Result<HashMap<(WebhookNo, i32), String>, Error> {
    if versions.is_empty() {
        return Ok(HashMap::new());
    }
    let (webhooks, versions) = (column(versions, |version| version.0), column(versions, |version| version.1));
    let rows = connection.query(sql!("webhooks", "former_urls"), &[&tenant, &webhooks, &versions]).await?;
    rows.iter().map(|row| Ok(((row.try_get(0)?, row.try_get(1)?), row.try_get(2)?))).collect()
}

/// Keeps a template that a webhook no longer has, for as long as the log can refer to it.
pub async fn keep_template(
    connection: &Connection,
    tenant: TenantNo,
    no: WebhookNo,
    tag: i32,
    text: &str,
) -> Result<(), Error> {
    connection.query(sql!("webhooks", "keep_template"), &[&tenant, &no, &tag, &text]).await.map(drop)
}

/// The text of such a template.
pub async fn former_template(
    connection: &Connection,
    tenant: TenantNo,
    no: WebhookNo,
    tag: i32,
) -> Result<Option<String>, Error> {
    Ok(connection.query_opt(sql!("webhooks", "former_template"), &[&tenant, &no, &tag]).await?.map(|row| row.get(0)))
}

/// The webhooks of any tenant that have the most pending deliveries, with the database's clock.
pub async fn by_backlog(
    connection: &Connection,
    skip: i64,
    limit: i64,
) -> Result<Vec<(TenantId, Summary, Time)>, Error> {
    connection.query(sql!("webhooks", "by_backlog"), &[&skip, &limit]).await?.iter().map(with_tenant).collect()
}

/// The same for the webhooks that are failing, or that failures have paused.
pub async fn failing(connection: &Connection, skip: i64, limit: i64) -> Result<Vec<(TenantId, Summary, Time)>, Error> {
    let least = i64::from(limits::FAILING_REQUESTS);
    connection.query(sql!("webhooks", "failing"), &[&skip, &limit, &least]).await?.iter().map(with_tenant).collect()
}

fn with_tenant(row: &Row) -> Result<(TenantId, Summary, Time), Error> {
    Ok((row.try_get("tenant_id")?, summary(row)?, row.try_get("now")?))
}

async fn select(
    connection: &Connection,
    tenant: TenantNo,
    deleted_since: Time,
    before: i32,
    limit: i64,
) -> Result<(Vec<Record>, bool), Error> {
    let most = limits::RESULT_BYTES as i64;
    let rows = connection.query(sql!("webhooks", "select"), &[&tenant, &deleted_since, &before, &limit, &most]).await?;
    let is_short = rows.last().is_some_and(|last| last.get::<_, i64>("bytes_so_far") >= most);
    Ok((rows.iter().map(record).collect::<Result<_, _>>()?, is_short))
}

async fn write(
    connection: &Connection,
    sql: &'static str,
    tenant: TenantNo,
    id: &str,
    config: &Config,
) -> Result<WebhookNo, Error> {
    let Config { name, url, url_version, events, filter, max_concurrency, options, metadata, credentials } = config;
    let (credentials, options, metadata) = (&&credentials[..], &Json(options), &Json(metadata));
    let row = connection
        .query_one(
            sql,
            &[&tenant, &id, name, url, url_version, events, filter, max_concurrency, credentials, options, metadata],
        )
        .await?;
    Ok(row.try_get(0)?)
}

fn summary(row: &Row) -> Result<Summary, Error> {
    Ok(Summary {
        no: row.try_get("no")?,
        id: row.try_get("id")?,
        url: row.try_get("url")?,
        url_version: row.try_get("url_version")?,
        max_concurrency: row.try_get("max_concurrency")?,
        options: row.try_get::<_, Json<_>>("options")?.0,
        state: state(row)?,
    })
}

fn state(row: &Row) -> Result<WebhookState, Error> {
    Ok(row.try_get::<_, Option<Json<_>>>("state")?.map(|Json(state)| state).unwrap_or_default())
}

fn record(row: &Row) -> Result<Record, Error> {
    Ok(Record {
        no: row.try_get("no")?,
        id: row.try_get("id")?,
        config: Config {
            name: row.try_get("name")?,
            url: row.try_get("url")?,
            url_version: row.try_get("url_version")?,
            events: row.try_get("events")?,
            filter: row.try_get("filter")?,
            max_concurrency: row.try_get("max_concurrency")?,
            options: row.try_get::<_, Json<_>>("options")?.0,
            metadata: row.try_get::<_, Json<_>>("metadata")?.0,
            credentials: row.try_get::<_, Option<_>>("credentials")?.unwrap_or_default(),
        },
        state: state(row)?,
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
        deleted: row.try_get::<_, Option<Time>>("deleted_at")?.is_some(),
    })
}
