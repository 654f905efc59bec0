//! Format versions and migrations. `just check-upgrade` adds the roll from each released binary.

mod formats;
mod migrations;

use malote_harness::*;

/// Waits until a statement of this database waits for a lock.
async fn until_blocked(database: &Database, statement: &str) {
    let blocked = format!(
        "select count(*) from pg_stat_activity
         where datname = current_database() and wait_event_type = 'Lock' and query like '%{statement}%'"
    );
    eventually(&format!("{statement:?} waits"), async || {
        database.count(&blocked).await > 0
    })
    .await;
}
