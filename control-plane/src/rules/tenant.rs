//! A tenant during a turn: what is loaded for it, and what changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::webhook::Webhook;
use super::window::{Moment, Settings};
use super::{pace, schedule};
use crate::domain::{
    BodyFormat, DeliveryId, ErrorKind, Event, Finished, Lease, Notice, Notification, Pending, Policy, Schedule, Seq,
    TenantConfig, TenantId, TenantNo, TenantState, Time, WebhookNo, WebhookState,
};

/// What a window is opened with, for one locked tenant.
pub struct Loaded {
    pub id: TenantId,
    pub no: TenantNo,
    pub config: Arc<TenantConfig>,
    pub state: TenantState,
    /// Every stored state of its webhooks.
    pub webhooks: Vec<(WebhookNo, WebhookState)>,
    /// The rows that the inputs name, removed from the queue: most are about to finish. The changes put back the rest.
    pub named: Vec<Pending>,
    /// The published events since [`Settings::duplicates_from`] that have an id which the inputs chose.
    pub namesakes: Vec<Event>,
}

/// What a turn did to one tenant.
pub struct Changes {
    pub id: TenantId,
    pub no: TenantNo,
    pub state: TenantState,
    /// Whether `state` differs from what is stored.
    pub state_changed: bool,
    /// States to write.
    pub webhooks: Vec<(WebhookNo, WebhookState)>,
    /// Deleted webhooks whose state is no longer needed.
    pub forgotten: Vec<WebhookNo>,
    /// New events, in order.
    pub events: Vec<Event>,
    /// Rows to delete from the queue, before `queued` is inserted.
    pub removed: Vec<DeliveryId>,
    pub queued: Vec<Pending>,
    pub finished: Vec<Finished>,
    pub notifications: Vec<Notification>,
    /// Leases to send once all this is committed, in order.
    pub grants: Vec<Grant>,
    /// How each recorded attempt failed, if it did.
    pub attempts: Vec<Option<ErrorKind>>,
}

/// A lease for a dispatcher.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub delivery: DeliveryId,
    pub lease: Lease,
    pub body: BodyFormat,
    /// The stream whose offer it uses, and how many of its bytes.
    pub stream: u64,
    pub bytes: u32,
}

/// What the rules of a tenant's webhooks share.
pub struct Context {
    pub now: Time,
    pub held: bool,
    pub settings: Settings,
    pub config: Arc<TenantConfig>,
    pub random: fastrand::Rng,
    pub changes: Changes,
}

impl Context {
    /// The tenant's policy.
    pub fn policy(&self) -> &Policy {
        &self.config.policy
    }

    /// Hands out the tenant's next seq.
    pub fn next_seq(&mut self) -> Seq {
        let state = &mut self.changes.state;
        state.last_seq = state.last_seq.next().max(Seq::first_at(self.now));
        state.last_seq
    }

    /// Tells the tenant something about a webhook.
    pub fn notify(&mut self, webhook: WebhookNo, notice: Notice) {
        let seq = self.next_seq();
        self.changes.notifications.push(Notification { seq, webhook, notice });
    }
}

/// A tenant during a turn.
pub struct Tenant {
    pub cx: Context,
    /// Boxed, since a map makes room for eleven at once, and most tenants have one.
    pub webhooks: BTreeMap<WebhookNo, Box<Webhook>>,
    /// The events whose id would now mark a duplicate.
    pub namesakes: HashMap<Arc<str>, Event>,
    before: TenantState,
}

impl Tenant {
    /// Takes up a tenant where the last turn left it.
    pub fn open(loaded: Loaded, settings: Settings, moment: Moment) -> Self {
        let Loaded { id, no, config, state: before, webhooks: states, named, namesakes } = loaded;
        let mut states = BTreeMap::from_iter(states);
        let backlog = states.values().any(|state| pace::is_awaited(state, &config.policy));
        let pace = pace::roll(before.pace, config.policy.pace, backlog, moment.now);
        let changes = Changes {
            id,
            no,
            state: TenantState { pace, ..before },
            state_changed: false,
            webhooks: vec![],
            forgotten: vec![],
            events: vec![],
            removed: vec![],
            queued: vec![],
            finished: vec![],
            notifications: vec![],
            grants: vec![],
            attempts: vec![],
        };
        let random = fastrand::Rng::with_seed(moment.seed ^ ((no.0 as u64) << 32));
        let mut cx = Context { now: moment.now, held: moment.held, settings, config: config.clone(), random, changes };

        let mut webhooks = BTreeMap::new();
        for &no in config.webhooks.keys() {
            webhooks.insert(no, Box::new(Webhook::open(no, states.remove(&no), &mut cx)));
        }
        for (deleted, state) in states {
            webhooks.insert(deleted, Box::new(Webhook::open(deleted, Some(state), &mut cx)));
        }
        for row in named {
            if let Some(webhook) = webhooks.get_mut(&row.delivery.id.webhook) {
                webhook.queue.load(row, false);
            }
        }
        let namesakes = namesakes.into_iter().map(|event| (event.id.clone(), event)).collect();
        Self { cx, webhooks, namesakes, before }
    }

    /// Its requests in flight.
    pub fn in_flight(&self) -> u32 {
        self.webhooks.values().map(|webhook| webhook.in_flight()).sum()
    }

    /// Works out when it next needs a turn, and returns all that changed.
    pub fn close(self) -> Changes {
        let Self { mut cx, webhooks, before, .. } = self;
        let mut exact = Schedule::default();
        for webhook in webhooks.into_values() {
            let max_concurrency = webhook.max_concurrency.unwrap_or(0);
            let state = webhook.close(&mut cx);
            schedule::include(&mut exact, &state, max_concurrency, &cx);
        }
        cx.changes.state.schedule = schedule::steady(before.schedule, exact, cx.now);
        cx.changes.state_changed = cx.changes.state != before;
        cx.changes
    }
}
