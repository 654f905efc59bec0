//! A replica's connections to one server.
//!
//! The server may allow fewer connections than the pool's size. So whoever finds none idle waits
//! for whichever comes first: a new connection, or one that is given back. The replica then works,
//! more slowly, on as many as it can get. Connections that stay idle are closed, which leaves them
//! to other replicas.

mod hosts;
mod parameters;
mod password;
mod tls;
mod url;

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use deadpool_postgres::ClientWrapper;
use parking_lot::Mutex;
use tokio::runtime::{self, Handle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::timeouts::CONNECT_TIMEOUT;

pub use self::hosts::{Hosts, forbids_preparing};

/// How many of a pool's connections are reserved for urgent work. A smaller pool reserves half.
const RESERVED_CONNECTIONS: usize = 16;
/// How long a connection may stay idle before it is closed.
const IDLE_CONNECTION: Duration = Duration::from_secs(10);
/// After the server has refused a new connection, the pool tries no other for this long, and makes
/// do with those that are open.
const REFUSED_CONNECTION_PAUSE: Duration = Duration::from_millis(250);
/// How often, at most, the pool warns that the server refuses new connections.
const REFUSED_CONNECTION_REMINDER: Duration = Duration::from_secs(60);

/// How much of a pool some work may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    /// The API's calls and maintenance. However many there are, they leave the reserved connections
    /// alone.
    Usual,
    /// Short work that bounds itself and that nothing may starve, such as turns. It may take any
    /// connection.
    Urgent,
}

/// How many of a pool's connections work of the usual priority may hold.
pub fn usual_part(size: usize) -> usize {
    size - (size / 2).min(RESERVED_CONNECTIONS)
}

/// A pool that connects on demand.
pub struct Pool {
    hosts: Hosts,
    size: usize,
    usual: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The idle connections, each with the time at which it was given back, oldest first.
    idle: Vec<(Client, Instant)>,
    /// How many connections exist, idle or not.
    open: usize,
    /// How many connections are being made.
    opening: usize,
    waiting: VecDeque<oneshot::Sender<Result<Pooled, Error>>>,
    /// When a new connection was last refused while others were open.
    refused_at: Option<Instant>,
    /// When the pool last warned of such a refusal.
    warned_at: Option<Instant>,
    /// Whether the task that closes idle connections has been started.
    has_reaper: bool,
}

struct Client {
    inner: ClientWrapper,
    opened_at: Instant,
    /// The runtime that drives the connection's socket. Using the connection from another runtime
    /// wakes a thread for every message.
    runtime: runtime::Id,
}

/// A connection that goes back to its pool when it is dropped.
pub struct Pooled {
    /// `None` once it is closed.
    client: Option<Client>,
    pool: Arc<Pool>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Pool {
    /// An empty pool that grows to at most `size` connections.
    pub fn new(hosts: Hosts, size: usize) -> Arc<Self> {
        Arc::new(Self {
            hosts,
            size,
            usual: Arc::new(Semaphore::new(usual_part(size))),
            state: Mutex::default(),
        })
    }

    /// A connection that was opened no earlier than `not_before`.
    pub async fn get(
        self: &Arc<Self>,
        priority: Priority,
        not_before: Instant,
    ) -> Result<Pooled, Error> {
        let mut permit = None;
        if priority == Priority::Usual {
            let acquired = timeout(CONNECT_TIMEOUT, self.usual.clone().acquire_owned()).await;
            permit = acquired.map_err(|_| Error::no_connection())?.ok();
        }
        loop {
            let mut pooled = match self.take_or_line_up() {
                Ok(pooled) => pooled,
                Err(turn) => timeout(self.hosts.patience, turn)
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .ok_or_else(Error::no_connection)??,
            };
            if pooled
                .client
                .as_ref()
                .is_some_and(|it| it.opened_at >= not_before && !it.inner.is_closed())
            {
                pooled.permit = permit;
                return Ok(pooled);
            }
            pooled.close();
        }
    }

    /// Takes an idle connection, or joins the line of waiters if there is none.
    ///
    /// It prefers this runtime's most recently used connection, whose server process still has its
    /// plans in the processor's caches. If it has to borrow one from another runtime, it starts
    /// opening one for this runtime too.
    fn take_or_line_up(
        self: &Arc<Self>,
    ) -> Result<Pooled, oneshot::Receiver<Result<Pooled, Error>>> {
        let runtime = Handle::current().id();
        let mut state = self.state.lock();
        if let Some(own) = state
            .idle
            .iter()
            .rposition(|(client, _)| client.runtime == runtime)
        {
            return Ok(self.lend(state.idle.remove(own).0));
        }
        let taken = state
            .idle
            .pop()
            .map(|(client, _)| self.lend(client))
            .ok_or_else(|| {
                let (waiter, turn) = oneshot::channel();
                state.waiting.retain(|waiter| !waiter.is_closed());
                state.waiting.push_back(waiter);
                turn
            });
        self.grow(&mut state);
        taken
    }

    fn lend(self: &Arc<Self>, client: Client) -> Pooled {
        Pooled {
            client: Some(client),
            pool: self.clone(),
            permit: None,
        }
    }

    /// Starts opening one more connection, if that is needed and may succeed.
    fn grow(self: &Arc<Self>, state: &mut State) {
        let is_resting = state.open > 0
            && state
                .refused_at
                .is_some_and(|at| at.elapsed() < REFUSED_CONNECTION_PAUSE);
        let has_room = state.open + state.opening < self.size;
        if has_room
            && !is_resting
            && state.opening < state.waiting.len().max(1)
            && Handle::try_current().is_ok()
        {
            state.opening += 1;
            malote_tasks::spawn(self.clone().open());
            if !std::mem::replace(&mut state.has_reaper, true) {
                malote_tasks::spawn(close_idle(Arc::downgrade(self)));
            }
        }
    }

    async fn open(self: Arc<Self>) {
        let opened_at = Instant::now();
        let connected = self.hosts.connect().await;
        let mut state = self.state.lock();
        state.opening -= 1;
        match connected {
            Ok(inner) => {
                state.open += 1;
                drop(state);
                self.give_back(Client {
                    inner,
                    opened_at,
                    runtime: Handle::current().id(),
                });
            }
            Err(error) if state.open > 0 => {
                state.refused_at = Some(Instant::now());
                if state
                    .warned_at
                    .is_none_or(|at| at.elapsed() > REFUSED_CONNECTION_REMINDER)
                {
                    state.warned_at = state.refused_at;
                    tracing::warn!(
                        %error,
                        open = state.open,
                        "cannot open another connection; going on with the open ones"
                    );
                }
            }
            // No connection is open or being opened, so the waiters have nothing left to wait for.
            Err(error) if state.opening == 0 => state
                .waiting
                .drain(..)
                .for_each(|waiter| drop(waiter.send(Err(error.clone())))),
            Err(_) => {}
        }
    }

    fn give_back(self: &Arc<Self>, client: Client) {
        let mut state = self.state.lock();
        let Some(waiter) =
            std::iter::from_fn(|| state.waiting.pop_front()).find(|waiter| !waiter.is_closed())
        else {
            return state.idle.push((client, Instant::now()));
        };
        // If the waiter has just given up, the connection is dropped and comes back here, which
        // needs the lock.
        drop(state);
        drop(waiter.send(Ok(self.lend(client))));
    }
}

/// Closes the connections that have been idle for too long, for as long as the pool exists.
async fn close_idle(pool: Weak<Pool>) {
    loop {
        sleep(IDLE_CONNECTION / 4).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut state = pool.state.lock();
        let stale = state
            .idle
            .partition_point(|(_, since)| since.elapsed() >= IDLE_CONNECTION);
        state.idle.drain(..stale);
        state.open -= stale;
    }
}

impl Pooled {
    /// Closes the connection instead of giving it back.
    pub fn close(mut self) {
        self.client = None;
    }
}

impl Deref for Pooled {
    type Target = ClientWrapper;

    fn deref(&self) -> &ClientWrapper {
        &self.client.as_ref().expect("closing consumes it").inner
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if let Some(client) = self.client.take() {
            return self.pool.give_back(client);
        }
        let mut state = self.pool.state.lock();
        state.open -= 1;
        state.refused_at = None;
        if !state.waiting.is_empty() {
            self.pool.grow(&mut state);
        }
    }
}
