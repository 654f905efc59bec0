//! What a replica reads from the database by the clock.
//!
//! Polling is how replicas find each other's work. NOTIFY would serialize commits, and does not pass a pooler.

use tokio::time::sleep;

use super::{Scheduler, lock};
use crate::limits;
use crate::store;

/// Feeds the agenda.
pub async fn poll(scheduler: Scheduler) {
    let shared = &scheduler.0;
    let mut failing = false;
    loop {
        let can_send = !lock(&shared.streams).is_empty();
        let mut rest = limits::SETBACK_PAUSE;
        match store::due::poll(&shared.own_database, can_send).await {
            Ok(due) => {
                rest = if due.idle { limits::IDLE_POLL_INTERVAL } else { limits::POLL_INTERVAL };
                let found = !due.tenants.is_empty();
                lock(&shared.desk).agenda.merge(due);
                if found {
                    shared.wake.notify_one();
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
