//! What a replica reads from the database by the clock.
//!
//! Polling is how replicas find each other's work. NOTIFY would serialize commits, and does not pass a pooler.

use std::time::Instant;

use tokio::time::sleep;

use super::planner::Reading;
use super::{Scheduler, lock};
use crate::{limits, store};

/// One for each loop here.
pub const CONNECTIONS: usize = 2;

/// Tells the planner of the tenants that need a turn.
pub async fn find_due_work(Scheduler(shared): Scheduler) {
    let (mut failing, mut was_held) = (false, false);
    loop {
        let (can_send, has_consumers) = (!lock(&shared.streams).is_empty(), !shared.consumers.is_empty());
        let mut rest = limits::SETBACK_PAUSE;
        match store::due::poll(&shared.own_database, can_send, has_consumers).await {
            Ok(due) => {
                rest = if due.idle && !has_consumers { limits::IDLE_POLL_INTERVAL } else { limits::POLL_INTERVAL };
                shared.consumers.wake(due.pulls);
                if std::mem::replace(&mut was_held, due.held) != due.held || failing {
                    shared.consumers.wake_all();
                }
                let found = !due.tenants.is_empty();
                lock(&shared.planner).poll(Reading { now: due.now, by: due.read_by, held: due.held }, due.tenants);
                if found {
                    shared.wake.notify_one();
                }
                // If this fails, the next poll tries again, or reports the database.
                if due.policy_changed {
                    store::policies::wake_some(&shared.own_database).await.ok();
                }
                if std::mem::take(&mut failing) {
                    tracing::info!("finding due work again");
                }
            }
            Err(error) if !std::mem::replace(&mut failing, true) => tracing::warn!(%error, "cannot find due work"),
            Err(_) => {}
        }
        sleep(rest).await;
    }
}

/// Adds this replica's evidence on dispatchers to the others', and learns who is connected and who is suspect.
pub async fn call_the_roll(Scheduler(shared): Scheduler) {
    loop {
        let evidence = lock(&shared.streams).take_evidence();
        // The other loop reports a database that fails, and the evidence of such a second is not missed.
        if let Ok((roster, unrecorded)) = store::dispatchers::call_the_roll(&shared.own_database, evidence).await {
            let mut streams = lock(&shared.streams);
            streams.add_evidence(&unrecorded);
            streams.follow(roster);
        }
        shared.consumers.forget_unused(Instant::now());
        sleep(limits::HEARTBEAT).await;
    }
}
