//! [`Database`] itself: its pools, what a clone of it is for, and opening a connection to a node.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use malote_rules::domain::{ShardNo, TenantId};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::connection::Connection;
use super::copy::{self, CheckedCopy};
use super::guard::{self, Server};
use super::layout::Node;
use super::pool::{self, Hosts, Pool, Pooled, Priority};
use super::pooler;
use super::route_cache::RouteCache;
use super::session::Session;
use super::setup::{self, Migrated, Outlived};
use super::shares::{Permit, Shares};
use crate::Error;

/// How to reach PostgreSQL.
#[derive(Clone)]
pub struct DatabaseConfig {
    pub url: String,
    /// The most connections to each server.
    pub pool_size: usize,
    /// Whether to prepare statements. Turn it off behind a pooler that loses them.
    pub prepared_statements: bool,
}

/// A handle on the database, with a pool of connections for each node that is used. Clones share
/// the pools, and can differ in their shard and priority.
#[derive(Clone)]
pub struct Database {
    config: Arc<DatabaseConfig>,
    pools: Arc<Mutex<HashMap<Option<Node>, Arc<Pool>>>>,
    priority: Priority,
    pub(super) shares: Arc<Shares>,
    pub(super) route_cache: Arc<RouteCache>,
    /// The copy of the database that was last found whole. It is `None` until the database has been
    /// used.
    copy: watch::Sender<Option<Arc<CheckedCopy>>>,
    pub(super) target: Target,
    /// Whether connections go straight to the shard's node, and not through Citus's coordinator.
    pub(super) on_node: bool,
    /// Whether this is Malote's own database, where every transaction begins with the [`guard`].
    pub(super) guarded: bool,
    /// No pool hands out a connection that was opened before this time.
    renewed_at: watch::Sender<Instant>,
}

/// Which shard a [`Database`]'s connections are for.
#[derive(Clone)]
pub(super) enum Target {
    Shard(ShardNo),
    /// The shard of this tenant. The connections count against the tenant's share.
    Tenant(TenantId),
}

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
            // Tenants' shares leave a quarter of the connections to edits, maintenance and the
            // operator.
            shares: Shares::new(usual - usual / 4),
            route_cache: Arc::default(),
            copy: watch::Sender::default(),
            target: Target::Shard(ShardNo::FIRST),
            on_node: false,
            guarded: true,
            renewed_at: watch::Sender::new(Instant::now()),
        })
    }

    /// Like [`new`](Self::new), but first finds out whether a pooler loses prepared statements, and
    /// prepares none if so.
    pub async fn open(config: &DatabaseConfig) -> Result<Self, Error> {
        let database = Self::new(config)?;
        if !database.config.prepared_statements
            || pooler::keeps_prepared_statements(&config.url).await?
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

    /// Like [`new`](Self::new), for a database that is not Malote's, such as the one with an
    /// application's outbox.
    pub fn foreign(config: &DatabaseConfig) -> Result<Self, Error> {
        Ok(Self {
            guarded: false,
            ..Self::new(config)?
        })
    }

    /// A handle for short work that nothing else may starve. It may use the reserved connections,
    /// so the caller must bound how many it holds.
    pub fn urgent(&self) -> Self {
        Self {
            priority: Priority::Urgent,
            ..self.clone()
        }
    }

    /// A handle for this tenant's shard, which takes no more connections than the tenant's share.
    pub fn for_tenant(&self, tenant: &TenantId) -> Self {
        Self {
            target: Target::Tenant(tenant.clone()),
            ..self.clone()
        }
    }

    /// A handle for this shard.
    pub fn for_shard(&self, shard: ShardNo) -> Self {
        Self {
            target: Target::Shard(shard),
            ..self.clone()
        }
    }

    /// A handle that connects straight to the shard's node, past Citus's coordinator. Its
    /// statements can name only that shard's tables.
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

    /// Looks for data that is older than the default retentions. It works on a database of any
    /// format, and finds nothing in one that stores its retentions already.
    pub async fn outlived_by_default(&self) -> Result<Outlived, Error> {
        setup::outlived_by_default(&self.config.url).await
    }

    /// Replaces every connection before its next use. An old session can stay in a state that the
    /// server has left, such as being read-only.
    pub fn renew_connections(&self) {
        self.renewed_at.send_replace(Instant::now());
    }

    /// The id of the installation. It is empty until the database has been used.
    pub fn installation(&self) -> Arc<str> {
        self.checked_copy()
            .map(|copy| copy.installation.clone())
            .unwrap_or_default()
    }

    /// A number that goes up with each restore. Anything that was cached under an earlier
    /// generation may be wrong.
    pub fn generation(&self) -> u64 {
        self.checked_copy().map_or(0, |copy| copy.generation)
    }

    /// A connection to a node, or with `None` to the server of the URL. The first call checks that
    /// the database is whole.
    pub(super) async fn connect_to(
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
            None if self.route_cache.layout().has_citus => Server::Coordinator,
            None => Server::Plain,
        };
        let client = self.client(node).await?;
        Ok(Connection::new(self.session(client, server, permit), shard))
    }

    /// Checks that the database is whole, and has the guard admit that copy of it from now on.
    pub(super) async fn check_copy(&self) -> Result<(), Error> {
        let session = self.session(self.client(None).await?, Server::Foreign, None);
        let unguarded = Connection::new(session, ShardNo::FIRST);
        let (identity, installation) = copy::inspect(&unguarded).await.map_err(guard::explain)?;
        self.copy.send_modify(|copy| {
            if copy
                .as_ref()
                .is_some_and(|known| *known.identity == *identity)
            {
                return;
            }
            let generation = copy.as_ref().map_or(0, |known| known.generation + 1);
            if generation > 0 {
                tracing::warn!(
                    installation,
                    "the database was restored, and is whole; forgetting what was cached"
                );
                self.route_cache.forget();
            }
            *copy = Some(Arc::new(CheckedCopy {
                identity: identity.into(),
                installation: installation.into(),
                generation,
            }));
        });
        Ok(())
    }

    fn checked_copy(&self) -> Option<Arc<CheckedCopy>> {
        self.copy.borrow().clone()
    }

    fn session(&self, client: Pooled, server: Server, permit: Option<Permit>) -> Session {
        Session {
            client: Some(client),
            _permit: permit,
            server,
            route_cache: self.route_cache.clone(),
            identity: self
                .copy
                .borrow()
                .as_ref()
                .map(|copy| copy.identity.clone()),
            renewed_at: self.renewed_at.clone(),
            prepares: self.config.prepared_statements,
            transaction: Mutex::default(),
            broken: false.into(),
        }
    }

    async fn client(&self, node: Option<Node>) -> Result<Pooled, Error> {
        let known = self.pools.lock().get(&node).cloned();
        let pool = match known {
            Some(pool) => pool,
            None => {
                let pool = Pool::new(
                    Hosts::new(&self.config.url, node.as_ref())?,
                    self.config.pool_size,
                );
                self.pools.lock().entry(node).or_insert(pool).clone()
            }
        };
        let renewed_at = *self.renewed_at.borrow();
        pool.get(self.priority, renewed_at).await
    }
}
