//! The reference: what the wire and PostgreSQL need for a delivery, with no Malote between them.

use tokio_postgres::types::ToSql;

use crate::publisher::{self, BATCH, Mark, Rate};
use crate::receiver::Receiver;
use crate::report::Report;
use crate::stage::{self, TENANTS};
use crate::usage;

const TABLES: &str = "
    create table events (tenant integer, seq bigint, type text, data bytea, primary key (tenant, seq));
    create table log (tenant integer, seq bigint, status smallint, at timestamptz, primary key (tenant, seq))";

const INSERT: &str = "
    with event as (insert into events select unnest($1::integer[]), unnest($2::bigint[]), 'deal.won', unnest($3::bytea[]))
    insert into log select unnest($1), unnest($2), 200, now()";

/// The rate at which all cores would do nothing but those two things.
pub async fn measure(events: usize, report: &mut Report) {
    let post = bare_posts(events).await * 1e6 / events as f64;
    let insert = bare_inserts(events).await * 1e6 / events as f64;
    let cores = std::thread::available_parallelism().unwrap().get() as f64;
    report.add("the limit", "deliveries/s", cores * 1e6 / (post + insert));
    report.add("the limit", "µs, a bare POST", post);
    report.add("the limit", "µs, bare inserts", insert);
}

/// The CPU seconds of both ends.
async fn bare_posts(events: usize) -> f64 {
    let receiver = Receiver::start(None);
    let data = Mark::data(u32::MAX, 0);
    let before = usage::cpu_seconds(std::process::id());
    publisher::post(receiver.address, events, Rate::Connections(16), |_| {
        publisher::json("/instant", "", [b"", &data, b""])
    })
    .await;
    usage::cpu_seconds(std::process::id()) - before
}

/// The CPU seconds of server and client, for an event and a log row each, in batches.
async fn bare_inserts(events: usize) -> f64 {
    let (cluster, database) = stage::postgres(1, 0).await;
    let client = database.connect().await;
    client.batch_execute(TABLES).await.unwrap();
    let insert = client.prepare(INSERT).await.unwrap();
    let data: Vec<_> = (0..BATCH).map(|number| Mark::data(0, number)).collect();
    let tenants: Vec<_> = (0..BATCH).map(|number| (number % TENANTS) as i32).collect();

    let used = || {
        usage::cpu_seconds_with_children(cluster.main.pid())
            + usage::cpu_seconds(std::process::id())
    };
    let before = used();
    for first in (0..events as i64).step_by(BATCH) {
        let seqs: Vec<_> = (first..first + BATCH as i64).collect();
        client
            .execute(&insert, &[&tenants as &(dyn ToSql + Sync), &seqs, &data])
            .await
            .unwrap();
    }
    used() - before
}
