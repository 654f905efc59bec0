//! The turn, and what feeds it: the only writer of the queue.
//!
//! Publishes and outcomes wait in the [`inbox`], tenants with work due in the [`agenda`]. The [`desk`] makes batches of
//! what is there, and each batch is one [`turn`]: one transaction. So a batch is one event when the replica is idle and
//! a thousand under load, with no timer. Changes by hand are an [`Edit`], which ends in a turn of its own.

mod agenda;
mod batch;
mod configs;
mod desk;
mod edit;
mod inbox;
mod streams;
mod turn;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use edit::Edit;
pub use streams::{Parcel, Stream};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use self::configs::Configs;
use self::desk::Desk;
use self::inbox::{Job, Waiter};
use self::streams::Streams;
use crate::domain::{NewEvent, Published, TenantId};
use crate::keyring::Keyring;
use crate::limits;
use crate::rules::{self, Input, Outcome, Refusal};
use crate::store::{self, Database};

/// The operator's choices.
#[derive(Clone, Copy)]
pub struct Settings {
    pub retention: Duration,
    /// A lease lasts the policy's timeout plus this.
    pub lease_margin: Duration,
}

/// Why an input was not carried out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the replica has too much waiting")]
    Overloaded,
    #[error("the tenant has too much waiting")]
    TenantOverloaded,
    #[error("the tenant's lock could not be had in time")]
    Busy,
    /// If the database became unreachable at the commit, the input may have been carried out after all.
    #[error(transparent)]
    Store(Arc<store::Error>),
    #[error(transparent)]
    Refused(Refusal),
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        if error.is_lock_timeout() { Self::Busy } else { Self::Store(Arc::new(error)) }
    }
}

/// A replica's scheduler.
#[derive(Clone)]
pub struct Scheduler(Arc<Shared>);

struct Shared {
    /// For edits.
    database: Database,
    /// Connections that only turns and the poll use.
    own_database: Database,
    settings: rules::Settings,
    configs: Configs,
    streams: Mutex<Streams>,
    desk: Mutex<Desk>,
    /// Tells the desk that there may be a batch to make.
    wake: Notify,
    stop: CancellationToken,
}

impl Scheduler {
    /// Starts taking turns.
    pub fn start(database: &Database, keyring: Keyring, settings: Settings) -> Result<Self, store::Error> {
        let milliseconds = |duration: Duration| duration.as_millis().try_into().unwrap_or(u64::MAX);
        let scheduler = Self(Arc::new(Shared {
            database: database.clone(),
            own_database: database.with_own_pool(desk::CONNECTIONS + 1)?,
            settings: rules::Settings {
                retention_ms: milliseconds(settings.retention),
                lease_margin_ms: milliseconds(settings.lease_margin),
                window: limits::WINDOW_ROWS,
            },
            configs: Configs::new(keyring),
            streams: Mutex::default(),
            desk: Mutex::default(),
            wake: Notify::new(),
            stop: CancellationToken::new(),
        }));
        let stop = &scheduler.0.stop;
        tokio::spawn(stop.clone().run_until_cancelled_owned(desk::run(scheduler.clone())));
        tokio::spawn(stop.clone().run_until_cancelled_owned(watch::poll(scheduler.clone())));
        Ok(scheduler)
    }

    /// Publishes a batch, all or nothing, and answers once it is committed.
    pub async fn publish(&self, events: Vec<(TenantId, NewEvent)>) -> Result<Vec<Published>, Error> {
        if events.is_empty() {
            return Ok(vec![]);
        }
        let (answer, answered) = oneshot::channel();
        self.submit([Job::new(Input::Publish(events), Waiter::Publisher(answer))])
            .inspect_err(|_| metrics::counter!("malote_publishes_refused_total").increment(1))?;
        answered.await.unwrap_or(Err(Error::Overloaded))
    }

    /// Records outcomes, trying until it has, and then calls `recorded`. Each tenant's go by themselves, so that a
    /// locked tenant holds up no other.
    pub fn report(
        &self,
        mut outcomes: Vec<(TenantId, Outcome)>,
        recorded: impl Fn() + Send + Sync + 'static,
    ) -> Result<(), Error> {
        outcomes.sort_by(|(a, _), (b, _)| a.cmp(b));
        let recorded: Arc<dyn Fn() + Send + Sync> = Arc::new(recorded);
        let mut inputs: Vec<Input> = vec![];
        for (tenant, outcome) in outcomes {
            match inputs.last_mut() {
                Some(Input::Outcomes(same, outcomes)) if *same == tenant => outcomes.push(outcome),
                _ => inputs.push(Input::Outcomes(tenant, vec![outcome])),
            }
        }
        if inputs.is_empty() {
            recorded();
        }
        let receipt = inbox::Receipt::new(inputs.len(), recorded);
        self.submit(inputs.into_iter().map(|input| Job::new(input, Waiter::Reporter(receipt.clone()))))
    }

    /// Finishes the inputs that are waiting, for as long as one may wait, and stops.
    pub async fn drain(&self) {
        lock(&self.0.desk).draining = true;
        let finished = async {
            while !lock(&self.0.desk).is_clear() {
                tokio::time::sleep(limits::TURN_HEAD_START).await;
            }
        };
        if tokio::time::timeout(limits::STREAM_SILENCE, finished).await.is_err() {
            tracing::warn!("stopping with outcomes unrecorded; their dispatchers will report them to another replica");
        }
        self.0.stop.cancel();
    }

    fn submit(&self, jobs: impl IntoIterator<Item = Job>) -> Result<(), Error> {
        let mut desk = lock(&self.0.desk);
        let admitted = jobs.into_iter().try_for_each(|job| desk.inbox.admit(job));
        drop(desk);
        self.0.wake.notify_one();
        admitted
    }
}

/// A turn that panicked leaves what these locks guard usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
