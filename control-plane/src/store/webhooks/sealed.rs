//! Webhooks' encrypted credentials: for leases, and for a change of the encryption key.

use tokio_postgres::Row;

use crate::domain::{TenantNo, WebhookNo};
use crate::store::sql::{column, sql};
use crate::store::{Connection, Error};

/// One webhook's credentials, as stored.
pub struct Sealed {
    pub tenant: TenantNo,
    pub webhook: WebhookNo,
    pub bytes: Vec<u8>,
}

/// The first credentials after a webhook's that do not begin with one of these keys' fingerprints.
pub async fn under_other_keys(
    connection: &Connection,
    fingerprints: &[&[u8]],
    after: WebhookNo,
    limit: i64,
) -> Result<Vec<Sealed>, Error> {
    let length = crate::keyring::FINGERPRINT_LEN as i32;
    let rows = connection
        .query(
            sql!("webhooks/sealed", "under_other_keys"),
            &[&fingerprints.to_vec(), &length, &after, &limit, &(crate::limits::RESULT_BYTES as i64)],
        )
        .await?;
    rows.iter().map(sealed).collect()
}

/// The credentials of these webhooks.
pub async fn get(connection: &Connection, webhooks: &[(TenantNo, WebhookNo)]) -> Result<Vec<Sealed>, Error> {
    let (tenants, webhooks) = (column(webhooks, |it| it.0), column(webhooks, |it| it.1));
    connection.query(sql!("webhooks/sealed", "get"), &[&tenants, &webhooks]).await?.iter().map(sealed).collect()
}

/// Replaces credentials, and returns false if they have changed since they were read.
pub async fn replace(connection: &Connection, old: &Sealed, new: &[u8]) -> Result<bool, Error> {
    let row = connection
        .query_opt(sql!("webhooks/sealed", "replace"), &[&old.tenant, &old.webhook, &&old.bytes[..], &new])
        .await?;
    Ok(row.is_some())
}

fn sealed(row: &Row) -> Result<Sealed, Error> {
    Ok(Sealed { tenant: row.try_get(0)?, webhook: row.try_get(1)?, bytes: row.try_get(2)? })
}
