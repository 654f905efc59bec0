//! The one way to run a statement: typed, with a deadline, and with no session state, so that it passes a pooler.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use deadpool_postgres::{Object, Pool};
use futures_util::future::{OptionFuture, join_all};
use futures_util::{TryStreamExt, join};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Row, Statement};

use super::guard::Begin;
use super::shares::{Permit, Shares};
use super::sql::{Param, sql};
use super::{Error, connection, guard, setup};
use crate::domain::TenantId;
use crate::limits;

/// A statement and its parameters.
pub type Query<'a> = (&'static str, &'a [&'a dyn Param]);

/// How to reach PostgreSQL.
#[derive(Clone)]
pub struct DatabaseConfig {
    pub url: String,
    /// Connections for the API and maintenance. Turns have a few of their own.
    pub pool_size: usize,
    /// Off for a pooler that does not follow prepared statements.
    pub prepared_statements: bool,
}

/// A pool of connections.
#[derive(Clone)]
pub struct Database {
    config: Arc<DatabaseConfig>,
    pool: Pool,
    shares: Arc<Shares>,
    /// Whose share its connections count against.
    tenant: Option<TenantId>,
    /// Whether it is Malote's own, where every transaction begins with the [`guard`].
    guarded: bool,
    /// Connections from before this are not used again, in any of the pools.
    renewed_at: watch::Sender<Instant>,
}

impl Database {
    /// Checks the URL. Connections are made when they are needed.
    pub fn new(config: &DatabaseConfig) -> Result<Self, Error> {
        let prepared_statements = config.prepared_statements && !connection::forbids_preparing(&config.url);
        let config = Arc::new(DatabaseConfig { prepared_statements, ..config.clone() });
        // A quarter is left to edits, maintenance and the operator.
        let shares = Shares::new(config.pool_size - config.pool_size / 4);
        let pool = connection::pool(&config.url, config.pool_size)?;
        Ok(Self { shares, tenant: None, pool, config, guarded: true, renewed_at: watch::Sender::new(Instant::now()) })
    }

    /// The same, once it has found out whether statements can be prepared.
    pub async fn open(config: &DatabaseConfig) -> Result<Self, Error> {
        let database = Self::new(config)?;
        if !database.config.prepared_statements || setup::keeps_prepared_statements(&config.url).await? {
            return Ok(database);
        }
        tracing::info!("a pooler loses prepared statements, so none are used, as with --no-prepared-statements");
        Self::new(&DatabaseConfig { prepared_statements: false, ..config.clone() })
    }

    /// Like [`new`](Self::new), for a database that is not Malote's, such as the one with an application's outbox.
    pub fn foreign(config: &DatabaseConfig) -> Result<Self, Error> {
        Ok(Self { guarded: false, ..Self::new(config)? })
    }

    /// The same database through a separate pool, for work that nothing else may starve.
    pub fn with_own_pool(&self, pool_size: usize) -> Result<Self, Error> {
        let own = Self::new(&DatabaseConfig { pool_size, ..(*self.config).clone() })?;
        Ok(Self { renewed_at: self.renewed_at.clone(), ..own })
    }

    /// The same pool, of which it takes no more than this tenant's share.
    pub fn for_tenant(&self, tenant: &TenantId) -> Self {
        Self { tenant: Some(tenant.clone()), ..self.clone() }
    }

    /// Brings the schema up to date, and returns how many migrations that took.
    pub async fn migrate(&self) -> Result<usize, Error> {
        setup::migrate(&self.config.url).await
    }

    /// Checks that the database answers, admits this replica, and takes writes.
    pub async fn ping(&self) -> Result<(), Error> {
        self.connect().await?.query(sql!("setup", "write_nothing"), &[]).await.map(drop)
    }

    /// Replaces every connection before its next use. A session can keep a trouble that is over, such as being read-only.
    pub fn renew_connections(&self) {
        self.renewed_at.send_replace(Instant::now());
    }

    /// A connection on which each round trip is a transaction of its own.
    pub async fn connect(&self) -> Result<Connection, Error> {
        let permit = self.tenant.as_ref().map(|tenant| timeout(limits::SHARE_WAIT, self.shares.acquire(tenant)));
        Ok(Connection {
            _permit: OptionFuture::from(permit).await.transpose().map_err(|_| Error::ShareInUse)?,
            client: Some(self.client().await?),
            renewed_at: self.renewed_at.clone(),
            prepared: self.config.prepared_statements,
            guarded: self.guarded,
            in_transaction: AtomicBool::new(false),
            broken: AtomicBool::new(false),
        })
    }

    /// A connection in a transaction, which is rolled back unless [`Connection::commit`] ends it.
    pub async fn begin(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection.begin_with(&[]).await?;
        Ok(connection)
    }

    /// A connection in a read-only transaction, whose statements all see the same moment.
    pub async fn snapshot(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection.between(Some(Begin::Snapshot), &[], false).await?;
        Ok(connection)
    }

    async fn client(&self) -> Result<Object, Error> {
        let renewed_at = *self.renewed_at.borrow();
        loop {
            let client = self.pool.get().await?;
            if Object::metrics(&client).created >= renewed_at {
                return Ok(client);
            }
            drop(Object::take(client));
        }
    }
}

/// A pooled connection, in a transaction or not.
pub struct Connection {
    /// `None` only while being dropped.
    client: Option<Object>,
    _permit: Option<Permit>,
    renewed_at: watch::Sender<Instant>,
    prepared: bool,
    guarded: bool,
    in_transaction: AtomicBool,
    /// Set when it failed or fell silent. It is then closed instead of reused.
    broken: AtomicBool,
}

impl Connection {
    /// Runs a statement and returns its rows.
    pub async fn query(&self, sql: &'static str, params: &[&dyn Param]) -> Result<Vec<Row>, Error> {
        Ok(self.pipeline(&[(sql, params)]).await?.remove(0))
    }

    /// Runs a statement and returns its first row, if any.
    pub async fn query_opt(&self, sql: &'static str, params: &[&dyn Param]) -> Result<Option<Row>, Error> {
        Ok(self.query(sql, params).await?.into_iter().next())
    }

    /// Runs a statement that always has a row.
    pub async fn query_one(&self, sql: &'static str, params: &[&dyn Param]) -> Result<Row, Error> {
        self.query_opt(sql, params).await?.ok_or_else(|| Error::Unreadable("a row is missing".into()))
    }

    /// Runs statements that take no parameters, such as DDL, in the transaction that has begun.
    pub async fn script(&self, sql: &str) -> Result<(), Error> {
        debug_assert!(self.in_transaction.load(Relaxed), "it would bypass the guard");
        self.answer(async { Ok(self.client().batch_execute(sql).await?) }).await
    }

    /// Runs statements in order, in one round trip, and returns the rows of each.
    pub async fn pipeline(&self, queries: &[Query<'_>]) -> Result<Vec<Vec<Row>>, Error> {
        let alone = !self.in_transaction.load(Relaxed);
        self.between(alone.then_some(Begin::Unplanned), queries, alone).await
    }

    /// Begins a transaction and runs its first statements, in one round trip.
    pub async fn begin_with(&self, queries: &[Query<'_>]) -> Result<Vec<Vec<Row>>, Error> {
        self.between(Some(Begin::Usual), queries, false).await
    }

    /// Runs a transaction's last statements and commits, in one round trip. If one is refused, so is the commit.
    pub async fn commit_with(self, queries: &[Query<'_>]) -> Result<Vec<Vec<Row>>, Error> {
        self.between(None, queries, true).await
    }

    /// Runs statements as a transaction of their own, in one round trip.
    pub async fn transact(self, queries: &[Query<'_>]) -> Result<Vec<Vec<Row>>, Error> {
        self.between(Some(Begin::Usual), queries, true).await
    }

    /// Commits the transaction.
    pub async fn commit(self) -> Result<(), Error> {
        self.commit_with(&[]).await.map(drop)
    }

    async fn between(&self, begin: Option<Begin>, queries: &[Query<'_>], commit: bool) -> Result<Vec<Vec<Row>>, Error> {
        self.answer(async {
            // A request goes out when its future is first polled, in order, but only if it has nothing to wait for.
            // Preparing comes first, or a commit could overtake a statement that is being prepared.
            let mut runs = Vec::with_capacity(queries.len());
            for query in queries {
                match self.prepare(*query).await {
                    Ok(statement) => runs.push(self.run(*query, statement)),
                    // It may not fit a newer schema, and then the guard has the better explanation.
                    Err(error) => {
                        return join!(self.begin(begin), self.end(commit && begin.is_some())).0.and(Err(error.into()));
                    }
                }
            }
            // The first failure is the cause of those behind it, whichever is noticed first.
            let (begun, rows, ended) = join!(self.begin(begin), join_all(runs), self.end(commit));
            begun?;
            let rows = rows.into_iter().collect::<Result<_, _>>()?;
            ended.map(|()| rows)
        })
        .await
    }

    async fn begin(&self, begin: Option<Begin>) -> Result<(), Error> {
        let Some(begin) = begin else { return Ok(()) };
        self.in_transaction.store(true, Relaxed);
        if !self.guarded {
            return Ok(self.client().batch_execute(&begin.unguarded()).await?);
        }
        let admitted = self.client().batch_execute(&begin.guarded()).await;
        admitted.map_err(|error| guard::explain(error.into()))
    }

    /// After a failure, the server takes the commit for a rollback.
    async fn end(&self, commit: bool) -> Result<(), Error> {
        if commit {
            self.client().batch_execute("commit").await?;
            self.in_transaction.store(false, Relaxed);
        }
        Ok(())
    }

    async fn prepare(&self, (sql, params): Query<'_>) -> Result<Option<Statement>, tokio_postgres::Error> {
        if !self.prepared {
            return Ok(None);
        }
        let types: Vec<_> = params.iter().map(|param| param.sql_type()).collect();
        self.client().prepare_typed_cached(sql, &types).await.map(Some)
    }

    async fn run(
        &self,
        (sql, params): Query<'_>,
        statement: Option<Statement>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let typed: Vec<_> = params.iter().map(|param| (*param as &(dyn ToSql + Sync), param.sql_type())).collect();
        match statement {
            Some(statement) => {
                let values: Vec<_> = typed.iter().map(|(value, _)| *value).collect();
                self.client().query_raw(&statement, values).await?.try_collect().await
            }
            None => self.client().query_typed(sql, &typed).await,
        }
    }

    async fn answer<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        // It counts as broken until the answer is in, in case the caller stops waiting for it.
        self.broken.store(true, Relaxed);
        let answer = match timeout(limits::ANSWER_TIMEOUT, request).await {
            Ok(answer) => answer,
            Err(_) => Err(Error::Unreachable("it did not answer in time".into())),
        };
        if answer.as_ref().is_err_and(Error::is_read_only) {
            // Older sessions may still write, and would hide this from the readiness probe.
            self.renewed_at.send_replace(Instant::now());
        }
        self.broken.store(matches!(answer, Err(Error::Unreachable(_))), Relaxed);
        answer
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("only drop takes the client")
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        if *self.broken.get_mut() {
            drop(Object::take(client));
        } else if *self.in_transaction.get_mut() {
            tokio::spawn(async move {
                let rollback = timeout(limits::ANSWER_TIMEOUT, client.batch_execute("rollback")).await;
                if !matches!(rollback, Ok(Ok(()))) {
                    drop(Object::take(client));
                }
            });
        }
    }
}
