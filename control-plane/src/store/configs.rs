//! Reading tenants' configuration for turns.

use std::collections::{BTreeMap, HashMap};

use tokio_postgres::Row;

use super::sql::sql;
use super::{Connection, Error, policies};
use crate::domain::{Credentials, Filter, Policy, Subscription, TenantConfig, TenantNo, WebhookNo};
use crate::keyring::{Keyring, Purpose};

/// A tenant's configuration, and the credentials of each of its webhooks.
pub type Config = (TenantConfig, Vec<(WebhookNo, Credentials)>);

/// The configuration of locked tenants.
pub async fn load(
    connection: &Connection,
    keyring: &Keyring,
    tenants: &Vec<TenantNo>,
) -> Result<HashMap<TenantNo, Config>, Error> {
    let queries = [sql!("configs", "tenants"), sql!("configs", "webhooks")];
    let results = connection.pipeline(&[(queries[0], &[tenants]), (queries[1], &[tenants])]).await?;
    let mut configs = HashMap::new();
    for row in &results[0] {
        let config =
            TenantConfig { plan_has_webhooks: row.try_get(1)?, policy: policy(row, 2)?, webhooks: BTreeMap::new() };
        configs.insert(row.try_get(0)?, (config, vec![]));
    }
    for row in &results[1] {
        let (tenant, webhook) = (row.try_get(0)?, row.try_get(1)?);
        let Some((config, credentials)) = configs.get_mut(&tenant) else { continue };
        let subscription = Subscription {
            event_types: row.try_get(2)?,
            filter: row.try_get::<_, Option<&str>>(3)?.map(Filter::parse).transpose().map_err(Error::Unreadable)?,
            max_concurrency: row.try_get::<_, i32>(4)? as u32,
            url_version: row.try_get(5)?,
        };
        config.webhooks.insert(webhook, subscription);
        credentials.push((webhook, keyring.open(Purpose::Credentials(tenant), row.try_get(6)?)?));
    }
    Ok(configs)
}

/// Reads a policy's `name, definition`, from column `first` on.
pub(super) fn policy(row: &Row, first: usize) -> Result<Policy, Error> {
    policies::resolve(row.try_get(first)?, row.try_get(first + 1)?)
}
