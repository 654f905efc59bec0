//! The turn, and what feeds it: the only writer of the queue.
//!
//! Publishes are matched against their tenants' webhooks, and then wait with the outcomes in their shard's [`planner`].
//! That makes batches of them and of the work that is due, and the `driver` takes each through a `turn`: one
//! transaction. Changes by hand are an [`Edit`], which ends in a turn of its own.

mod caches;
mod consumers;
mod driver;
mod edit;
mod error;
mod figures;
mod gates;
mod leases;
mod matcher;
mod polling;
mod publishing;
mod receipt;
mod streams;
mod turn;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use malote_rules::decisions::weight::WINDOW_ROWS;
use malote_rules::decisions::{self, Input, Outcome};
use malote_rules::domain::{MAX_RETENTION, ShardNo};
use malote_rules::planner::timing::{STREAM_SILENCE, TURN_HEAD_START};
use malote_rules::planner::{Planner, Submission};
use malote_store::fleet::activity::Traffic;
use malote_store::{self as store, Database};
use malote_tasks::vital;
use tokio::runtime::{self, Runtime};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use self::caches::{CachedRecalls, Caches};
use self::driver::Waiter;
use self::gates::Gates;
use self::matcher::Matcher;
use self::streams::Streams;
use crate::keyring::Keyring;

pub use consumers::{Consumers, Watch};
pub use edit::Edit;
pub use error::Error;
pub use leases::Leased;
pub use receipt::{Placed, Receipt};
pub use streams::Stream;

/// The edits that may wait for longer on a connection.
const EDITS_WAITING: usize = 2;

/// Light turns and their connections share one thread, apart from the API's. A turn hands over to its connection a
/// dozen times, and between threads each of those would wake one.
static TURNS: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("turns")
        .enable_all()
        .build();
    runtime.expect("a process that is starting can start a thread")
});

/// A replica's scheduler.
#[derive(Clone)]
pub struct Scheduler(Arc<Shared>);

struct Shared {
    /// For edits.
    database: Database,
    /// For batches' turns and the polls, which no call may starve.
    own_database: Database,
    /// Those of a heavy turn. Each turn puts in the retention that it has read.
    settings: decisions::Settings,
    matcher: Matcher,
    caches: Caches,
    /// One edit of a tenant waits for its row, and the others here, where they hold no connection.
    edits: Gates,
    /// The edits that may wait on a connection for a row that is locked.
    lock_waits: Semaphore,
    streams: Mutex<Streams>,
    consumers: Consumers,
    /// Those that have had a poll or an input.
    shards: Mutex<BTreeMap<ShardNo, Arc<Shard>>>,
    /// What its turns have done since that was last taken.
    traffic: Mutex<Traffic>,
    /// Tells the driver that a planner may have a turn to start.
    wake: Notify,
    stop: CancellationToken,
}

/// What a replica keeps for each shard.
struct Shard {
    no: ShardNo,
    planner: Mutex<Planner<Waiter, Error>>,
    recalls: CachedRecalls,
}

impl Scheduler {
    /// Starts taking turns. A lease lasts its policy's timeout plus `lease_margin`.
    pub fn start(database: &Database, keyring: Keyring, lease_margin: Duration) -> Self {
        let scheduler = Self(Arc::new(Shared {
            database: database.clone(),
            own_database: database.urgent(),
            settings: decisions::Settings {
                retention_ms: MAX_RETENTION.as_millis() as u64,
                lease_margin_ms: lease_margin.as_millis() as u64,
                window: WINDOW_ROWS,
                share: WINDOW_ROWS,
            },
            matcher: Matcher::new(database.urgent()),
            caches: Caches::new(keyring),
            edits: Gates::default(),
            lock_waits: Semaphore::new(EDITS_WAITING),
            streams: Mutex::default(),
            consumers: Consumers::default(),
            shards: Mutex::default(),
            traffic: Mutex::default(),
            wake: Notify::new(),
            stop: CancellationToken::new(),
        }));
        figures::register();
        let stop = &scheduler.0.stop;
        TURNS.spawn(vital(
            stop.clone()
                .run_until_cancelled_owned(driver::run(scheduler.clone())),
        ));
        TURNS.spawn(vital(stop.clone().run_until_cancelled_owned(
            polling::find_due_work(scheduler.clone()),
        )));
        TURNS
            .spawn(vital(stop.clone().run_until_cancelled_owned(
                polling::heartbeat(scheduler.clone()),
            )));
        scheduler
    }

    /// Records outcomes, and calls `recorded` once all are committed. Each tenant's go by themselves, so that a locked
    /// tenant holds up no other.
    pub fn report(
        &self,
        mut outcomes: Vec<(Placed, Outcome)>,
        recorded: impl Fn() + Send + Sync + 'static,
    ) -> Result<Arc<Receipt>, Error> {
        outcomes.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut by_tenant: Vec<(Placed, Vec<Outcome>)> = vec![];
        for (tenant, outcome) in outcomes {
            match by_tenant.last_mut() {
                Some((same, outcomes)) if *same == tenant => outcomes.push(outcome),
                _ => by_tenant.push((tenant, vec![outcome])),
            }
        }
        let receipt = Receipt::new(
            by_tenant.iter().map(|(tenant, _)| tenant.clone()).collect(),
            recorded,
        );
        let input = |((shard, tenant), outcomes)| {
            (
                shard,
                Input::Outcomes(tenant, outcomes),
                Waiter::Reporter(receipt.clone()),
            )
        };
        self.submit(by_tenant.into_iter().map(input).collect())
            .map(|()| receipt)
    }

    /// The consumers that wait on this replica.
    pub fn consumers(&self) -> &Consumers {
        &self.0.consumers
    }

    /// What its turns have done since the last call.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut lock(&self.0.traffic))
    }

    /// Finishes the inputs that are waiting, for as long as one may wait, and stops.
    pub async fn drain(&self) {
        self.shards()
            .iter()
            .for_each(|shard| lock(&shard.planner).drain());
        let finished = async {
            while !self
                .shards()
                .iter()
                .all(|shard| lock(&shard.planner).is_clear())
            {
                tokio::time::sleep(TURN_HEAD_START).await;
            }
        };
        if tokio::time::timeout(STREAM_SILENCE, finished)
            .await
            .is_err()
        {
            tracing::warn!(
                "stopping with outcomes unrecorded; their dispatchers will report them to another replica"
            );
        }
        self.0.stop.cancel();
    }

    /// Takes all of these inputs, which are in the order of their shards, or none.
    fn submit(&self, inputs: Vec<(ShardNo, Input, Waiter)>) -> Result<(), Error> {
        let (now, mut shards) = (Instant::now(), Vec::<Arc<Shard>>::new());
        let mut submissions = Vec::with_capacity(inputs.len());
        for (shard, input, waiter) in inputs {
            if shards.last().is_none_or(|last| last.no != shard) {
                shards.push(self.shard(shard));
            }
            submissions.push((shards.len() - 1, Submission::new(input, waiter, now)));
        }
        let mut planners = Vec::from_iter(shards.iter().map(|shard| lock(&shard.planner)));
        submissions
            .iter()
            .try_for_each(|(at, submission)| planners[*at].check_room(submission))?;
        submissions
            .into_iter()
            .for_each(|(at, submission)| planners[at].submit(submission));
        drop(planners);
        self.0.wake.notify_one();
        Ok(())
    }

    fn shard(&self, no: ShardNo) -> Arc<Shard> {
        let new = || {
            Arc::new(Shard {
                no,
                planner: Mutex::default(),
                recalls: CachedRecalls::default(),
            })
        };
        lock(&self.0.shards).entry(no).or_insert_with(new).clone()
    }

    fn shards(&self) -> Vec<Arc<Shard>> {
        lock(&self.0.shards).values().cloned().collect()
    }
}

/// A turn that panicked leaves what these locks guard usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that may compute for long on a thread of its own, so that it holds up none of the runtime's other tasks.
/// It goes on to its end if the caller stops waiting.
fn on_own_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> tokio::task::JoinHandle<T> {
    let runtime = runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(work))
}

/// What a panic in a turn, or on the way to one, is taken for. Its transaction is rolled back, and only its cause
/// suffers.
fn panicked<T>(_: T) -> store::Error {
    store::Error::Unreadable("working on it panicked".into())
}
