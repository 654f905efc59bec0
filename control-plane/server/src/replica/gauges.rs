//! The gauges of the whole fleet, which every replica reads from the database.

use std::collections::BTreeSet;
use std::time::Duration;

use malote_rules::planner::timing::HEARTBEAT;
use malote_store::fleet::activity::{self, Traffic};
use malote_store::fleet::{self, Fleet};
use malote_store::{Database, Error, Node, retention};
use metrics::gauge;
use tokio::time::{Instant, sleep, timeout};

use crate::scheduler::Scheduler;

/// How long reading the fleet's gauges may take before they count as unknown.
const GAUGE_TIMEOUT: Duration = Duration::from_secs(5);
/// How often an idle replica still writes to the fleet's activity, so that each minute has a row.
const IDLE_ACTIVITY: Duration = Duration::from_secs(30);

/// Keeps the fleet's gauges current. A gauge that cannot be read is set to NaN, which a scrape
/// leaves out, so that a stale value is not taken for a healthy one.
pub struct Gauges {
    database: Database,
    /// The Citus workers that have had a shard since the replica started.
    nodes: BTreeSet<Node>,
}

impl Gauges {
    /// Gauges that have not been read yet.
    pub fn new(database: Database) -> Self {
        Self {
            database,
            nodes: BTreeSet::new(),
        }
    }

    /// Updates the gauges at every heartbeat, and adds this replica's traffic to the fleet's
    /// activity. It never returns.
    pub async fn follow(mut self, scheduler: Scheduler) {
        let mut traffic = Traffic::default();
        let mut written = None;
        loop {
            sleep(HEARTBEAT).await;
            let Some(Fleet { pending, .. }) = self.read().await else {
                continue;
            };
            traffic.add(scheduler.take_traffic());
            let is_current =
                |(at, count): (Instant, u64)| count == pending && at.elapsed() < IDLE_ACTIVITY;
            if traffic != Traffic::default() || !written.is_some_and(is_current) {
                let add = async {
                    activity::add(&self.database.connect().await?, traffic, pending).await
                };
                if in_time(add).await.is_some() {
                    traffic = Traffic::default();
                    written = Some((Instant::now(), pending));
                }
            }
        }
    }

    /// Sets all the gauges once, and returns the fleet's overview if that could be read.
    pub async fn read(&mut self) -> Option<Fleet> {
        // How late retention is gets read here, and not by retention's own task. So the gauge rises
        // whatever keeps that task from working.
        let (fleet, late_ms) = tokio::join!(
            in_time(fleet::overview(&self.database)),
            in_time(retention::late_ms(&self.database))
        );
        let set = |name: &'static str, value: fn(&Fleet) -> f64| {
            gauge!(name).set(fleet.as_ref().map_or(f64::NAN, value))
        };
        set("malote_deliveries_due", |fleet| fleet.due.slots as f64);
        set("malote_deliveries_in_flight", |fleet| {
            fleet.in_flight.slots as f64
        });
        set("malote_deliveries_pending", |fleet| fleet.pending as f64);
        set("malote_oldest_due_seconds", |fleet| {
            fleet.oldest_due_ms as f64 / 1000.0
        });
        set("malote_dispatchers", |fleet| fleet.dispatchers.len() as f64);
        set("malote_suspect_dispatchers", |fleet| {
            fleet.suspects() as f64
        });
        set("malote_desired_dispatchers", |fleet| {
            fleet.desired_dispatchers() as f64
        });
        set("malote_fleet_held", |fleet| u8::from(fleet.held).into());
        gauge!("malote_erasure_late_seconds")
            .set(late_ms.map_or(f64::NAN, |ms| ms as f64 / 1000.0));
        let shards = fleet.iter().flat_map(|fleet| &fleet.shards);
        self.nodes
            .extend(shards.clone().filter_map(|shard| shard.node.clone()));
        for node in &self.nodes {
            let is_up = shards
                .clone()
                .filter(|shard| shard.node.as_ref() == Some(node))
                .map(|shard| shard.is_up)
                .min();
            gauge!("malote_node_up", "node" => node.to_string())
                .set(is_up.map_or(f64::NAN, f64::from));
        }
        fleet
    }
}

async fn in_time<T>(reading: impl Future<Output = Result<T, Error>>) -> Option<T> {
    timeout(GAUGE_TIMEOUT, reading).await.ok()?.ok()
}
