//! What a tenant's plan leaves room for.

use std::time::Duration;

use malote_rules::domain::DAY;
use malote_store::{Connection, tenants, webhooks};

use crate::service::{Caller, Code, Error, Scope, Service, lookup};

/// How many webhooks a tenant can create in a [`CREATIONS_PERIOD_MS`], beyond those that its plan
/// has room for. Each takes one of the 2,147,483,647 numbers that all tenants share, and leaves a
/// row until the retention is over.
const WEBHOOK_CREATIONS: i32 = 100_000;
/// The period over which creations are counted. Periods follow one another from the Unix epoch.
const CREATIONS_PERIOD_MS: u64 = 30 * DAY;

/// What a tenant's plan would allow now.
#[derive(Clone, Copy)]
pub struct Room {
    pub for_new: bool,
    pub for_reactivation: bool,
}

impl Service {
    /// What the plan of the caller's tenant would allow now.
    pub async fn room_in_plan(&self, caller: &Caller) -> Result<Room, Error> {
        let tenant = caller.tenant(Scope::ReadWebhooks, "")?;
        let connection = self.database.for_tenant(&tenant).connect().await?;
        let tenant = lookup::tenant(&connection, &tenant).await?;
        let allows = |checked: Result<(), Error>| match checked {
            Err(error) if error.code == Code::PlanLimit => Ok(false),
            checked => checked.map(|()| true),
        };
        let for_new = allows(check_new(&tenant))?;
        Ok(Room {
            for_new,
            for_reactivation: for_new || allows(check_reactivation(&connection, &tenant).await)?,
        })
    }
}

/// Refuses one more webhook to a tenant at its limit.
pub fn check_new(tenant: &tenants::Record) -> Result<(), Error> {
    check(tenant, tenant.webhook_count, "webhooks; delete one")
}

/// Counts the creation of a webhook, and refuses it to a tenant that keeps creating and deleting
/// them.
pub async fn count_creation(
    connection: &Connection,
    tenant: &tenants::Record,
) -> Result<(), Error> {
    let now = tenant.now.0;
    let length = CREATIONS_PERIOD_MS as i64;
    let most = WEBHOOK_CREATIONS.saturating_add(tenant.config.max_endpoints);
    if webhooks::count_creation(connection, tenant.no, now / length).await? > most {
        let message = format!(
            "this tenant can create {most} webhooks in 30 days; change a webhook instead of \
             replacing it"
        );
        return Err(Error::rate_limited(
            message,
            Duration::from_millis((length - now % length) as u64),
        ));
    }
    Ok(())
}

/// Refuses to reactivate a paused webhook if the tenant already has as many active ones as its plan
/// allows.
pub async fn check_reactivation(
    connection: &Connection,
    tenant: &tenants::Record,
) -> Result<(), Error> {
    // The other webhooks can reach the limit only if it was lowered, so only then are their states
    // read.
    let mut active = tenant.webhook_count.saturating_sub(1);
    if active >= tenant.config.max_endpoints as usize {
        active = webhooks::queues(connection, tenant.no)
            .await?
            .iter()
            .filter(|queue| !queue.is_paused)
            .count();
    }
    check(tenant, active, "active webhooks; pause one")
}

fn check(tenant: &tenants::Record, used: usize, kind_and_cure: &str) -> Result<(), Error> {
    let message = match tenant.config {
        tenants::Config {
            webhooks_enabled: false,
            ..
        }
        | tenants::Config {
            max_endpoints: 0, ..
        } => "the tenant's plan has no webhooks; move to a plan that has".into(),
        tenants::Config { max_endpoints, .. } if used >= max_endpoints as usize => {
            format!(
                "the tenant's plan allows {max_endpoints} {kind_and_cure}, or move to a larger plan"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::new(Code::PlanLimit, message))
}
