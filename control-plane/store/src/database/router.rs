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

/// For how long a replica that has found one shard alone takes that for granted. It looks at every heartbeat.
const LAYOUT_TRUSTED: Duration =
    malote_migrations::NEW_SHARD_NOTICE.saturating_sub(Duration::from_millis(500));
/// The tenants whose shards a replica remembers.
const CACHED_ROUTES: u64 = 500_000;
/// For how long it remembers one. A tenant that is not found there is looked up again at once.
const ROUTE_CACHED: Duration = Duration::from_secs(3600);

/// What a replica knows of all that.
pub(super) struct Router {
    layout: watch::Sender<Arc<Layout>>,
    /// When the reading of the layout began.
    read_at: Mutex<Option<Instant>>,
    pub routes: Cache<TenantId, ShardNo>,
    /// The workers that do not answer. Work for them fails at once, where waiting would hold what others need.
    down: Mutex<BTreeSet<Node>>,
}

impl Default for Router {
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

impl Router {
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

    /// Forgets every route, and that there may be only one shard.
    pub fn forget(&self) {
        self.routes.invalidate_all();
        *self.read_at.lock() = None;
    }

    /// Whether every tenant is certainly in the first shard. A new shard stays empty for longer than this trusts.
    pub fn has_one_shard(&self) -> bool {
        let is_fresh = self
            .read_at
            .lock()
            .is_some_and(|at| at.elapsed() < LAYOUT_TRUSTED);
        is_fresh && self.layout.borrow().nodes.len() == 1
    }
}
