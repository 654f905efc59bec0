//! The URLs and templates that webhooks no longer have. They are kept for as long as the log can
//! refer to them.

use std::collections::HashMap;

use malote_rules::domain::{TenantNo, Time, WebhookNo};

use super::sealed::SealedText;
use crate::sql::{column, sql};
use crate::values::Param;
use crate::{Connection, Error};

/// Keeps the URL that a webhook had at a version.
pub async fn keep_url(
    connection: &Connection,
    tenant: TenantNo,
    (webhook, version): (WebhookNo, i32),
    url: &SealedText,
) -> Result<(), Error> {
    let params: &[&dyn Param] = &[
        &tenant,
        &webhook,
        &version,
        &url.clear,
        &url.sealed.as_deref(),
    ];
    connection
        .query(sql!("webhooks/former", "keep_url"), params)
        .await
        .map(drop)
}

/// The URLs that webhooks had at these versions.
pub async fn urls(
    connection: &Connection,
    tenant: TenantNo,
    versions: &[(WebhookNo, i32)],
) -> Result<HashMap<(WebhookNo, i32), SealedText>, Error> {
    if versions.is_empty() {
        return Ok(HashMap::new());
    }
    let webhooks = column(versions, |version| version.0);
    let versions = column(versions, |version| version.1);
    let rows = connection
        .query(
            sql!("webhooks/former", "urls"),
            &[&tenant, &webhooks, &versions],
        )
        .await?;
    rows.iter()
        .map(|row| {
            Ok((
                (row.try_get(0)?, row.try_get(1)?),
                SealedText::read(row, "url")?,
            ))
        })
        .collect()
}

/// Keeps the template that a webhook had under a tag.
pub async fn keep_template(
    connection: &Connection,
    tenant: TenantNo,
    (webhook, tag): (WebhookNo, i32),
    sealed: &[u8],
) -> Result<(), Error> {
    connection
        .query(
            sql!("webhooks/former", "keep_template"),
            &[&tenant, &webhook, &tag, &sealed],
        )
        .await
        .map(drop)
}

/// The template that a webhook had under a tag.
pub async fn template(
    connection: &Connection,
    tenant: TenantNo,
    (webhook, tag): (WebhookNo, i32),
) -> Result<Option<SealedText>, Error> {
    let row = connection
        .query_opt(
            sql!("webhooks/former", "template"),
            &[&tenant, &webhook, &tag],
        )
        .await?;
    row.map(|row| SealedText::read(&row, "template"))
        .transpose()
}

/// When each of these webhooks last had a template replaced or removed. Those that never had are
/// left out.
pub async fn templated_until(
    connection: &Connection,
    tenant: TenantNo,
    webhooks: Vec<WebhookNo>,
) -> Result<HashMap<WebhookNo, Time>, Error> {
    let rows = connection
        .query(
            sql!("webhooks/former", "templated_until"),
            &[&tenant, &webhooks],
        )
        .await?;
    rows.iter()
        .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
        .collect()
}
