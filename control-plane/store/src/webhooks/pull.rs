//! What consumers that pull need to know of their webhooks between turns, and the expiry of
//! temporary webhooks.

use malote_rules::domain::{Options, TenantId, TenantNo, WebhookNo};

use crate::sql::sql;
use crate::values::Json;
use crate::{Connection, Error};

/// A webhook that consumers pull from.
#[derive(Clone)]
pub struct Pulled {
    pub tenant: TenantNo,
    pub no: WebhookNo,
    pub options: Options,
}

/// Finds a webhook by its tenant's id and its own, in one statement.
pub async fn find(
    connection: &Connection,
    tenant: &TenantId,
    id: &str,
) -> Result<Option<Pulled>, Error> {
    let Some(row) = connection
        .query_opt(sql!("webhooks/pull", "find"), &[tenant, &id])
        .await?
    else {
        return Ok(None);
    };
    Ok(Some(Pulled {
        tenant: row.try_get(0)?,
        no: row.try_get(1)?,
        options: row.try_get::<_, Json<_>>(2)?.0,
    }))
}

/// Whether a turn may find something for a consumer. `None` if the webhook is gone.
pub async fn is_due(connection: &Connection, webhook: &Pulled) -> Result<Option<bool>, Error> {
    Ok(connection
        .query_opt(
            sql!("webhooks/pull", "is_due"),
            &[&webhook.tenant, &webhook.no],
        )
        .await?
        .map(|row| row.get(0)))
}

/// Schedules a webhook's deletion for `in_ms` milliseconds from now, or with `None` cancels it.
pub async fn set_expiry(
    connection: &Connection,
    tenant: TenantNo,
    no: WebhookNo,
    in_ms: Option<u64>,
) -> Result<(), Error> {
    match in_ms {
        Some(ms) => {
            connection
                .query(
                    sql!("webhooks/pull", "set_expiry"),
                    &[&tenant, &no, &(ms as i64)],
                )
                .await
        }
        None => {
            connection
                .query(sql!("webhooks/pull", "clear_expiry"), &[&tenant, &no])
                .await
        }
    }
    .map(drop)
}

/// Keeps a temporary webhook for at least `in_ms` milliseconds from now.
pub async fn put_off_expiry(
    connection: &Connection,
    webhook: &Pulled,
    in_ms: u64,
) -> Result<(), Error> {
    connection
        .query(
            sql!("webhooks/pull", "put_off_expiry"),
            &[&webhook.tenant, &webhook.no, &(in_ms as i64)],
        )
        .await
        .map(drop)
}

/// One of a tenant's temporary webhooks whose time is up, with the tenant's id.
pub async fn expired(
    connection: &Connection,
    tenant: TenantNo,
) -> Result<Option<(TenantId, WebhookNo)>, Error> {
    Ok(connection
        .query_opt(sql!("webhooks/pull", "expired"), &[&tenant])
        .await?
        .map(|row| (row.get(0), row.get(1))))
}
