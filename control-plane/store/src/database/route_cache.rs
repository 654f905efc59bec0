//! What a replica remembers in order to route: the layout, each tenant's shard, and which workers
//! are down. This file does no I/O; `routing` fills it from the database.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use malote_rules::domain::{ShardNo, TenantId};
use moka::sync::Cache;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::layout::{Layout, Node};
use crate::Error;

/// After a replica has read a layout with only one shard, it assumes for this long that there is no
/// other. It reads the layout again at every heartbeat.
const LAYOUT_TRUSTED: Duration =
    malote_migrations::NEW_SHARD_NOTICE.saturating_sub(Duration::from_millis(500));
/// The most tenants whose shards a replica remembers.
const CACHED_ROUTES: u64 = 500_000;
/// How long a replica remembers a tenant's shard. A tenant that is not found in that shard is
/// looked up again at once.
const ROUTE_CACHED: Duration = Duration::from_secs(3600);

/// A replica's cached view of where shards and tenants are.
pub(super) struct RouteCache {
    layout: watch::Sender<Arc<Layout>>,
    /// When the latest read of the layout began.
    read_at: Mutex<Option<Instant>>,
    pub routes: Cache<TenantId, ShardNo>,
    /// The workers that do not answer. Work for them fails at once, since waiting would hold
    /// connections that other work needs.
    down: Mutex<BTreeSet<Node>>,
}

impl Default for RouteCache {
    fn default() -> Self {
        let routes = Cache::builder()
            .max_capacity(CACHED_ROUTES)
            .time_to_live(ROUTE_CACHED)
            .build();
        Self {
            layout: watch::Sender::default(),
            read_at: Mutex::default(),
            routes,
            down: Mutex::default(),
        }
    }
}

impl RouteCache {
    /// The layout as it was last read.
    pub fn layout(&self) -> Arc<Layout> {
        self.layout.borrow().clone()
    }

    /// A receiver that is told of each change of the layout.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Layout>> {
        self.layout.subscribe()
    }

    /// Stores a layout whose read `began` at this time, unless a later read has stored one already.
    pub fn note_layout(&self, layout: Layout, began: Instant) {
        let mut read_at = self.read_at.lock();
        if *read_at < Some(began) {
            if layout != *self.layout() {
                self.layout.send_replace(Arc::new(layout));
            }
            *read_at = Some(began);
        }
    }

    /// Notes whether a worker answers.
    pub fn note_node(&self, node: &Node, is_up: bool) {
        let mut down = self.down.lock();
        if is_up {
            down.remove(node);
        } else {
            down.insert(node.clone());
        }
    }

    /// Fails if a shard's worker is known to be down.
    pub fn check(&self, shard: ShardNo) -> Result<(), Error> {
        match self
            .layout
            .borrow()
            .node(shard)
            .filter(|node| self.down.lock().contains(node))
        {
            Some(node) => Err(Error::Unreachable(format!("the node {node} is down"))),
            None => Ok(()),
        }
    }

    /// Forgets every route, and stops assuming that there is only one shard.
    pub fn forget(&self) {
        self.routes.invalidate_all();
        *self.read_at.lock() = None;
    }

    /// Whether every tenant is certainly in the first shard. A new shard takes no tenant for longer
    /// than [`LAYOUT_TRUSTED`], so a layout that fresh cannot be wrong about this.
    pub fn has_one_shard(&self) -> bool {
        let is_fresh = self
            .read_at
            .lock()
            .is_some_and(|at| at.elapsed() < LAYOUT_TRUSTED);
        is_fresh && self.layout.borrow().nodes.len() == 1
    }
}
