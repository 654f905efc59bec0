//! The sums that are stored with a tenant and its webhooks agree with their rows in the queue.

use std::collections::BTreeSet;

use malote_rules::domain::{Amount, Backlog, Lane, Pending};
use malote_rules::simulation::StoredTenant;

pub fn check(tenant: &StoredTenant) {
    check_tenant(tenant);
    for (webhook, table) in &tenant.queues {
        let rows: Vec<_> = table.rows().collect();
        let Some(state) = tenant.webhooks.get(webhook) else {
            assert!(rows.is_empty(), "rows outlived their webhook's state");
            continue;
        };
        check_backlog(&state.backlog, &rows);
        check_keys(&state.backlog, &rows);
        if let Some(probe) = state.breaker.probe {
            assert!(
                rows.iter()
                    .any(|row| row.seq() == probe && row.lane == Lane::Leased),
                "the probe is not in flight"
            );
        }
    }
}

/// The tenant's totals and schedule, which stand in for the webhooks that a turn does not load,
/// agree with all its webhooks. Consumers' leases take nothing of the dispatchers.
fn check_tenant(
    StoredTenant {
        state,
        webhooks,
        queues,
        ..
    }: &StoredTenant,
) {
    let leased = queues
        .values()
        .flat_map(|table| table.rows())
        .filter(|row| {
            row.progress
                .lease
                .is_some_and(|lease| lease.dispatcher.is_some())
        });
    let in_flight = leased.fold(Amount::default(), |sum, row| {
        sum + Amount::of_lease(row.lease_bytes())
    });
    let paced = webhooks
        .values()
        .filter(|webhook| webhook.schedule.pace_rank.is_some())
        .count();
    assert_eq!(
        (state.totals.in_flight, state.totals.paced as usize),
        (in_flight, paced)
    );
    for webhook in webhooks.values() {
        assert_eq!(
            state.schedule.earliest(webhook.schedule.times),
            state.schedule,
            "no lookup will find {webhook:?}"
        );
    }
}

fn check_backlog(backlog: &Backlog, rows: &[&Pending]) {
    assert_eq!(backlog.floor.is_none(), rows.is_empty(), "{backlog:?}");
    let mut counts = [0; Lane::ALL.len()];
    let mut dropped = 0;
    for row in rows {
        assert!(backlog.floor <= Some(row.seq()), "a row is below the floor");
        assert_eq!(row.lane == Lane::Leased, row.progress.lease.is_some());
        if backlog.drops(row).is_some() {
            dropped += 1;
            assert!(
                backlog.sweep_from.is_some_and(|from| from <= row.seq()),
                "no sweep will find a dropped row"
            );
        } else {
            counts[row.lane as usize] += 1;
            let bound = backlog.lanes.get(&row.lane).map(|lane| lane.from);
            assert!(
                bound.is_some_and(|from| from <= row.place()),
                "no scan will find {row:?} in {backlog:?}"
            );
        }
    }
    assert_eq!(
        (Lane::ALL.map(|lane| backlog.count(lane)), backlog.dropped),
        (counts, dropped)
    );
    assert_eq!(
        backlog.bytes,
        rows.iter()
            .map(|row| u64::from(row.lease_bytes()))
            .sum::<u64>()
    );
    assert!(
        backlog.lanes.values().all(|lane| lane.count > 0),
        "an empty lane is listed"
    );
}

/// The first row of a key is free to go, and no other is.
fn check_keys(backlog: &Backlog, rows: &[&Pending]) {
    let mut keys = BTreeSet::new();
    for row in rows {
        let first = row.key.as_ref().is_none_or(|key| keys.insert(key));
        assert!(
            first != row.lane.follows() || backlog.drops(row).is_some(),
            "{row:?} is in the wrong lane"
        );
    }
}
