//! What PostgreSQL holds for the rules, in memory: it answers the same scans and applies the same changes.
//!
//! Events and the log are left to whoever watches the turns, so no event is ever a duplicate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::domain::{
    DeliveryId, Lane, Pending, Place, Seq, TenantConfig, TenantId, TenantNo, TenantState, WebhookNo, WebhookState,
};
use crate::rules::{Changes, Input, Loaded, Range, Scan};

/// All that is stored about a tenant.
#[derive(Clone)]
pub struct StoredTenant {
    pub id: TenantId,
    pub no: TenantNo,
    pub config: Arc<TenantConfig>,
    pub state: TenantState,
    pub webhooks: BTreeMap<WebhookNo, WebhookState>,
    pub queues: BTreeMap<WebhookNo, Table>,
}

impl StoredTenant {
    pub(super) fn new(id: TenantId, no: TenantNo, config: TenantConfig) -> Self {
        let (webhooks, queues) = Default::default();
        Self { id, no, config: Arc::new(config), state: TenantState::default(), webhooks, queues }
    }

    /// A delivery's row in the queue.
    pub fn row(&self, id: DeliveryId) -> Option<&Pending> {
        self.queues.get(&id.webhook)?.rows.get(&id.seq)
    }

    /// What a window is opened with. The rows that the inputs name leave the queue.
    pub(super) fn load(&mut self, inputs: &[Input]) -> Loaded {
        let named = inputs.iter().flat_map(Input::deliveries).filter(|(tenant, _)| **tenant == self.id);
        Loaded {
            named: named.filter_map(|(_, id)| self.queues.get_mut(&id.webhook)?.remove(id.seq)).collect(),
            id: self.id.clone(),
            no: self.no,
            config: self.config.clone(),
            state: self.state.clone(),
            webhooks: self.webhooks.iter().map(|(no, state)| (*no, state.clone())).collect(),
            namesakes: vec![],
        }
    }

    pub(super) fn scan(&self, scan: &Scan) -> Vec<Pending> {
        self.queues.get(&scan.webhook).map_or(vec![], |table| table.scan(&scan.range, scan.limit))
    }

    pub(super) fn commit(&mut self, changes: &Changes) {
        for id in &changes.removed {
            self.queues.entry(id.webhook).or_default().remove(id.seq);
        }
        for row in &changes.queued {
            self.queues.entry(row.delivery.id.webhook).or_default().insert(row.clone());
        }
        self.webhooks.extend(changes.webhooks.iter().cloned());
        self.webhooks.retain(|no, _| !changes.forgotten.contains(no));
        if changes.state_changed {
            self.state = changes.state.clone();
        }
    }
}

/// One webhook's rows of the queue, with the table's indexes.
#[derive(Clone, Default)]
pub struct Table {
    rows: BTreeMap<Seq, Pending>,
    by_lane: BTreeSet<(Lane, Place)>,
    by_key: BTreeSet<(Arc<str>, Seq)>,
}

impl Table {
    /// Its rows, oldest first.
    pub fn rows(&self) -> impl Iterator<Item = &Pending> {
        self.rows.values()
    }

    fn insert(&mut self, row: Pending) {
        if row.lane != Lane::Follower {
            self.by_lane.insert((row.lane, row.place()));
        }
        self.by_key.extend(row.key.clone().map(|key| (key, row.seq())));
        let replaced = self.rows.insert(row.seq(), row);
        assert!(replaced.is_none(), "a row was written twice, which the table's primary key forbids");
    }

    fn remove(&mut self, seq: Seq) -> Option<Pending> {
        let row = self.rows.remove(&seq)?;
        self.by_lane.remove(&(row.lane, row.place()));
        if let Some(key) = &row.key {
            self.by_key.remove(&(key.clone(), seq));
        }
        Some(row)
    }

    fn scan(&self, range: &Range, limit: usize) -> Vec<Pending> {
        let seqs: &mut dyn Iterator<Item = Seq> = match range {
            Range::Lane(lane, from) => {
                &mut self.by_lane.range((*lane, *from)..).map_while(move |(of, place)| (of == lane).then_some(place.1))
            }
            Range::Key(key, from) => {
                &mut self.by_key.range((key.clone(), *from)..).map_while(move |(of, seq)| (of == key).then_some(*seq))
            }
            Range::All(from) => &mut self.rows.range(from..).map(|(seq, _)| *seq),
        };
        seqs.take(limit).map(|seq| self.rows[&seq].clone()).collect()
    }
}
