//! The revocations of links. The links themselves are not stored.

use malote_rules::domain::{TenantNo, Time};
use serde::{Deserialize, Serialize};

use super::sql::sql;
use super::{Connection, Error};
use crate::values::Param;

/// Which revocations would end a link. The link carries it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    site: i32,
    actor: String,
    read_only: bool,
    /// The time of the newest revocation that came before the link. No clock has to tell the two apart.
    after: Time,
}

/// The mark of a link that is made now, for a tenant's portal or else for the console.
pub async fn mark(
    connection: &Connection,
    tenant: Option<TenantNo>,
    actor: Option<&str>,
    read_only: bool,
) -> Result<Mark, Error> {
    let (site, actor) = key(tenant, actor);
    let after = connection
        .query_one(sql!("links", "last_revocation"), &[&site])
        .await?
        .try_get(0)?;
    Ok(Mark {
        site,
        actor,
        read_only,
        after,
    })
}

/// Whether the link with this mark has been revoked.
pub async fn is_revoked(
    connection: &Connection,
    Mark {
        site,
        actor,
        read_only,
        after,
    }: &Mark,
) -> Result<bool, Error> {
    Ok(connection
        .query_opt(
            sql!("links", "is_revoked"),
            &[site, actor, read_only, after],
        )
        .await?
        .is_some())
}

/// Ends the links of a tenant's portal or else of the console: one actor's, or everyone's.
pub async fn revoke(
    connection: &Connection,
    tenant: Option<TenantNo>,
    actor: Option<&str>,
    only_read_only: bool,
) -> Result<(), Error> {
    let (site, actor) = key(tenant, actor);
    let params: &[&dyn Param] = &[&site, &actor, &only_read_only];
    connection
        .query(sql!("links", "revoke"), params)
        .await
        .map(drop)
}

/// People write an address in either case.
fn key(tenant: Option<TenantNo>, actor: Option<&str>) -> (i32, String) {
    (
        tenant.map_or(0, |tenant| tenant.0),
        actor.unwrap_or_default().to_lowercase(),
    )
}
