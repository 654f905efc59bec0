//! Runs the turns that the planners ask for, and tells them how those end.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use malote_rules::decisions::Input;
use malote_rules::planner::{Batch, Ending, Finished, Kind, Next, Skipped};
use malote_store::{self as store, Node};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{Error, panicked};
use super::state::{Scheduler, Shard};
use super::threads::on_own_thread;
use super::turn::{Played, Turn};
use super::waiter::Waiter;

/// Limits how many turns of each kind run at once on one node. The node's shards share the slots.
struct TurnSlots([Arc<Semaphore>; 3]);

impl TurnSlots {
    fn new() -> Self {
        Self(
            [Kind::Light, Kind::Heavy, Kind::Waiting]
                .map(|kind| Arc::new(Semaphore::new(kind.at_once()))),
        )
    }

    fn of(&self, kind: Kind) -> &Arc<Semaphore> {
        &self.0[kind as usize]
    }
}

/// Starts turns for as long as the scheduler runs.
pub async fn run(scheduler: Scheduler) {
    let mut slots_by_node: HashMap<Option<Node>, TurnSlots> = HashMap::new();
    loop {
        let credit = scheduler.0.streams.lock().outlets().credit();
        let layout = scheduler.0.database.layout();
        let mut shards = scheduler.shards();
        let mut wake_at = None;
        let mut has_started = false;
        // The order is random. In a fixed one, a busy shard could always take the slots before the
        // shards that follow it.
        fastrand::shuffle(&mut shards);
        for shard in shards {
            let slots = slots_by_node
                .entry(layout.node(shard.no).cloned())
                .or_insert_with(TurnSlots::new);
            let (next, finished) = {
                let mut planner = shard.planner.lock();
                let next = planner.next(Instant::now(), &credit, |kind| {
                    slots.of(kind).available_permits() > 0
                });
                (next, planner.take_finished())
            };
            answer(&shard, finished);
            match next {
                Next::Start(batch) => {
                    let kind = batch.kind;
                    let permit = slots.of(batch.kind).clone().try_acquire_owned().ok();
                    let turn =
                        malote_tasks::vital(run_batch(batch, permit, shard, scheduler.clone()));
                    if kind == Kind::Light {
                        tokio::spawn(turn);
                    } else {
                        on_own_thread(turn);
                    }
                    has_started = true;
                }
                Next::Wait(at) => wake_at = wake_at.into_iter().chain(at).min(),
            }
        }
        let woken = scheduler.0.wake.notified();
        match wake_at {
            _ if has_started => {}
            Some(at) => drop(tokio::time::timeout_at(at.into(), woken).await),
            None => woken.await,
        }
    }
}

/// Runs a batch's turn, and any further turns that the planner makes of the batch, in one slot.
async fn run_batch(
    batch: Batch<Waiter>,
    slot: Option<OwnedSemaphorePermit>,
    shard: Arc<Shard>,
    scheduler: Scheduler,
) {
    let mut next = Some(batch);
    while let Some(mut batch) = next {
        let turn = AssertUnwindSafe(take_turn(&mut batch, &shard, &scheduler))
            .catch_unwind()
            .await;
        let ending = match turn.unwrap_or_else(|panic| Err(panicked(panic))) {
            Ok(committed) => committed,
            Err(error) => failure(error, &batch, &shard, &scheduler).await,
        };
        let finished = {
            let mut planner = shard.planner.lock();
            next = planner.end(batch, ending, Instant::now());
            planner.take_finished()
        };
        answer(&shard, finished);
    }
    drop(slot);
    scheduler.0.wake.notify_one();
}

async fn take_turn(
    batch: &mut Batch<Waiter>,
    shard: &Shard,
    scheduler: &Scheduler,
) -> Result<Ending<Error>, store::Error> {
    let shared = &*scheduler.0;
    let connection = shared
        .own_database
        .for_shard(shard.no)
        .on_node()
        .connect()
        .await?;
    // Only a light turn reads ahead. For a larger turn, the saved round trip matters little, and
    // much would be read in vain if a tenant turned out to be locked.
    let ahead = if batch.kind == Kind::Light {
        batch.inputs(&Skipped::default())
    } else {
        vec![]
    };
    let mut turn = Turn::begin(
        scheduler,
        connection,
        batch.tenants(),
        batch.kind.lock_timeout(),
        &ahead,
    )
    .await?;
    shard
        .planner
        .lock()
        .top_up(batch, turn.tenants(), Instant::now());

    let settings = batch.kind.settings(shared.settings);
    let too_large = if batch.kind == Kind::Light {
        turn.leave_out_reviews(settings.share)
    } else {
        Default::default()
    };
    let skipped = Skipped {
        locked: turn.conflicts().cloned().collect(),
        too_large,
    };
    let outcomes_waiting = shard
        .planner
        .lock()
        .outcomes_waiting(batch.tenants(), Some(batch));
    let Played {
        answers, progress, ..
    } = turn
        .play(&batch.inputs(&skipped), settings, outcomes_waiting)
        .await?;
    Ok(Ending::Committed {
        answers,
        skipped,
        progress,
    })
}

/// What a turn's failure means for its batch.
async fn failure(
    error: store::Error,
    batch: &Batch<Waiter>,
    shard: &Shard,
    scheduler: &Scheduler,
) -> Ending<Error> {
    if error.is_lock_timeout() {
        return if batch.kind == Kind::Waiting {
            Ending::TimedOut
        } else {
            Ending::RolledBack
        };
    }
    metrics::counter!("malote_turn_errors_total").increment(1);
    let database = scheduler.0.database.for_shard(shard.no);
    if error.lacks_partition()
        && store::retention::partitions::ensure(&database)
            .await
            .is_ok()
    {
        return Ending::RolledBack;
    }
    if error.is_transient() {
        tracing::warn!(%error, shard = shard.no.0, "a turn failed");
        return Ending::Unavailable(error.into());
    }
    if !batch.is_divisible() {
        tracing::error!(%error, tenant = ?batch.tenants().first(), "a turn failed");
    }
    Ending::Faulted(error.into())
}

/// Tells the publishers and reports that wait for these inputs how they ended.
fn answer(shard: &Shard, finished: Vec<Finished<Waiter, Error>>) {
    for (submission, result) in finished {
        match (submission.waiter, submission.input) {
            (Waiter::Publisher(answer), input) => drop(answer.send((input, result))),
            (Waiter::Reporter(receipt), Input::Outcomes(tenant, _)) if result.is_ok() => {
                receipt.note_committed(&(shard.no, tenant));
            }
            (Waiter::Reporter(_), _) => {}
        }
    }
}
