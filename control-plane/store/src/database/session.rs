//! A connection on loan from its pool: sending statements on it, and cleaning up after its user.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use malote_rules::domain::ShardNo;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use super::guard::{Begin, Server};
use super::pool::Pooled;
use super::route_cache::RouteCache;
use super::shares::Permit;
use crate::Error;
use crate::sql::Query;
use crate::values::{Bound, Param, Row};

/// How long to wait for a statement's answer before the connection counts as dead.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(11);

/// The state that all clones of one `Connection` share.
pub(super) struct Session {
    /// `None` only while being dropped.
    pub client: Option<Pooled>,
    pub _permit: Option<Permit>,
    pub server: Server,
    pub route_cache: Arc<RouteCache>,
    /// The identity of the checked copy of the database, which the guard compares.
    pub identity: Option<Arc<str>>,
    /// Setting this has the pools replace all connections that were opened before.
    pub renewed_at: watch::Sender<Instant>,
    /// Whether statements are prepared and cached, or sent as text each time.
    pub prepares: bool,
    /// The kind of the open transaction, if there is one, and the shards whose guard has admitted
    /// it.
    pub transaction: Mutex<Option<(Begin, Vec<ShardNo>)>>,
    /// Set when the connection has failed or fallen silent. It is then closed instead of reused.
    pub broken: AtomicBool,
}

/// A statement that can be sent without waiting for anything.
enum Ready {
    Prepared(tokio_postgres::Statement),
    Text(Cow<'static, str>),
}

impl Session {
    /// Prepares the statements, and returns a future for each that sends it when first polled.
    pub async fn prepare<'a>(
        &'a self,
        queries: &[(ShardNo, Query<'a>)],
    ) -> Result<Vec<impl Future<Output = Result<Vec<Row>, Error>> + use<'a>>, Error> {
        let mut runs = Vec::with_capacity(queries.len());
        for &(shard, (sql, params)) in queries {
            let sql = sql.text_for(shard);
            let types = Vec::from_iter(params.iter().map(|param| param.sql_type()));
            let ready = match self.prepares {
                true => Ready::Prepared(self.client().prepare_typed_cached(&sql, &types).await?),
                false => Ready::Text(sql),
            };
            runs.push(self.run(ready, params));
        }
        Ok(runs)
    }

    async fn run(&self, statement: Ready, params: &[&dyn Param]) -> Result<Vec<Row>, Error> {
        let values = Vec::from_iter(params.iter().map(|param| Bound(*param)));
        let rows = match statement {
            Ready::Prepared(statement) => self.client().query_raw(&statement, values).await?,
            Ready::Text(sql) => {
                let typed = Vec::from_iter(
                    values
                        .into_iter()
                        .zip(params.iter().map(|param| param.sql_type())),
                );
                self.client().query_typed_raw(&sql, typed).await?
            }
        };
        Ok(rows.map_ok(Row).try_collect().await?)
    }

    /// Commits if `commit` is set. After a failed statement, the server turns the commit into a
    /// rollback.
    pub async fn end(&self, commit: bool) -> Result<(), Error> {
        if commit {
            self.client().batch_execute("commit").await?;
            *self.transaction.lock() = None;
        }
        Ok(())
    }

    /// Waits for the answer to a request until the deadline, and notes whether the connection can
    /// be used again.
    pub async fn answer<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        // The connection counts as broken until the answer is in, in case the caller stops waiting
        // for it.
        self.broken.store(true, Relaxed);
        let answer = match timeout(ANSWER_TIMEOUT, request).await {
            Ok(answer) => answer,
            Err(_) => Err(Error::Unreachable("it did not answer in time".into())),
        };
        if answer.as_ref().is_err_and(Error::is_read_only) {
            // The database has become read-only. Older sessions may still be able to write, and
            // would hide that from the readiness probe, so they are all replaced.
            self.renewed_at.send_replace(Instant::now());
        }
        self.broken
            .store(matches!(answer, Err(Error::Unreachable(_))), Relaxed);
        answer
    }

    pub fn client(&self) -> &Pooled {
        self.client.as_ref().expect("only drop takes the client")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else {
            return;
        };
        if *self.broken.get_mut() {
            client.close();
        } else if self.transaction.lock().is_some() {
            tokio::spawn(async move {
                let rollback = timeout(ANSWER_TIMEOUT, client.batch_execute("rollback")).await;
                if !matches!(rollback, Ok(Ok(()))) {
                    client.close();
                }
            });
        }
    }
}
