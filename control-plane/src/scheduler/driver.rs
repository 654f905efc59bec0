//! Runs the turns that the planner asks for, and tells it how they end.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::planner::{Batch, Ending, Finished, Kind, Next, Skipped};
use super::turn::{Played, Turn};
use super::{Error, Scheduler, lock, on_own_thread, panicked};
use crate::rules::{Answer, Input};
use crate::store;

/// The most turns that run at once, of all kinds.
pub const CONNECTIONS: usize = Kind::Light.at_once() + Kind::Heavy.at_once() + Kind::Waiting.at_once();

/// Who waits for a submission.
pub enum Waiter {
    /// It gets its input back too, in case that has to be matched again.
    Publisher(oneshot::Sender<(Input, Result<Answer, Error>)>),
    Reporter(Arc<Receipt>),
}

/// Calls back once every submission of a report is committed.
pub struct Receipt {
    uncommitted: AtomicUsize,
    recorded: Box<dyn Fn() + Send + Sync>,
}

impl Receipt {
    /// The receipt for a report of so many submissions.
    pub fn new(submissions: usize, recorded: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        if submissions == 0 {
            recorded();
        }
        Arc::new(Self { uncommitted: AtomicUsize::new(submissions), recorded: Box::new(recorded) })
    }
}

/// Starts turns for as long as the scheduler runs.
pub async fn run(scheduler: Scheduler) {
    loop {
        let credit = lock(&scheduler.0.streams).outlets().credit();
        let (next, finished) = {
            let mut planner = lock(&scheduler.0.planner);
            (planner.next(Instant::now(), &credit), planner.take_finished())
        };
        answer(finished);
        let woken = scheduler.0.wake.notified();
        match next {
            Next::Start(batch) if batch.kind == Kind::Light => drop(tokio::spawn(run_batch(batch, scheduler.clone()))),
            Next::Start(batch) => drop(on_own_thread(run_batch(batch, scheduler.clone()))),
            Next::Wait(Some(at)) => drop(tokio::time::timeout_at(at.into(), woken).await),
            Next::Wait(None) => woken.await,
        }
    }
}

async fn run_batch(batch: Batch<Waiter>, scheduler: Scheduler) {
    let mut next = Some(batch);
    while let Some(mut batch) = next {
        let turn = AssertUnwindSafe(take_turn(&mut batch, &scheduler)).catch_unwind().await;
        let ending = match turn.unwrap_or_else(|panic| Err(panicked(panic))) {
            Ok(committed) => committed,
            Err(error) => failure(error, &batch, &scheduler).await,
        };
        let finished = {
            let mut planner = lock(&scheduler.0.planner);
            next = planner.end(batch, ending, Instant::now());
            planner.take_finished()
        };
        answer(finished);
    }
    scheduler.0.wake.notify_one();
}

async fn take_turn(batch: &mut Batch<Waiter>, scheduler: &Scheduler) -> Result<Ending, store::Error> {
    let shared = &*scheduler.0;
    let connection = shared.own_database.connect().await?;
    // Only a light turn reads ahead. To a larger one a round trip is little, and reading in vain for a locked tenant much.
    let ahead = if batch.kind == Kind::Light { batch.inputs(&Skipped::default()) } else { vec![] };
    let mut turn = Turn::begin(scheduler, connection, batch.tenants(), batch.kind.patience(), &ahead).await?;
    lock(&shared.planner).top_up(batch, turn.tenants(), Instant::now());

    let settings = batch.kind.settings(shared.settings);
    let too_large = if batch.kind == Kind::Light { turn.leave_out_reviews(settings.share) } else { Default::default() };
    let skipped = Skipped { locked: turn.missed().cloned().collect(), too_large };
    let outcomes_waiting = lock(&shared.planner).outcomes_waiting(batch.tenants(), Some(batch));
    let Played { answers, progress, .. } = turn.play(&batch.inputs(&skipped), settings, outcomes_waiting).await?;
    Ok(Ending::Committed { answers, skipped, progress })
}

/// What a turn's failure means for its batch.
async fn failure(error: store::Error, batch: &Batch<Waiter>, scheduler: &Scheduler) -> Ending {
    if error.is_lock_timeout() {
        return if batch.kind == Kind::Waiting { Ending::TimedOut } else { Ending::RolledBack };
    }
    metrics::counter!("malote_turn_errors_total").increment(1);
    let retention = Duration::from_millis(scheduler.0.settings.retention_ms);
    if error.lacks_partition() && store::partitions::ensure(&scheduler.0.database, retention).await.is_ok() {
        return Ending::RolledBack;
    }
    if error.is_transient() {
        tracing::warn!(%error, "a turn failed");
        return Ending::Unavailable(error.into());
    }
    if !batch.is_divisible() {
        tracing::error!(%error, tenant = ?batch.tenants().first(), "a turn failed");
    }
    Ending::Faulted(error.into())
}

fn answer(finished: Vec<Finished<Waiter>>) {
    for (submission, result) in finished {
        match submission.waiter {
            Waiter::Publisher(answer) => drop(answer.send((submission.input, result))),
            Waiter::Reporter(receipt) => {
                if result.is_ok() && receipt.uncommitted.fetch_sub(1, Ordering::AcqRel) == 1 {
                    (receipt.recorded)();
                }
            }
        }
    }
}
