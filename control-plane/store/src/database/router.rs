//! Which shard has a tenant, and which node has a shard. Nothing else in a replica decides that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use malote_rules::domain::{ShardNo, TenantId};
use moka::sync::Cache;
use tokio::sync::watch;

use super::{Database, lock};
use crate::Error;
use crate::sql::{Statement, sql};

const HAS_CITUS: Statement = Statement::new(malote_migrations::HAS_CITUS);

/// For how long a replica that has found one shard alone takes that for granted. It looks at every heartbeat.
const LAYOUT_TRUSTED: Duration =
    malote_migrations::NEW_SHARD_NOTICE.saturating_sub(Duration::from_millis(500));
/// The tenants whose shards a replica remembers.
const CACHED_ROUTES: u64 = 500_000;
/// For how long it remembers one. A tenant that is not found there is looked up again at once.
const ROUTE_CACHED: Duration = Duration::from_secs(3600);

/// A worker of a Citus cluster. Where a node is optional, `None` is the server of the database's URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub host: Arc<str>,
    pub port: u16,
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The shards, and where they are. It may be a moment old: Citus passes a statement on to a shard that has moved.
#[derive(Default, PartialEq)]
pub struct Layout {
    nodes: BTreeMap<ShardNo, Option<Node>>,
    pub(super) has_citus: bool,
}

impl Layout {
    /// All shards, in order.
    pub fn shards(&self) -> impl Iterator<Item = ShardNo> {
        self.nodes.keys().copied()
    }

    /// The worker that has a shard, if one does.
    pub fn node(&self, shard: ShardNo) -> Option<&Node> {
        self.nodes.get(&shard)?.as_ref()
    }

    /// The shards of each node.
    pub fn by_node(&self) -> BTreeMap<Option<Node>, Vec<ShardNo>> {
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        self.nodes
            .iter()
            .for_each(|(shard, node)| by_node.entry(node.clone()).or_default().push(*shard));
        by_node
    }
}

/// What a replica knows of all that.
pub(super) struct Router {
    layout: watch::Sender<Arc<Layout>>,
    /// When the reading of the layout began.
    read_at: Mutex<Option<Instant>>,
    routes: Cache<TenantId, ShardNo>,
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
    /// Fails if a shard's worker is known to be down.
    pub fn check(&self, shard: ShardNo) -> Result<(), Error> {
        match self
            .layout
            .borrow()
            .node(shard)
            .filter(|node| lock(&self.down).contains(node))
        {
            Some(node) => Err(Error::Unreachable(format!("the node {node} is down"))),
            None => Ok(()),
        }
    }

    /// Forgets every route, and that there may be only one shard.
    pub fn forget(&self) {
        self.routes.invalidate_all();
        *lock(&self.read_at) = None;
    }

    /// Whether every tenant is certainly in the first shard. A new shard stays empty for longer than this trusts.
    fn has_one_shard(&self) -> bool {
        let is_fresh = lock(&self.read_at).is_some_and(|at| at.elapsed() < LAYOUT_TRUSTED);
        is_fresh && self.layout.borrow().nodes.len() == 1
    }
}

impl Database {
    /// The layout as it was last read.
    pub fn layout(&self) -> Arc<Layout> {
        self.router.layout.borrow().clone()
    }

    /// Tells of each change of the layout.
    pub fn layouts(&self) -> watch::Receiver<Arc<Layout>> {
        self.router.layout.subscribe()
    }

    /// Reads the layout anew.
    pub async fn read_layout(&self) -> Result<Arc<Layout>, Error> {
        let (began, connection) = (
            Instant::now(),
            self.connect_to(None, ShardNo::FIRST, None).await?,
        );
        let rows = connection
            .pipeline(&[(sql!("router", "shards"), &[]), (HAS_CITUS, &[])])
            .await?;
        let nodes = rows[0].iter().map(|row| (row.get(0), None)).collect();
        let mut layout = Layout {
            nodes,
            has_citus: rows[1][0].try_get(0)?,
        };
        if layout.has_citus {
            let schemas = Vec::from_iter(
                layout
                    .shards()
                    .map(|shard| malote_migrations::schema(shard.0)),
            );
            for row in connection
                .query(sql!("router", "nodes"), &[&schemas])
                .await?
            {
                let node = Node {
                    host: row.try_get::<_, &str>(1)?.into(),
                    port: row.try_get::<_, i32>(2)? as u16,
                };
                layout.nodes.insert(row.try_get(0)?, Some(node));
            }
        }
        let mut read_at = lock(&self.router.read_at);
        if *read_at < Some(began) {
            if layout != *self.layout() {
                self.router.layout.send_replace(Arc::new(layout));
            }
            *read_at = Some(began);
        }
        Ok(self.layout())
    }

    /// A layout that has this shard.
    pub(super) async fn layout_with(&self, shard: ShardNo) -> Result<Arc<Layout>, Error> {
        let known = Some(self.layout()).filter(|layout| layout.nodes.contains_key(&shard));
        if let Some(layout) = known {
            Ok(layout)
        } else {
            self.read_layout().await
        }
    }

    /// Whether every tenant is certainly in the first shard.
    pub fn has_one_shard(&self) -> bool {
        self.router.has_one_shard()
    }

    /// The shard in which a tenant was last found. After a restore, or if its id was used again, it may be in another.
    pub fn remembered_shard(&self, tenant: &TenantId) -> Option<ShardNo> {
        if self.has_one_shard() {
            Some(ShardNo::FIRST)
        } else {
            self.router.routes.get(tenant)
        }
    }

    /// The same, or else the one that the directory has. A tenant that does not exist is looked for in the first.
    pub async fn shard_of(&self, tenant: &TenantId) -> Result<ShardNo, Error> {
        match self.remembered_shard(tenant) {
            Some(shard) => Ok(shard),
            None => Ok(Box::pin(self.read_routes(HashSet::from([tenant])))
                .await?
                .remove(tenant)
                .unwrap_or(ShardNo::FIRST)),
        }
    }

    /// Reads a tenant's route anew, and says whether it is in another shard than was remembered.
    pub async fn reroute(&self, tenant: &TenantId) -> Result<bool, Error> {
        let Some(before) = self
            .remembered_shard(tenant)
            .filter(|_| !self.has_one_shard())
        else {
            return Ok(false);
        };
        Ok(Box::pin(self.read_routes(HashSet::from([tenant])))
            .await?
            .get(tenant)
            .is_some_and(|now| *now != before))
    }

    /// The shards of those of these tenants that exist, as the directory has them now.
    pub async fn read_routes(
        &self,
        tenants: HashSet<&TenantId>,
    ) -> Result<HashMap<TenantId, ShardNo>, Error> {
        let (connection, tenants) = (
            self.connect_to(None, ShardNo::FIRST, None).await?,
            Vec::from_iter(tenants),
        );
        let rows = connection
            .transact(&[(sql!("router", "routes"), &[&tenants])])
            .await?
            .remove(0);
        let routes = rows
            .iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
            .collect::<Result<HashMap<_, _>, Error>>()?;
        for tenant in tenants {
            match routes.get(tenant) {
                Some(shard) if self.router.routes.get(tenant) == Some(*shard) => {}
                Some(shard) => self.router.routes.insert(tenant.clone(), *shard),
                None => self.router.routes.invalidate(tenant),
            }
        }
        Ok(routes)
    }

    /// Fails if a shard's worker is known to be down.
    pub fn check_shard(&self, shard: ShardNo) -> Result<(), Error> {
        self.router.check(shard)
    }

    /// Notes whether a worker answers.
    pub fn note_node(&self, node: &Node, is_up: bool) {
        let mut down = lock(&self.router.down);
        if is_up {
            down.remove(node)
        } else {
            down.insert(node.clone())
        };
    }
}
