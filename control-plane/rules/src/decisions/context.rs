//! What the rules know during a turn, besides the webhook that they are working on.

use super::changes::Changes;
use super::fleet::Roster;
use super::policy::pace::Allowance;
use crate::domain::{
    Amount, Attempt, DUPLICATE_WINDOW_MS, Event, NewEvent, Notice, Notification, Policy, Retention,
    SECOND, Seq, TenantConfig, TenantId, Time, WebhookNo,
};

/// By how much a lease is put off from running out while outcomes of its tenant wait for a turn.
const LEASE_EXTENSION_MS: u64 = 2 * SECOND;

/// The operator's choices, and the size of a turn.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The installation's, or in a tenant's [`Context`] the one under its policy.
    pub retention_ms: u64,
    /// A lease lasts the policy's timeout plus this.
    pub lease_margin_ms: u64,
    /// About how many rows one round loads, and how many attempts one turn starts.
    pub window: usize,
    /// How many of either one tenant may have.
    pub share: usize,
}

impl Settings {
    /// Those for the tenants of a policy.
    pub fn under(self, policy: &Policy) -> Self {
        Self {
            retention_ms: Retention {
                ms: self.retention_ms,
            }
            .under(policy)
            .ms,
            ..self
        }
    }

    /// The lowest seq that is still within the retention.
    pub fn kept_from(&self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.retention_ms))
    }

    /// The lowest seq of an event whose id still marks a duplicate.
    pub fn duplicates_from(&self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.retention_ms.min(DUPLICATE_WINDOW_MS)))
    }
}

/// All that a turn knows of the world besides its tenants.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub now: Time,
    /// Whether operators hold the fleet.
    pub held: bool,
    /// For jitter, lease tokens and the choice of dispatchers.
    pub seed: u64,
    pub roster: Roster,
    /// Set for a few seconds after the replica, or its database, was away.
    pub recovery: Option<Recovery>,
    /// The tenants with outcomes that have reached the replica, but are not among this turn's inputs.
    pub outcomes_waiting: Vec<TenantId>,
}

/// The time that dispatchers get, after an outage of the control plane, to report the outcomes that they kept.
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    pub from: Time,
    pub until: Time,
}

/// What the rules of one tenant's webhooks share.
pub struct Context {
    pub now: Time,
    pub held: bool,
    pub settings: Settings,
    pub config: TenantConfig,
    pub roster: Roster,
    pub random: fastrand::Rng,
    /// What the tenant has in flight, over the whole fleet. It is current while leases are granted.
    pub in_flight: Amount,
    pub changes: Changes,
    recovery: Option<Recovery>,
    outcomes_waiting: bool,
}

impl Context {
    /// The context of the tenant whose changes these will be.
    pub fn new(
        changes: Changes,
        config: TenantConfig,
        settings: Settings,
        moment: &Moment,
    ) -> Self {
        Self {
            now: moment.now,
            held: moment.held,
            settings: settings.under(&config.policy),
            config,
            roster: moment.roster.clone(),
            random: fastrand::Rng::with_seed(moment.seed ^ ((changes.no.0 as u64) << 32)),
            in_flight: changes.state.totals.in_flight,
            recovery: moment.recovery,
            outcomes_waiting: moment.outcomes_waiting.contains(&changes.id),
            changes,
        }
    }

    /// The tenant's policy.
    pub fn policy(&self) -> &Policy {
        &self.config.policy
    }

    /// What the tenant's pace allows.
    pub fn pace(&self) -> Allowance {
        Allowance::new(self.changes.state.pace, self.policy().pace, self.now)
    }

    /// Counts a first attempt, sent or not.
    pub fn use_pace(&mut self) {
        self.changes.state.pace = self.pace().after_one();
    }

    /// Until when a lease that was granted at this time lasts on although it has run out, because its outcome may have
    /// been kept from this turn through no fault of its dispatcher.
    pub fn lease_extension(&self, granted_at: Time) -> Option<Time> {
        let recovery = self
            .recovery
            .filter(|recovery| granted_at <= recovery.from && self.now < recovery.until);
        let waiting = self
            .outcomes_waiting
            .then(|| self.now.plus(LEASE_EXTENSION_MS));
        recovery.map(|recovery| recovery.until).or(waiting)
    }

    /// Hands out the tenant's next seq.
    pub fn next_seq(&mut self) -> Seq {
        let state = &mut self.changes.state;
        state.last_seq = state.last_seq.next().max(Seq::first_at(self.now));
        state.last_seq
    }

    /// Gives a new event its seq, and its id and time if it has none.
    pub fn new_event(&mut self, new: &NewEvent, deliveries: u32) -> Event {
        let seq = self.next_seq();
        Event {
            seq,
            id: new
                .id
                .clone()
                .unwrap_or_else(|| seq.event_id(self.changes.no).into()),
            event_type: new.event_type.clone(),
            data: Some(new.data.clone()),
            ordering_key: new.ordering_key.clone(),
            subject: new.subject.clone(),
            created_at: new.created_at.unwrap_or(seq.time()),
            origin: None,
            deliveries,
            traceparent: new.traceparent.clone(),
            test: false,
        }
    }

    /// Tells the tenant something about a webhook, if there is something to tell.
    pub fn notify(&mut self, webhook: WebhookNo, notice: Option<Notice>, cause: Option<&Attempt>) {
        if let Some(notice) = notice {
            let seq = self.next_seq();
            self.changes.notifications.push(Notification {
                seq,
                webhook,
                notice,
                cause: cause.cloned(),
            });
        }
    }
}
