//! Removing what a deleted tenant left in the tables that are too big for one transaction.

use crate::domain::{Seq, TenantNo};
use crate::limits;
use crate::store::sql::{Param, sql};
use crate::store::{Connection, Database, Error, planning};

/// Each deletes a batch after a place in its table, and returns the last place that it deleted.
const STAGES: [&str; 3] =
    [sql!("retention/purges", "queue"), sql!("retention/purges", "events"), sql!("retention/purges", "log")];

/// Orders the purge, in the transaction that deletes the tenant's row.
pub async fn request(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    connection.query(sql!("retention/purges", "request"), &[&tenant]).await.map(drop)
}

/// Deletes one batch of a deleted tenant's rows. False if its purge is done, or another replica is working on it.
pub async fn run_once(database: &Database, tenant: TenantNo) -> Result<bool, Error> {
    let connection = database.begin().await?;
    let Some(purge) = connection.query_opt(sql!("retention/purges", "claim"), &[&tenant]).await? else {
        return Ok(false);
    };
    let (stage, mut webhook, mut seq): (i16, i32, Seq) = (purge.get(0), purge.get(1), purge.get(2));
    for (stage, delete) in (0_i16..).zip(STAGES).skip(stage as usize) {
        let params: &[&dyn Param] = &[&tenant, &webhook, &seq, &limits::DELETE_BATCH];
        if let Some(last) = planning::afresh(&connection, connection.query_opt(delete, params)).await? {
            (webhook, seq) = (last.get(0), last.get(1));
            connection.commit_with(&[(sql!("retention/purges", "save"), &[&tenant, &stage, &webhook, &seq])]).await?;
            return Ok(true);
        }
        (webhook, seq) = Default::default();
    }
    connection.commit_with(&[(sql!("retention/purges", "finish"), &[&tenant])]).await?;
    Ok(true)
}
