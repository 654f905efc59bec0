//! The recalls that hold. Each is the row of its job.

use std::collections::HashSet;
use std::sync::Arc;

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{FleetTask, Recall, Recalls, TenantNo};

/// Every recall, with the tenants that it is confined to.
#[derive(Clone, Default)]
pub struct InForce(Arc<[(Recall, Option<HashSet<TenantNo>>)]>);

impl InForce {
    /// Those that hold for a tenant.
    pub fn of(&self, tenant: TenantNo) -> Recalls {
        let holding = self.0.iter().filter(|(_, tenants)| tenants.as_ref().is_none_or(|it| it.contains(&tenant)));
        holding.map(|(recall, _)| recall.clone()).collect()
    }
}

/// Reads those of all tenants.
pub async fn in_force(connection: &Connection) -> Result<InForce, Error> {
    let read = |row: &Row| Ok((recall(row)?, row.try_get::<_, Option<Vec<TenantNo>>>(1)?.map(HashSet::from_iter)));
    let rows = connection.query(sql!("recalls", "in_force"), &[]).await?;
    rows.iter().map(read).collect::<Result<_, _>>().map(InForce)
}

/// Reads those of one.
pub async fn of_tenant(connection: &Connection, tenant: TenantNo) -> Result<Recalls, Error> {
    connection.query(sql!("recalls", "of_tenant"), &[&tenant]).await?.iter().map(recall).collect()
}

/// Has every turn that begins after the commit read them anew.
pub async fn renew(connection: &Connection) -> Result<(), Error> {
    connection.query(sql!("recalls", "renew"), &[]).await.map(drop)
}

fn recall(row: &Row) -> Result<Recall, Error> {
    match row.try_get(0)? {
        Json(FleetTask::Recall(recall)) => Ok(recall),
        Json(_) => Err(Error::Unreadable("a recall has another task".into())),
    }
}
