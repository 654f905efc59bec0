//! The recalls that hold. Every shard has a copy of them all.

use std::collections::HashSet;
use std::sync::Arc;

use tokio_postgres::Row;

use crate::domain::{Recall, Recalls, TenantNo, Time, Version};
use crate::store::sql::{Json, sql};
use crate::store::{Connection, Error};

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
    let rows = connection.query(sql!("jobs/recalls", "in_force"), &[]).await?;
    rows.iter().map(read).collect::<Result<_, _>>().map(InForce)
}

/// Reads those of one.
pub async fn of_tenant(connection: &Connection, tenant: TenantNo) -> Result<Recalls, Error> {
    connection.query(sql!("jobs/recalls", "of_tenant"), &[&tenant]).await?.iter().map(recall).collect()
}

/// Adds a job's recall, for these tenants or for all. Every turn that begins after the commit reads them anew.
pub async fn add(
    connection: &Connection,
    job: &str,
    recall: &Recall,
    tenants: &Option<Vec<TenantNo>>,
    at: Time,
) -> Result<(), Error> {
    connection.write_copies(sql!("jobs/recalls", "add"), &[&job, &Json(recall), tenants, &at]).await?;
    connection.write_copies(sql!("jobs/recalls", "renew"), &[&Version::random()]).await.map(drop)
}

fn recall(row: &Row) -> Result<Recall, Error> {
    Ok(row.try_get::<_, Json<_>>(0)?.0)
}
