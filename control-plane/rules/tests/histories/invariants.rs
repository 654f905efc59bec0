//! What holds in every history, checked against a record that is kept apart from the rules' own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use malote_rules::decisions::{Answer, Changes, Command, Input, Reply};
use malote_rules::domain::*;
use malote_rules::simulation::{Simulation, StoredTenant, Turn};

/// No history has the rows to keep this many turns busy at one moment.
const TURNS_AT_ONCE: u32 = 300;

/// What has happened so far.
#[derive(Default)]
pub struct Ledger {
    tenants: BTreeMap<TenantNo, Account>,
    /// The deliveries that callers were told of.
    promised: usize,
    /// The time of the last turn, and how many there were then.
    latest: (Time, u32),
}

#[derive(Default)]
struct Account {
    /// Each with the key whose order it keeps.
    unfinished: BTreeMap<DeliveryId, Option<Arc<str>>>,
    finished: BTreeSet<DeliveryId>,
    /// The webhooks as the last turn left them.
    webhooks: BTreeMap<WebhookNo, WebhookState>,
    pace: Option<Pace>,
    /// The start of the pace's latest window, and the first attempts leased in it.
    window: Option<(Time, u32)>,
    /// Deliveries that expired, and that the tenant was not told of.
    untold: i64,
    /// Whether any policy of the tenant has dropped a paused webhook's deliveries.
    may_drop: bool,
}

impl Ledger {
    pub fn check(&mut self, turn: &Turn, simulation: &Simulation) {
        let now = turn.moment.now;
        self.latest = (
            now,
            if self.latest.0 == now {
                self.latest.1 + 1
            } else {
                1
            },
        );
        assert!(
            self.latest.1 < TURNS_AT_ONCE,
            "turns repeat without progress"
        );
        for answer in &turn.answers {
            self.promised += match answer {
                Answer::Published(results) => results
                    .iter()
                    .map(|result| result.deliveries as usize)
                    .sum(),
                Answer::Reply(reply) => usize::from(matches!(reply, Reply::Created(_))),
                _ => 0,
            };
        }
        let leases: usize = turn.changes.iter().map(|tenant| tenant.grants.len()).sum();
        assert!(
            leases
                <= if turn.moment.held {
                    0
                } else {
                    turn.dispatcher.free as usize
                },
            "leases without credit"
        );

        for changes in &turn.changes {
            let (account, tenant) = (
                self.tenants.entry(changes.no).or_default(),
                simulation.tenant(changes.no),
            );
            let unsent = |kind| {
                matches!(
                    kind,
                    &Some(ErrorKind::BreakerOpen | ErrorKind::WaitingForOrder)
                )
            };
            assert!(
                !turn.moment.held || !changes.attempts.iter().any(unsent),
                "an attempt was spent during a hold"
            );
            account.follow_deliveries(changes, &tenant.config.policy);
            account.check_pace(changes, tenant, now);
            for grant in &changes.grants {
                let row = tenant.row(grant.delivery).expect("a lease has its row");
                account.check_key(row);
                account.check_pause(row, tenant, &turn.inputs);
                check_room(row, tenant, now);
                // A head that proves to have expired frees its key only after the turn's leases.
                if !is_by_hand(row)
                    && changes
                        .finished
                        .iter()
                        .all(|it| it.delivery.history.cancel_reason != Some(CancelReason::Expired))
                {
                    check_order(row, tenant, turn.dispatcher.free > 90, now);
                }
            }
            account.webhooks.extend(changes.webhooks.iter().cloned());
        }
    }

    /// Nothing stays stuck, and nothing is lost or left untold.
    pub fn check_the_end(&self, simulation: &Simulation) {
        for (no, account) in &self.tenants {
            assert_eq!(
                account.unfinished,
                BTreeMap::new(),
                "stuck in {:?}",
                simulation.tenant(*no).webhooks
            );
            assert_eq!(
                simulation.tenant(*no).state.schedule,
                Schedule::default(),
                "an idle tenant still gets turns"
            );
            assert_eq!(
                account.untold, 0,
                "expired deliveries and their notifications differ"
            );
        }
        assert_eq!(
            self.tenants
                .values()
                .map(|account| account.finished.len())
                .sum::<usize>(),
            self.promised
        );
    }
}

impl Account {
    /// Every delivery gets one final status.
    fn follow_deliveries(&mut self, changes: &Changes, policy: &Policy) {
        self.may_drop |= policy.while_paused == WhilePaused::Drop;
        for Pending { delivery, .. } in &changes.queued {
            assert!(
                !self.finished.contains(&delivery.id),
                "a finished delivery came back"
            );
            if let Some(event) = changes
                .events
                .iter()
                .find(|event| event.seq == delivery.id.seq)
            {
                let ordered = policy.ordering.is_some()
                    && !matches!(delivery.history.origin, Origin::Redelivery(_));
                self.unfinished
                    .insert(delivery.id, event.ordering_key.clone().filter(|_| ordered));
            }
        }
        for Finished {
            delivery: Delivery { id, history, .. },
            ending,
        } in &changes.finished
        {
            assert!(self.finished.insert(*id), "a delivery ended twice");
            self.unfinished.remove(id);
            let successes = history
                .attempts
                .iter()
                .filter(|attempt| attempt.error_kind.is_none())
                .count();
            assert_eq!(successes, usize::from(*ending == Ending::Succeeded));
            assert_eq!(
                history.cancel_reason.is_some(),
                *ending == Ending::Cancelled
            );
            let is_for_a_pause = matches!(
                history.cancel_reason,
                Some(CancelReason::Paused | CancelReason::Plan)
            );
            assert!(
                self.may_drop || !is_for_a_pause,
                "a pause cancelled a delivery under a policy that holds"
            );
            self.untold += i64::from(history.cancel_reason == Some(CancelReason::Expired));
        }
        for notification in &changes.notifications {
            if let Notice::Expired(count) = notification.notice {
                self.untold -= count as i64;
            }
        }
    }

    /// No window of the pace gets more than its share, and windows do not overlap.
    fn check_pace(&mut self, changes: &Changes, tenant: &StoredTenant, now: Time) {
        let pace = tenant.config.policy.pace;
        if std::mem::replace(&mut self.pace, pace) != pace {
            self.window = None;
        }
        let Some(Pace { deliveries, per_ms }) = pace else {
            return;
        };
        let rows = changes
            .grants
            .iter()
            .filter_map(|grant| tenant.row(grant.delivery));
        for _ in rows.filter(|row| row.is_untried() && !is_by_hand(row)) {
            let start = tenant
                .state
                .pace
                .expect("a first attempt starts a window")
                .start;
            assert!(start <= now && now < start.plus(per_ms));
            let (previous, used) = self.window.unwrap_or((start, 0));
            assert!(
                start == previous || start >= previous.plus(per_ms),
                "windows overlap"
            );
            let used = if start == previous { used + 1 } else { 1 };
            assert!(used <= deliveries, "the pace was exceeded");
            self.window = Some((start, used));
        }
    }

    /// No key is overtaken.
    fn check_key(&self, leased: &Pending) {
        let id = leased.delivery.id;
        let Some(key) = &self.unfinished[&id] else {
            return;
        };
        let mut earlier = self
            .unfinished
            .range(..id)
            .filter(|(other, _)| other.webhook == id.webhook);
        assert!(
            earlier.all(|(_, other)| other.as_ref() != Some(key)),
            "{leased:?} overtook its key"
        );
    }

    /// Nothing but a test is leased to a paused webhook.
    fn check_pause(&self, leased: &Pending, tenant: &StoredTenant, inputs: &[Input]) {
        let webhook = leased.delivery.id.webhook;
        let mut paused = self
            .webhooks
            .get(&webhook)
            .is_some_and(|state| state.paused.is_some());
        for input in inputs {
            match input {
                Input::Command(id, command) if *id == tenant.id => match **command {
                    Command::Pause(no) if no == webhook => paused = true,
                    Command::Reactivate(no) if no == webhook => paused = false,
                    _ => {}
                },
                _ => {}
            }
        }
        assert!(
            leased.is_test() || (!paused && tenant.config.plan_has_webhooks),
            "leased to a paused webhook"
        );
    }
}

/// A lease keeps to the webhook's concurrency and breaker.
fn check_room(leased: &Pending, tenant: &StoredTenant, now: Time) {
    let webhook = leased.delivery.id.webhook;
    let subscription = &tenant.setup.webhooks[&webhook];
    assert!(!subscription.deleted, "leased to a deleted webhook");
    let WebhookState {
        backlog, breaker, ..
    } = &tenant.webhooks[&webhook];
    assert!(
        backlog.in_flight() <= subscription.max_concurrency,
        "the concurrency was exceeded"
    );
    if let Some(retry_at) = breaker.retry_at.filter(|_| !is_by_hand(leased)) {
        assert!(
            retry_at <= now && breaker.probe == Some(leased.seq()),
            "a lease passed the breaker"
        );
    }
}

/// A lease passes nothing that should have gone first.
fn check_order(leased: &Pending, tenant: &StoredTenant, has_slots: bool, now: Time) {
    let (webhook, bulk) = (leased.delivery.id.webhook, leased.delivery.history.bulk);
    let WebhookState {
        backlog, breaker, ..
    } = &tenant.webhooks[&webhook];
    if leased.is_untried() && breaker.probe.is_none() && tenant.setup.policy.pace.is_some() {
        // Under a pace the order of publishing holds across webhooks, whichever of them the turn has loaded.
        let rank = |row: &Pending| (row.delivery.history.bulk, row.seq());
        for (no, _) in tenant
            .webhooks
            .iter()
            .filter(|(_, state)| state.schedule.pace_rank.is_some())
        {
            let waiting = tenant.queues[no].rows().filter(|row| row.lane.is_paced());
            let passed = waiting
                .filter(|row| tenant.webhooks[no].backlog.drops(row).is_none())
                .find(|row| rank(row) < rank(leased));
            assert!(
                !has_slots || passed.is_none(),
                "{leased:?} passed {passed:?} in the pace"
            );
        }
    }
    for row in tenant.queues[&webhook]
        .rows()
        .filter(|row| backlog.drops(row).is_none())
    {
        let passed = match row.lane {
            Lane::Fresh if bulk && breaker.probe.is_none() => leased.is_untried(),
            Lane::Retry if bulk && breaker.probe.is_none() => row.due_at <= now,
            Lane::Fresh | Lane::BulkFresh => {
                leased.is_untried() && row.lane.is_bulk() == bulk && row.seq() < leased.seq()
            }
            _ => false,
        };
        assert!(!passed, "{leased:?} passed {row:?}");
    }
}

/// Whether a lease is of a test, or of a redelivery's first attempt.
fn is_by_hand(row: &Pending) -> bool {
    row.is_test()
        || (row.is_untried() && matches!(row.delivery.history.origin, Origin::Redelivery(_)))
}
