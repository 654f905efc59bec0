//! What the rules say about waiting deliveries agrees with what a copy of the simulation then does.

use std::collections::BTreeSet;

use malote_rules::decisions::Changes;
use malote_rules::decisions::demand::{Demand, lacking_dispatcher};
use malote_rules::decisions::waiting::{Circumstances, WaitingOn, explain};
use malote_rules::domain::{DeliveryId, Lane, Pending, TenantNo, Time, WebhookState};
use malote_rules::simulation::{Simulation, StoredTenant, Turn};

/// Checks a simulation that has no turn left to take at present.
pub fn check(simulation: &Simulation) {
    let now = simulation.now();
    // What has expired waits for maintenance, and ends instead of going.
    let kept_from = simulation.settings.kept_from(now);
    if simulation.held
        || simulation
            .tenants()
            .iter()
            .flat_map(rows)
            .any(|row| row.seq() < kept_from)
    {
        return;
    }

    let mut prodded = simulation.clone();
    prodded.review_all();
    while let Some(Turn {
        dispatcher,
        changes,
        ..
    }) = prodded.step(now)
    {
        // While slots are scarce, a webhook that is in a turn anyway may go deeper than its tenant is woken for, and what
        // a hold has put off waits for a slot too.
        let is_scarce = dispatcher.free * 4 <= dispatcher.all;
        let is_idle = |changes: &Changes| changes.grants.is_empty() && changes.attempts.is_empty();
        assert!(
            is_scarce || changes.iter().all(is_idle),
            "the schedule left work stranded"
        );
    }

    let mut ample = simulation.clone();
    ample.concurrency = 10_000;
    let changes = settle(&mut ample);
    for tenant in simulation.tenants() {
        let leased = leased(&changes, tenant.no);
        check_count(tenant, leased.len() as u64, now);
        for row in rows(tenant) {
            check_reason(
                row,
                leased.contains(&row.delivery.id),
                [tenant, ample.tenant(tenant.no)],
                now,
            );
        }
    }
}

fn check_count(tenant: &StoredTenant, leased: u64, now: Time) {
    let demand = |(webhook, state): (_, &WebhookState)| {
        let retries = tenant
            .queues
            .get(webhook)?
            .rows()
            .filter(|row| matches!(row.lane, Lane::Retry | Lane::BulkRetry));
        let due_retries = retries.filter(|row| row.due_at <= now).count() as u64;
        Some(Demand {
            state: state.clone(),
            max_concurrency: tenant
                .setup
                .webhooks
                .get(webhook)
                .filter(|webhook| !webhook.deleted)?
                .max_concurrency,
            options: tenant.setup.webhooks[webhook].options.clone(),
            due_retries,
        })
    };
    let demands: Vec<_> = tenant.webhooks.iter().filter_map(demand).collect();
    let policy = &tenant.config.policy;
    let due = lacking_dispatcher(&demands, policy, tenant.state.pace, now).slots;
    if policy.pace.is_some() && demands.len() > 1 {
        // The count does not work out which webhook gets the pace, and one that does may have had a retry to send.
        assert_eq!(due > 0, leased > 0);
    } else {
        assert_eq!(due, leased);
    }
}

/// A delivery goes only if it waited for a dispatcher. If it did and stays, others have taken its place.
fn check_reason(row: &Pending, leased: bool, tenant: [&StoredTenant; 2], now: Time) {
    let [before, after] = tenant.map(|tenant| {
        let webhook = row.delivery.id.webhook;
        let circumstances = Circumstances {
            now,
            policy: &tenant.config.policy,
            state: &tenant.webhooks[&webhook],
            max_concurrency: tenant.setup.webhooks[&webhook].max_concurrency,
            options: &tenant.setup.webhooks[&webhook].options,
            pace: tenant.state.pace,
            ahead_in_pace: 0,
        };
        explain(row, &circumstances)
    });
    if leased {
        assert!(
            before.0 == WaitingOn::Dispatcher && before.1 <= Some(now),
            "{row:?} went despite {before:?}"
        );
    } else {
        assert_ne!(after.0, WaitingOn::Dispatcher, "{row:?} stayed");
    }
}

fn settle(simulation: &mut Simulation) -> Vec<Changes> {
    let now = simulation.now();
    std::iter::from_fn(|| simulation.step(now))
        .take(1000)
        .flat_map(|turn| turn.changes)
        .collect()
}

fn leased(changes: &[Changes], tenant: TenantNo) -> BTreeSet<DeliveryId> {
    let grants = changes
        .iter()
        .filter(|changes| changes.no == tenant)
        .flat_map(|changes| &changes.grants);
    grants.map(|grant| grant.delivery).collect()
}

fn rows(tenant: &StoredTenant) -> impl Iterator<Item = &Pending> {
    tenant.queues.values().flat_map(|table| table.rows())
}
