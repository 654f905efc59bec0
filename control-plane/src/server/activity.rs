//! Counts the pending deliveries, and adds this replica's traffic to the fleet's activity.

use std::time::{Duration, Instant};

use metrics::gauge;
use tokio::time::{sleep, timeout};

use crate::limits;
use crate::scheduler::Scheduler;
use crate::store::activity::{self, Traffic};
use crate::store::{Database, Error};

/// An idle replica still writes this often, so that each minute has its row.
const IDLE_WRITES: Duration = Duration::from_secs(30);

/// Never returns. Counting reads every webhook's state, so the more there are, the longer it rests.
pub async fn record(database: Database, scheduler: Scheduler) {
    let (mut traffic, mut written) = (Traffic::default(), None);
    loop {
        let count = async {
            let connection = database.connect().await?;
            let began = Instant::now();
            Ok::<_, Error>((activity::pending(&connection).await?, began.elapsed(), connection))
        };
        let counted = timeout(limits::GAUGE_TIMEOUT, count).await.ok().and_then(Result::ok);
        gauge!("malote_deliveries_pending").set(counted.as_ref().map_or(f64::NAN, |(pending, ..)| *pending as f64));
        let mut rest = limits::HEARTBEAT;
        if let Some((pending, took, connection)) = counted {
            rest = (took * limits::PENDING_COUNT_REST).clamp(rest, limits::LONGEST_PENDING_COUNT_REST);
            traffic.add(scheduler.take_traffic());
            let is_current = |(at, count): (Instant, u64)| count == pending && at.elapsed() < IDLE_WRITES;
            if (traffic != Traffic::default() || !written.is_some_and(is_current))
                && activity::add(&connection, traffic, pending).await.is_ok()
            {
                (traffic, written) = (Traffic::default(), Some((Instant::now(), pending)));
            }
        }
        sleep(rest).await;
    }
}
