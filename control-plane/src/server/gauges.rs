//! The gauges of the whole fleet, which every replica reads from the database.

use metrics::gauge;
use tokio::time::{sleep, timeout};

use crate::limits;
use crate::store::Database;
use crate::store::fleet::{self, Fleet};

/// Keeps them current. One that cannot be read is NaN, which a scrape leaves out, so that it is not taken for healthy.
pub async fn export(database: Database) {
    loop {
        let fleet = timeout(limits::GAUGE_TIMEOUT, fleet::overview(&database)).await.ok().and_then(Result::ok);
        let set =
            |name: &'static str, value: fn(&Fleet) -> f64| gauge!(name).set(fleet.as_ref().map_or(f64::NAN, value));
        set("malote_deliveries_due", |fleet| fleet.due as f64);
        set("malote_deliveries_in_flight", |fleet| fleet.in_flight as f64);
        set("malote_oldest_due_seconds", |fleet| fleet.oldest_due_ms as f64 / 1000.0);
        set("malote_dispatchers", |fleet| fleet.dispatchers.len() as f64);
        set("malote_desired_dispatchers", |fleet| fleet.desired_dispatchers() as f64);
        set("malote_fleet_held", |fleet| u8::from(fleet.held).into());
        sleep(limits::HEARTBEAT).await;
    }
}
