//! How a replica finds work that no input of its own announces.

use std::time::Instant;

use super::sql::sql;
use super::{Database, Error, locks};
use crate::domain::{Amount, Schedule, TenantId, Time, WebhookNo};
use crate::limits;

/// Tenants that need a turn.
pub struct Due {
    /// The database's clock, and an instant that was no earlier.
    pub now: Time,
    pub read_by: Instant,
    pub held: bool,
    /// Whether no tenant at all has anything in flight or scheduled.
    pub idle: bool,
    /// Whether a changed policy has tenants that have yet to be woken.
    pub policy_changed: bool,
    /// Each with its schedule, and what it has in flight.
    pub tenants: Vec<(TenantId, Schedule, Amount)>,
    /// The webhooks that have lately got something for a consumer.
    pub pulls: Vec<WebhookNo>,
}

/// The tenants with a chore due before the next poll and, if the replica `can_send`, those with something to send.
/// If it `has_consumers`, it looks for theirs too.
pub async fn poll(database: &Database, can_send: bool, has_consumers: bool) -> Result<Due, Error> {
    let connection = database.connect().await?;
    let lookback = limits::PULL_LOOKBACK_MS as i64;
    let first = [(sql!("due", "glance"), &[][..]), (sql!("pulls", "lately_due"), &[&lookback as _])];
    let first = connection.pipeline(&first[..1 + usize::from(has_consumers)]).await?;
    let (glance, pulls) = (&first[0][0], first[1..].iter().flatten().map(|row| row.get(0)).collect());
    let (now, held, read_by): (Time, _, _) = (glance.try_get(0)?, glance.try_get(1)?, Instant::now());

    let (until, most) = (now.plus(limits::POLL_INTERVAL.as_millis() as u64), limits::TENANTS_PER_POLL as i64);
    let (chore_at, send_at): (Option<Time>, Option<Time>) = (glance.try_get(2)?, glance.try_get(3)?);
    let is_due = |at: Option<Time>| at.is_some_and(|at| at <= until);
    let params = &[&until as _, &most as _][..];
    let chores = is_due(chore_at).then_some((sql!("due", "chores"), params));
    let sends = (can_send && is_due(send_at)).then_some((sql!("due", "sends"), params));
    let queries: Vec<_> = chores.into_iter().chain(sends).collect();
    let results = if queries.is_empty() { vec![] } else { connection.transact(&queries).await? };
    let tenants =
        results.iter().flatten().map(|row| Ok((row.try_get(0)?, locks::schedule(row, 1)?, locks::amount(row, 4)?)));
    let policy_changed: bool = glance.try_get(4)?;
    let idle = chore_at.is_none() && send_at.is_none() && !policy_changed;
    Ok(Due { now, read_by, held, idle, policy_changed, pulls, tenants: tenants.collect::<Result<_, Error>>()? })
}
