//! What a replica reads from the database by the clock.
//!
//! Polling is how replicas find each other's work. NOTIFY would serialize commits, and does not pass a pooler.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use malote_rules::domain::ShardNo;
use malote_rules::planner::Reading;
use malote_rules::planner::timing::{
    HEARTBEAT, IDLE_POLL_INTERVAL, POLL_INTERVAL, SETBACK_PAUSE, for_idle_shards,
};
use malote_store::turn::due::{self, Due};
use malote_store::{self as store, Error, Node};
use tokio::time::{sleep, timeout};

use super::{Scheduler, lock};

/// How long a worker may take over a poll before it counts as down.
const NODE_SILENCE: Duration = Duration::from_secs(3);

/// Tells the planners of the tenants that need a turn. Each node is polled apart, so that none holds up another.
pub async fn find_due_work(scheduler: Scheduler) {
    let mut layouts = scheduler.0.own_database.layouts();
    loop {
        let nodes = layouts.borrow_and_update().by_node();
        let polls = join_all(
            nodes
                .iter()
                .map(|(node, shards)| follow_node(&scheduler, node, shards)),
        );
        tokio::select! {
            _ = polls, if !nodes.is_empty() => {}
            _ = layouts.changed() => {}
        }
    }
}

/// Never returns.
async fn follow_node(scheduler: &Scheduler, node: &Option<Node>, shards: &[ShardNo]) {
    let shared = &*scheduler.0;
    let name = node.as_ref().map(Node::to_string);
    let (mut failures, mut held) = (0, BTreeSet::new());
    loop {
        let (can_send, has_consumers) = (
            !lock(&shared.streams).is_empty(),
            !shared.consumers.is_empty(),
        );
        let patience = if node.is_some() {
            NODE_SILENCE
        } else {
            Duration::MAX
        };
        let found = timeout(
            patience,
            due::poll(
                &shared.own_database,
                (node, shards),
                can_send,
                has_consumers,
            ),
        )
        .await;
        // Something in between may have closed an idle connection, which says nothing of the node.
        let is_down = !matches!(found, Ok(Ok(_))) && (failures > 0 || found.is_err());
        node.iter()
            .for_each(|node| shared.own_database.note_node(node, !is_down));
        match found.unwrap_or_else(|_| Err(Error::Unreachable("it did not answer in time".into())))
        {
            Ok(found) => {
                let now_held = found
                    .iter()
                    .filter(|due| due.held)
                    .map(|due| due.shard)
                    .collect();
                if std::mem::replace(&mut held, now_held) != held || failures > 0 {
                    shared.consumers.wake_all();
                }
                if std::mem::take(&mut failures) > 0 {
                    tracing::info!(node = name, "finding due work again");
                }
                let is_idle = found.iter().all(|due| due.idle) && !has_consumers;
                for due in found {
                    take_note(scheduler, due).await;
                }
                let when_idle = for_idle_shards(IDLE_POLL_INTERVAL, shards.len());
                sleep(if is_idle { when_idle } else { POLL_INTERVAL }).await;
            }
            Err(error) => {
                if failures == 0 {
                    tracing::warn!(node = name, %error, "cannot find due work");
                }
                failures += 1;
                sleep(SETBACK_PAUSE).await;
            }
        }
    }
}

async fn take_note(scheduler: &Scheduler, due: Due) {
    let shared = &*scheduler.0;
    shared.consumers.wake(due.pulls);
    let (found, reading) = (
        !due.tenants.is_empty(),
        Reading {
            now: due.now,
            by: due.read_by,
            held: due.held,
        },
    );
    lock(&scheduler.shard(due.shard).planner).poll(reading, due.tenants);
    if found {
        shared.wake.notify_one();
    }
    // If this fails, the next poll tries again, or reports the database.
    if due.policy_changed {
        store::policies::wake_some(&shared.own_database.for_shard(due.shard).on_node())
            .await
            .ok();
    }
}

/// Learns of new and moved shards. Adds this replica's evidence on dispatchers to the others', and learns who is
/// connected and who is suspect.
pub async fn heartbeat(Scheduler(shared): Scheduler) {
    loop {
        // The poll reports a database that fails, and the evidence of such a second is not missed.
        shared.own_database.read_layout().await.ok();
        let evidence = lock(&shared.streams).take_evidence();
        if let Ok((roster, unrecorded)) =
            store::fleet::dispatchers::heartbeat(&shared.own_database, evidence).await
        {
            let mut streams = lock(&shared.streams);
            streams.add_evidence(&unrecorded);
            streams.follow(roster);
        }
        shared.consumers.forget_unused(Instant::now());
        sleep(HEARTBEAT).await;
    }
}
