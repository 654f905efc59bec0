//! The revocations of links. The links themselves are not stored.

use malote_rules::domain::{TenantNo, Time};
use serde::{Deserialize, Serialize};

use super::sql::sql;
use super::{Connection, Error};
use crate::values::Param;

/// What a link carries so that it can be checked against revocations.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    /// The number of the tenant whose portal the link opens, or 0 for the console.
    site: i32,
    actor: String,
    read_only: bool,
    /// The time of the newest revocation that came before the link. Comparing with this, and not
    /// with when the link was made, orders the two without trusting a clock.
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

/// Revokes the links to a tenant's portal, or with no tenant to the console. It revokes one actor's
/// links, or with no actor everyone's.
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

/// The site and the actor that a revocation is stored under. The actor is lowercased, since people
/// write an email address in either case.
fn key(tenant: Option<TenantNo>, actor: Option<&str>) -> (i32, String) {
    (
        tenant.map_or(0, |tenant| tenant.0),
        actor.unwrap_or_default().to_lowercase(),
    )
}
