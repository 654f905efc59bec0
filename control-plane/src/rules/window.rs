//! The course of one turn.

use std::collections::HashMap;

use super::credit::Credit;
use super::input::{Answer, Input, Reply};
use super::scan::{self, Scan};
use super::tenant::{Changes, Loaded, Tenant};
use super::{fairness, publishing};
use crate::domain::{Pending, Seq, TenantId, Time};
use crate::limits;

/// The operator's choices.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub retention_ms: u64,
    /// A lease lasts the policy's timeout plus this.
    pub lease_margin_ms: u64,
    /// About how many rows one round loads, and how many attempts one turn starts.
    pub window: usize,
}

impl Settings {
    /// The lowest seq that is still within the retention.
    pub fn kept_from(&self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.retention_ms))
    }

    /// The lowest seq of an event whose id still marks a duplicate.
    pub fn duplicates_from(&self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.retention_ms.min(limits::DUPLICATE_WINDOW_MS)))
    }
}

/// All that a turn knows of the world besides its tenants.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub now: Time,
    /// Whether operators hold the fleet.
    pub held: bool,
    /// For jitter and lease tokens.
    pub seed: u64,
}

/// The locked tenants of one turn, with as much of their queues as it needs.
pub struct Window {
    settings: Settings,
    tenants: Vec<Tenant>,
    positions: HashMap<TenantId, usize>,
    /// Deliveries created so far.
    created: usize,
    round: u32,
    leased: bool,
}

impl Window {
    /// Begins a turn. A tenant that an input names and that is not among these does not exist.
    pub fn open(settings: Settings, moment: Moment, tenants: Vec<Loaded>) -> Self {
        let positions = tenants.iter().enumerate().map(|(position, tenant)| (tenant.id.clone(), position)).collect();
        let tenants = tenants.into_iter().map(|tenant| Tenant::open(tenant, settings, moment)).collect();
        Self { settings, tenants, positions, created: 0, round: 0, leased: false }
    }

    /// Carries out an input. All inputs come before [`Window::decide`].
    pub fn apply(&mut self, input: &Input) -> Answer {
        match input {
            Input::Publish(_) if self.created >= limits::DELIVERIES_PER_REQUEST => Answer::Deferred,
            Input::Publish(events) => {
                let batch: Vec<_> = events.iter().map(|(id, event)| (self.positions.get(id).copied(), event)).collect();
                match publishing::publish(&mut self.tenants, &batch) {
                    Ok(results) => {
                        self.created += results.iter().map(|result| result.deliveries as usize).sum::<usize>();
                        Answer::Published(results)
                    }
                    Err(refusal) => Answer::Refused(refusal),
                }
            }
            Input::Outcomes(id, outcomes) => {
                if let Some(Tenant { webhooks, cx, .. }) = self.tenant(id) {
                    for outcome in outcomes {
                        if let Some(webhook) = webhooks.get_mut(&outcome.delivery.webhook) {
                            webhook.conclude(outcome, cx);
                        }
                    }
                }
                Answer::Reply(Reply::Done)
            }
            Input::Command(id, command) => {
                Answer::Reply(self.tenant(id).map_or(Reply::NoWebhook, |tenant| tenant.obey(command)))
            }
        }
    }

    /// Does what is due, taking leases from `credit`. Until it returns no scans, [`Window::supply`] their rows and call
    /// it again.
    pub fn decide(&mut self, credit: &mut Credit) -> Vec<Scan> {
        if !self.leased {
            if self.round < limits::TURN_ROUNDS {
                for Tenant { webhooks, cx, .. } in &mut self.tenants {
                    webhooks.values_mut().for_each(|webhook| webhook.do_chores(cx));
                }
                self.round += 1;
                let mut scans = scan::fronts(&mut self.tenants, credit, self.settings.window);
                scans.extend(self.settle_keys());
                if !scans.is_empty() {
                    return scans;
                }
            }
            self.settle_keys();
            fairness::serve(&mut self.tenants, credit, self.settings.window);
            self.leased = true;
        }
        self.settle_keys()
    }

    /// Takes the rows that a scan found, in its order.
    pub fn supply(&mut self, scan: &Scan, rows: Vec<Pending>) {
        if let Some(Tenant { webhooks, cx, .. }) = self.tenant(&scan.tenant_id)
            && let Some(webhook) = webhooks.get_mut(&scan.webhook)
        {
            webhook.supply(scan, rows, cx);
        }
    }

    /// Ends the turn.
    pub fn close(self) -> Vec<Changes> {
        self.tenants.into_iter().map(Tenant::close).collect()
    }

    /// Frees the keys whose head is known, and returns the scans for the others. No turn ends with one of those left.
    fn settle_keys(&mut self) -> Vec<Scan> {
        let mut scans = vec![];
        for Tenant { webhooks, cx, .. } in &mut self.tenants {
            for webhook in webhooks.values_mut() {
                webhook.settle_keys(cx);
                scans.extend(webhook.heads(cx));
            }
        }
        scans
    }

    fn tenant(&mut self, id: &TenantId) -> Option<&mut Tenant> {
        self.tenants.get_mut(*self.positions.get(id)?)
    }
}
