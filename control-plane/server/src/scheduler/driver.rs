//! Runs the turns that the planners ask for, and tells them how those end.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use malote_rules::decisions::{Answer, Input};
use malote_rules::planner::{Batch, Ending, Finished, Kind, Next, Skipped};
use malote_store::{self as store, Node};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::turn::{Played, Turn};
use super::{Error, Receipt, Scheduler, Shard, lock, on_own_thread, panicked};

/// Who waits for a submission.
pub enum Waiter {
    /// It gets its input back too, in case that has to be matched again.
    Publisher(oneshot::Sender<(Input, Result<Answer, Error>)>),
    Reporter(Arc<Receipt>),
}

/// The room for turns of each kind on one node, which its shards share.
struct Room([Arc<Semaphore>; 3]);

impl Room {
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
    let mut rooms: HashMap<Option<Node>, Room> = HashMap::new();
    loop {
        let (credit, layout) = (
            lock(&scheduler.0.streams).outlets().credit(),
            scheduler.0.database.layout(),
        );
        let (mut shards, mut wake_at, mut has_started) = (scheduler.shards(), None, false);
        // In a fixed order, a busy shard could keep the room from those behind it.
        fastrand::shuffle(&mut shards);
        for shard in shards {
            let room = rooms
                .entry(layout.node(shard.no).cloned())
                .or_insert_with(Room::new);
            let (next, finished) = {
                let mut planner = lock(&shard.planner);
                let next = planner.next(Instant::now(), &credit, |kind| {
                    room.of(kind).available_permits() > 0
                });
                (next, planner.take_finished())
            };
            answer(&shard, finished);
            match next {
                Next::Start(batch) => {
                    let (kind, permit) = (
                        batch.kind,
                        room.of(batch.kind).clone().try_acquire_owned().ok(),
                    );
                    let turn =
                        malote_tasks::vital(run_batch(batch, permit, shard, scheduler.clone()));
                    drop(if kind == Kind::Light {
                        tokio::spawn(turn)
                    } else {
                        on_own_thread(turn)
                    });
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

async fn run_batch(
    batch: Batch<Waiter>,
    room: Option<OwnedSemaphorePermit>,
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
            let mut planner = lock(&shard.planner);
            next = planner.end(batch, ending, Instant::now());
            planner.take_finished()
        };
        answer(&shard, finished);
    }
    drop(room);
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
    // Only a light turn reads ahead. To a larger one a round trip is little, and reading in vain for a locked tenant
    // much.
    let ahead = if batch.kind == Kind::Light {
        batch.inputs(&Skipped::default())
    } else {
        vec![]
    };
    let mut turn = Turn::begin(
        scheduler,
        connection,
        batch.tenants(),
        batch.kind.patience(),
        &ahead,
    )
    .await?;
    lock(&shard.planner).top_up(batch, turn.tenants(), Instant::now());

    let settings = batch.kind.settings(shared.settings);
    let too_large = if batch.kind == Kind::Light {
        turn.leave_out_reviews(settings.share)
    } else {
        Default::default()
    };
    let skipped = Skipped {
        locked: turn.missed().cloned().collect(),
        too_large,
    };
    let outcomes_waiting = lock(&shard.planner).outcomes_waiting(batch.tenants(), Some(batch));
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
