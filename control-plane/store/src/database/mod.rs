//! The way to the database: a pool of connections for each server, and the shard that a connection is for.
//!
//! Statements name a tenant's tables as `shard.queue`, and what all tenants share as `malote.keys`. On Citus a
//! connection goes to the coordinator, which reaches both, unless it is asked for [on a node](Database::on_node).

mod connection;
mod copy;
mod guard;
mod pool;
mod router;
pub(super) mod set_wise;
mod setup;
mod shares;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join_all};
use malote_rules::domain::{ShardNo, TenantId};
use tokio::sync::watch;
use tokio::time::timeout;

use self::copy::CheckedCopy;
use self::guard::{Begin, Server};
use self::pool::{Hosts, Pool, Pooled, Priority};
use self::router::Router;
use self::shares::{Permit, Shares};
use super::Error;
use super::sql::sql;
use crate::values::Row;

pub use self::connection::Connection;
pub use self::router::{Layout, Node};
pub use self::setup::{Migrated, Outlived};
pub use crate::sql::Query;

/// How long a call waits for its tenant's share of the connections.
const SHARE_WAIT: Duration = Duration::from_secs(8);

/// How to reach PostgreSQL.
#[derive(Clone)]
pub struct DatabaseConfig {
    pub url: String,
    /// The most connections to each server.
    pub pool_size: usize,
    /// Off for a pooler that does not follow prepared statements.
    pub prepared_statements: bool,
}

/// Pools of connections, one for each node that is used.
#[derive(Clone)]
pub struct Database {
    config: Arc<DatabaseConfig>,
    pools: Arc<Mutex<HashMap<Option<Node>, Arc<Pool>>>>,
    priority: Priority,
    shares: Arc<Shares>,
    router: Arc<Router>,
    /// `None` until the database has been used.
    copy: watch::Sender<Option<Arc<CheckedCopy>>>,
    target: Target,
    /// Whether it connects to the shard's own node.
    on_node: bool,
    /// Whether it is Malote's own, where every transaction begins with the [`guard`].
    guarded: bool,
    /// Connections from before this are not used again, in any of the pools.
    renewed_at: watch::Sender<Instant>,
}

/// What its connections are for.
#[derive(Clone)]
enum Target {
    Shard(ShardNo),
    /// That tenant's shard. They count against its share.
    Tenant(TenantId),
}

/// What each of some statements has found in a shard.
pub type Findings = (ShardNo, Vec<Vec<Row>>);

impl Database {
    /// Checks the URL. Connections are made when they are needed, and are for the first shard.
    pub fn new(config: &DatabaseConfig) -> Result<Self, Error> {
        let prepared_statements =
            config.prepared_statements && !pool::forbids_preparing(&config.url);
        let pool = Pool::new(Hosts::new(&config.url, None)?, config.pool_size);
        let usual = pool::usual_part(config.pool_size);
        Ok(Self {
            config: Arc::new(DatabaseConfig {
                prepared_statements,
                ..config.clone()
            }),
            pools: Arc::new(Mutex::new([(None, pool)].into())),
            priority: Priority::Usual,
            // A quarter is left to edits, maintenance and the operator.
            shares: Shares::new(usual - usual / 4),
            router: Arc::default(),
            copy: watch::Sender::default(),
            target: Target::Shard(ShardNo::FIRST),
            on_node: false,
            guarded: true,
            renewed_at: watch::Sender::new(Instant::now()),
        })
    }

    /// The same, once it has found out whether statements can be prepared.
    pub async fn open(config: &DatabaseConfig) -> Result<Self, Error> {
        let database = Self::new(config)?;
        if !database.config.prepared_statements
            || setup::keeps_prepared_statements(&config.url).await?
        {
            return Ok(database);
        }
        tracing::info!(
            "a pooler loses prepared statements, so none are used, as with --no-prepared-statements"
        );
        Self::new(&DatabaseConfig {
            prepared_statements: false,
            ..config.clone()
        })
    }

    /// Like [`new`](Self::new), for a database that is not Malote's, such as the one with an application's outbox.
    pub fn foreign(config: &DatabaseConfig) -> Result<Self, Error> {
        Ok(Self {
            guarded: false,
            ..Self::new(config)?
        })
    }

    /// The same pools, for short work that nothing else may starve. It has to bound how many connections it holds.
    pub fn urgent(&self) -> Self {
        Self {
            priority: Priority::Urgent,
            ..self.clone()
        }
    }

    /// The same pools, for this tenant's shard. It takes no more of them than the tenant's share.
    pub fn for_tenant(&self, tenant: &TenantId) -> Self {
        Self {
            target: Target::Tenant(tenant.clone()),
            ..self.clone()
        }
    }

    /// The same pools, for this shard.
    pub fn for_shard(&self, shard: ShardNo) -> Self {
        Self {
            target: Target::Shard(shard),
            ..self.clone()
        }
    }

    /// The same, past Citus's coordinator. Its statements can name only that shard's tables.
    pub fn on_node(self) -> Self {
        Self {
            on_node: true,
            ..self
        }
    }

    /// Brings the schema up to date, and then raises the number of shards to `shards`, if given.
    pub async fn migrate(&self, shards: Option<i32>) -> Result<Migrated, Error> {
        setup::migrate(&self.config.url, shards).await
    }

    /// What has outlived the default retentions, in a database of any format that has yet to be given its own.
    pub async fn outlived_by_default(&self) -> Result<Outlived, Error> {
        setup::outlived_by_default(&self.config.url).await
    }

    /// Checks that the database answers, admits this replica, and takes writes. After a restore, it is this call that
    /// takes up the new copy.
    pub async fn ping(&self) -> Result<(), Error> {
        let write = async || {
            self.connect()
                .await?
                .query(sql!("setup", "write_nothing"), &[])
                .await
                .map(drop)
        };
        match write().await {
            Err(Error::Replaced) => self.check_copy().await?,
            answer => return answer,
        }
        self.read_layout().await?;
        write().await
    }

    /// Replaces every connection before its next use. A session can keep a trouble that is over, such as being
    /// read-only.
    pub fn renew_connections(&self) {
        self.renewed_at.send_replace(Instant::now());
    }

    /// A connection on which each round trip is a transaction of its own.
    pub async fn connect(&self) -> Result<Connection, Error> {
        let (permit, shard) = match &self.target {
            Target::Shard(shard) => (None, *shard),
            Target::Tenant(tenant) => {
                let permit = timeout(SHARE_WAIT, self.shares.acquire(tenant)).await;
                let permit = permit.map_err(|_| Error::ShareInUse)?;
                // Only the frequent work that goes past the coordinator trusts a remembered route. It checks its
                // misses.
                if !self.on_node {
                    self.reroute(tenant).await?;
                }
                (Some(permit), self.shard_of(tenant).await?)
            }
        };
        let layout = OptionFuture::from(self.guarded.then(|| self.layout_with(shard)))
            .await
            .transpose()?;
        let node = layout
            .filter(|_| self.on_node)
            .and_then(|layout| layout.node(shard).cloned());
        if node.is_some() {
            self.router.check(shard)?;
        }
        self.connect_to(node, shard, permit).await
    }

    /// A connection in a transaction, which is rolled back unless [`Connection::commit`] ends it.
    pub async fn begin(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection.begin_with(&[]).await?;
        Ok(connection)
    }

    /// A connection in a read-only transaction, whose statements all see the same moment of a shard.
    pub async fn snapshot(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection
            .between(Some(Begin::Snapshot), &[], false)
            .await?;
        Ok(connection)
    }

    /// Runs statements in each of a node's shards, in one round trip. It tries even a node that is known to be down.
    pub async fn fan_out_on_node(
        &self,
        node: Option<Node>,
        shards: &[ShardNo],
        queries: &[Query<'_>],
    ) -> Result<Vec<Findings>, Error> {
        let Some(first) = shards.first() else {
            return Ok(vec![]);
        };
        let all = Vec::from_iter(
            shards
                .iter()
                .flat_map(|shard| queries.iter().map(|query| (*shard, *query))),
        );
        let connection = self.connect_to(node, *first, None).await?;
        let mut results = connection
            .between(Some(Begin::Usual), &all, true)
            .await?
            .into_iter();
        Ok(shards
            .iter()
            .map(|shard| (*shard, results.by_ref().take(queries.len()).collect()))
            .collect())
    }

    /// The same on all nodes at once. It leaves out the shards of a worker that fails.
    pub async fn fan_out(&self, queries: &[Query<'_>]) -> Result<Vec<Findings>, Error> {
        let nodes = self.layout_with(ShardNo::FIRST).await?.by_node();
        let nodes = nodes
            .into_iter()
            .filter(|(_, shards)| self.router.check(shards[0]).is_ok());
        let surveys = nodes.map(async |(node, shards)| {
            match self.fan_out_on_node(node.clone(), &shards, queries).await {
                Err(error) if node.is_some() && error.is_transient() => Ok(vec![]),
                findings => findings,
            }
        });
        Ok(join_all(surveys)
            .await
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    async fn connect_to(
        &self,
        node: Option<Node>,
        shard: ShardNo,
        permit: Option<Permit>,
    ) -> Result<Connection, Error> {
        if self.guarded && self.copy.borrow().is_none() {
            Box::pin(self.check_copy()).await?;
        }
        let server = match &node {
            _ if !self.guarded => Server::Foreign,
            Some(_) => Server::Worker,
            None if self.layout().has_citus => Server::Coordinator,
            None => Server::Plain,
        };
        Ok(Connection::new(
            self,
            self.client(node).await?,
            server,
            shard,
            permit,
        ))
    }

    async fn client(&self, node: Option<Node>) -> Result<Pooled, Error> {
        let known = lock(&self.pools).get(&node).cloned();
        let pool = match known {
            Some(pool) => pool,
            None => {
                let pool = Pool::new(
                    Hosts::new(&self.config.url, node.as_ref())?,
                    self.config.pool_size,
                );
                lock(&self.pools).entry(node).or_insert(pool).clone()
            }
        };
        let renewed_at = *self.renewed_at.borrow();
        pool.get(self.priority, renewed_at).await
    }
}

/// What these locks guard is whole at every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
