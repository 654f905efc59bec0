//! Webhooks' rows, as the API reads and changes them. Writes need the tenant's lock.

pub mod former;
pub mod pulls;
pub mod sealed;
pub mod subscriptions;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use malote_rules::domain::{
    Backlog, Options, Seq, ShardNo, TenantId, TenantNo, Time, WebhookNo, WebhookState,
};

use self::sealed::SealedText;
use super::database::Query;
use super::sql::{column, sql};
use super::{Connection, Database, Error};
use crate::batch_sizes::{JOB_STEP_DELIVERIES, RESULT_BYTES};
use crate::values::{Json, Param, Row};

/// The deleted webhooks that a search of the log takes on at a time.
const DELETED_WEBHOOKS_AT_ONCE: i64 = 500;

/// What its owner can change of a webhook, but for its status.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub name: Option<String>,
    /// With the password masked. Its clear part is the origin.
    pub url: SealedText,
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
    pub url: SealedText,
    pub url_version: i32,
    pub max_concurrency: i32,
    pub options: Options,
    pub state: WebhookState,
}

/// How a webhook's queue stands.
pub struct Queue {
    pub webhook: WebhookNo,
    pub is_paused: bool,
    pub backlog: Backlog,
}

/// A webhook in a list over all tenants.
pub struct Ranked {
    pub tenant_id: TenantId,
    pub tenant: TenantNo,
    pub webhook: Summary,
    /// The database's clock.
    pub now: Time,
}

/// The webhook with this id, unless it is deleted.
pub async fn get(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
) -> Result<Option<Record>, Error> {
    connection
        .query_opt(sql!("webhooks", "get"), &[&tenant, &id])
        .await?
        .as_ref()
        .map(record)
        .transpose()
}

/// The webhook with this number, deleted or not.
pub async fn by_no(
    connection: &Connection,
    tenant: TenantNo,
    no: WebhookNo,
) -> Result<Option<Record>, Error> {
    connection
        .query_opt(sql!("webhooks", "by_no"), &[&tenant, &no])
        .await?
        .as_ref()
        .map(record)
        .transpose()
}

/// The newest webhooks with a number below `before`, without the deleted ones, and whether their size has cut the
/// list short.
pub async fn list(
    connection: &Connection,
    tenant: TenantNo,
    before: i32,
    limit: i64,
) -> Result<(Vec<Record>, bool), Error> {
    let most = RESULT_BYTES as i64;
    let rows = connection
        .query(sql!("webhooks", "list"), &[&tenant, &before, &limit, &most])
        .await?;
    let is_short = rows
        .last()
        .is_some_and(|last| last.get::<_, i64>("bytes_so_far") >= most);
    Ok((rows.iter().map(record).collect::<Result<_, _>>()?, is_short))
}

/// The queues of a tenant's webhooks, without the deleted ones.
pub async fn queues(connection: &Connection, tenant: TenantNo) -> Result<Vec<Queue>, Error> {
    queues_with_deleted(connection, tenant, Seq(i64::MAX)..Seq(0)).await
}

/// The same, with the deleted ones that may have a delivery in a range.
pub async fn queues_with_deleted(
    connection: &Connection,
    tenant: TenantNo,
    seqs: Range<Seq>,
) -> Result<Vec<Queue>, Error> {
    let queue = |row: &Row| {
        let WebhookState {
            paused, backlog, ..
        } = state(row)?;
        Ok(Queue {
            webhook: row.try_get("no")?,
            is_paused: paused.is_some(),
            backlog,
        })
    };
    connection
        .query(
            sql!("webhooks", "queues"),
            &[&tenant, &seqs.start, &seqs.end],
        )
        .await?
        .iter()
        .map(queue)
        .collect()
}

/// Where to cut a range of seqs so that few deleted webhooks have their last delivery above the cut. It is `None` if
/// few have it anywhere in the range.
pub async fn deleted_edge(
    connection: &Connection,
    tenant: TenantNo,
    seqs: &Range<Seq>,
) -> Result<Option<Seq>, Error> {
    let params: &[&dyn Param] = &[&tenant, &seqs.start, &seqs.end, &DELETED_WEBHOOKS_AT_ONCE];
    Ok(connection
        .query_opt(sql!("webhooks", "deleted_edge"), params)
        .await?
        .map(|row| row.get(0)))
}

/// Cuts some ascending seqs down to as many as one step of a job can take, and returns whether it has cut any. The step
/// has to ask each webhook that may have a delivery among them about each of them.
pub async fn cut_to_one_step(
    connection: &Connection,
    tenant: TenantNo,
    seqs: &mut Vec<Seq>,
) -> Result<bool, Error> {
    let [first, .., last] = seqs[..] else {
        return Ok(false);
    };
    let most = JOB_STEP_DELIVERIES;
    let row = connection
        .query_one(
            sql!("webhooks", "count_between"),
            &[&tenant, &first, &last, &(most as i64)],
        )
        .await?;
    let room = (most / (row.try_get::<_, i64>(0)? as usize).max(1)).max(1);
    let is_cut = seqs.len() > room;
    seqs.truncate(room);
    Ok(is_cut)
}

/// Some of a tenant's webhooks, deleted or not.
pub async fn summaries(
    connection: &Connection,
    tenant: TenantNo,
    nos: Vec<WebhookNo>,
) -> Result<Vec<Summary>, Error> {
    connection
        .query(sql!("webhooks", "summaries"), &[&tenant, &nos])
        .await?
        .iter()
        .map(summary)
        .collect()
}

/// The tenants that have a webhook with this id, or at least two of them; an imported id can be in use by several.
pub async fn owners(connection: &Connection, id: &str) -> Result<Vec<TenantId>, Error> {
    Ok(column(
        &connection
            .query_all(sql!("webhooks", "owners"), &[&id])
            .await?,
        |(_, row)| row.get(0),
    ))
}

/// The tenant of the webhook with this number. A shard that is down matters only if no other has it.
pub async fn owner(database: &Database, no: WebhookNo) -> Result<Option<TenantId>, Error> {
    let findings = database
        .fan_out(&[(sql!("webhooks", "owner"), &[&no])])
        .await?;
    if let Some(row) = findings.iter().find_map(|(_, results)| results[0].first()) {
        return Ok(Some(row.try_get(0)?));
    }
    // The survey leaves out a shard that is down, or too new for this replica. This asks them all, or fails.
    Ok(database
        .connect()
        .await?
        .query_all(sql!("webhooks", "owner"), &[&no])
        .await?
        .first()
        .map(|(_, row)| row.get(0)))
}

/// Counts one more creation of a webhook in the period with this number, and returns how many that makes.
pub async fn count_creation(
    connection: &Connection,
    tenant: TenantNo,
    period: i64,
) -> Result<i32, Error> {
    Ok(connection
        .query_one(sql!("webhooks", "count_creation"), &[&tenant, &period])
        .await?
        .try_get(0)?)
}

/// Adds a webhook, whose id must be free.
pub async fn insert(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
    config: &Config,
    now: Time,
) -> Result<WebhookNo, Error> {
    let no = connection
        .query_one(sql!("webhooks", "number"), &[])
        .await?
        .try_get(0)?;
    let count = (sql!("webhooks", "count"), &[&tenant as _, &1 as _][..]);
    write(
        connection,
        &[count],
        (sql!("webhooks", "insert"), &[&no, &now]),
        tenant,
        id,
        config,
    )
    .await
    .map(|()| no)
}

/// Changes a webhook.
pub async fn update(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
    config: &Config,
) -> Result<(), Error> {
    write(
        connection,
        &[],
        (sql!("webhooks", "update"), &[]),
        tenant,
        id,
        config,
    )
    .await
}

/// Marks a webhook as deleted, and keeps only what its deliveries show of it.
pub async fn delete(connection: &Connection, tenant: TenantNo, no: WebhookNo) -> Result<(), Error> {
    let statements: [Query<'_>; 3] = [
        (sql!("webhooks", "count"), &[&tenant, &-1]),
        (sql!("webhooks/pulls", "clear_expiry"), &[&tenant, &no]),
        (sql!("webhooks", "delete"), &[&tenant, &no]),
    ];
    connection.pipeline(&statements).await.map(drop)
}

/// The webhooks that have the most pending deliveries, of any tenant but the `hidden` one.
pub async fn by_backlog(
    connection: &Connection,
    hidden: Option<&str>,
    skip: i64,
    limit: i64,
) -> Result<Vec<Ranked>, Error> {
    ranked(
        connection,
        (sql!("webhooks", "by_backlog"), &[&(skip + limit), &hidden]),
        skip,
        limit,
    )
    .await
}

/// The same for the webhooks that are failing, or that failures have paused.
pub async fn failing(
    connection: &Connection,
    hidden: Option<&str>,
    skip: i64,
    limit: i64,
) -> Result<Vec<Ranked>, Error> {
    ranked(
        connection,
        (sql!("webhooks", "failing"), &[&(skip + limit), &hidden]),
        skip,
        limit,
    )
    .await
}

/// Merges each shard's ranking, and then reads only a page of the result.
async fn ranked(
    connection: &Connection,
    ranking: Query<'_>,
    skip: i64,
    limit: i64,
) -> Result<Vec<Ranked>, Error> {
    let ranks = connection.query_all(ranking.0, ranking.1).await?;
    let mut ranks: Vec<(i64, WebhookNo, TenantNo, ShardNo)> = column(&ranks, |(shard, row)| {
        (row.get(0), row.get(1), row.get(2), *shard)
    });
    ranks.sort_unstable_by_key(|rank| Reverse(*rank));
    let page = Vec::from_iter(ranks.into_iter().skip(skip as usize).take(limit as usize));
    let mut found = HashMap::new();
    for shard in BTreeSet::from_iter(page.iter().map(|rank| rank.3)) {
        let (tenants, webhooks): (Vec<_>, Vec<_>) = page
            .iter()
            .filter(|it| it.3 == shard)
            .map(|it| (it.2, it.1))
            .unzip();
        for row in connection
            .in_shard(shard)
            .query(sql!("webhooks", "ranked"), &[&tenants, &webhooks])
            .await?
        {
            let webhook = summary(&row)?;
            let (tenant_id, tenant, now) = (
                row.try_get("tenant_id")?,
                row.try_get("tenant")?,
                row.try_get("now")?,
            );
            found.insert(
                webhook.no,
                Ranked {
                    tenant_id,
                    tenant,
                    webhook,
                    now,
                },
            );
        }
    }
    Ok(page
        .iter()
        .filter_map(|rank| found.remove(&rank.1))
        .collect())
}

/// Runs the statements `first`, and then one that takes a webhook's columns and some more parameters.
async fn write(
    connection: &Connection,
    first: &[Query<'_>],
    (sql, more): Query<'_>,
    tenant: TenantNo,
    id: &str,
    config: &Config,
) -> Result<(), Error> {
    let Config {
        name,
        url,
        url_version,
        events,
        filter,
        max_concurrency,
        options,
        metadata,
        credentials,
    } = config;
    let (credentials, options, metadata) = (&&credentials[..], &Json(options), &Json(metadata));
    let (origin, sealed_url) = (&url.clear, url.sealed.as_deref());
    let columns: &[&dyn Param] = &[
        &tenant,
        &id,
        name,
        origin,
        url_version,
        events,
        filter,
        max_concurrency,
        credentials,
        options,
        metadata,
    ];
    let params = [columns, &[&sealed_url], more].concat();
    connection
        .pipeline(&[first, &[(sql, &params)]].concat())
        .await
        .map(drop)
}

fn summary(row: &Row) -> Result<Summary, Error> {
    Ok(Summary {
        no: row.try_get("no")?,
        id: row.try_get("id")?,
        url: SealedText::read(row, "url")?,
        url_version: row.try_get("url_version")?,
        max_concurrency: row.try_get("max_concurrency")?,
        options: row.try_get::<_, Json<_>>("options")?.0,
        state: state(row)?,
    })
}

fn state(row: &Row) -> Result<WebhookState, Error> {
    Ok(row
        .try_get::<_, Option<Json<_>>>("state")?
        .map(|Json(state)| state)
        .unwrap_or_default())
}

fn record(row: &Row) -> Result<Record, Error> {
    Ok(Record {
        no: row.try_get("no")?,
        id: row.try_get("id")?,
        config: Config {
            name: row.try_get("name")?,
            url: SealedText::read(row, "url")?,
            url_version: row.try_get("url_version")?,
            events: row.try_get("events")?,
            filter: row.try_get("filter")?,
            max_concurrency: row.try_get("max_concurrency")?,
            options: row.try_get::<_, Json<_>>("options")?.0,
            metadata: row.try_get::<_, Json<_>>("metadata")?.0,
            credentials: row
                .try_get::<_, Option<_>>("credentials")?
                .unwrap_or_default(),
        },
        state: state(row)?,
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
        deleted: row.try_get::<_, Option<Time>>("deleted_at")?.is_some(),
    })
}
