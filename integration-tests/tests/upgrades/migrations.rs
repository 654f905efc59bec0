//! A migration holds up no running replica.

use malote_harness::*;
use malote_migrations::{Index, MIGRATIONS, Migration};
use serde_json::json;

use super::until_blocked;

const INDEXES: [Migration; 2] = [
    Migration::Index(Index {
        name: "events_by_trial",
        table: "events",
        definition: "(tenant, type) where seq > 0",
    }),
    Migration::Index(Index {
        name: "queue_by_trial",
        table: "queue",
        definition: "(tenant, event_type)",
    }),
];

/// Migrates as a later release with these further migrations would, and returns how many it
/// applied.
pub async fn apply(database: &Database, further: &[Migration]) -> usize {
    try_apply(database, &[MIGRATIONS, further].concat())
        .await
        .unwrap()
}

async fn try_apply(
    database: &Database,
    all: &[Migration],
) -> Result<usize, malote_migrations::Error> {
    malote_migrations::apply(
        all,
        &mut database.connect().await,
        &database.connect().await,
    )
    .await
}

#[tokio::test]
async fn a_migration_that_cannot_have_its_lock_lets_turns_pass_and_tries_again() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote.tenant("acme").await;
    acme.webhook(&receiver).await;
    let backup = malote.database.connect().await;
    backup
        .batch_execute("begin; lock table malote.events in access share mode")
        .await
        .unwrap();

    let meanwhile = async {
        until_blocked(&malote.database, "add column trial").await;
        receiver
            .received_all(&[acme.publish(json!({})).await])
            .await;
        backup.batch_execute("commit").await.unwrap();
    };
    let column = [Migration::Script(
        "alter table malote.events add column trial text",
    )];
    assert_eq!(
        tokio::join!(apply(&malote.database, &column), meanwhile).0,
        1
    );
    receiver
        .received_all(&[acme.publish(json!({})).await])
        .await;
}

#[tokio::test]
async fn an_index_is_built_beside_turns_by_one_of_the_racers_and_survives_an_interruption() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let database = &malote.database;
    let acme = malote.tenant("acme").await;
    acme.webhook(&receiver).await;
    // A build waits for older snapshots, so it lasts for as long as this one does.
    let backup = database.connect().await;
    backup
        .batch_execute("begin isolation level repeatable read; select from malote.fleet")
        .await
        .unwrap();

    let interrupt = async {
        until_blocked(database, "create index concurrently").await;
        let cancel = "select pg_cancel_backend(pid) from pg_stat_activity
                      where datname = current_database() and query like 'create index%'";
        database
            .connect()
            .await
            .batch_execute(cancel)
            .await
            .unwrap();
    };
    let all = [MIGRATIONS, &INDEXES].concat();
    assert!(
        tokio::join!(try_apply(database, &all), interrupt)
            .0
            .is_err()
    );
    let invalid = "select count(*) from pg_index where not indisvalid";
    assert_eq!(database.count(invalid).await, 1);

    let meanwhile = async {
        until_blocked(database, "create index concurrently").await;
        receiver
            .received_all(&[acme.publish(json!({})).await])
            .await;
        backup.batch_execute("commit").await.unwrap();
    };
    let (first, second, ()) = tokio::join!(
        apply(database, &INDEXES),
        apply(database, &INDEXES),
        meanwhile
    );
    assert_eq!(first + second, 2);
    assert_eq!(database.count(invalid).await, 0);
    let adopted =
        "select count(*) from pg_class where relname like 'events_by_trial_%' and relispartition";
    assert_eq!(
        database.count(adopted).await,
        database
            .count("select count(*) from shard.partitions")
            .await
    );
    assert_eq!(
        database
            .count("select count(*) from pg_class where relname like '%by_trial'")
            .await,
        2 * i64::from(shards())
    );
}

#[tokio::test]
async fn no_migration_reads_through_the_log_while_it_holds_locks() {
    const FILL: &str = "
        create table malote.events_0 partition of malote.events default;
        create table malote.log_0 partition of malote.log default;
        insert into malote.events (seq, created_at, tenant, deliveries, type) values (1, 1, 1, 1, 'deal.won');
        insert into malote.log values (1, 1, 1, 1, false, 'deal.won', '{}');
        insert into malote.queue values (1, 1, 1, 1, 1, null, 'deal.won', '{}', '{}')";
    const ROWS_READ: &str = "
        select sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::bigint from pg_stat_xact_user_tables
        where relname in ('events_0', 'log_0', 'queue')";
    let database = Database::empty().await;
    try_apply(&database, &MIGRATIONS[..1]).await.unwrap();
    database.connect().await.batch_execute(FILL).await.unwrap();

    for (index, migration) in MIGRATIONS.iter().enumerate().skip(1) {
        if let Migration::Script(sql) | Migration::Format(_, sql) | Migration::EachShard(sql) =
            migration
        {
            let sql = malote_migrations::in_shard(sql, 1);
            let trial = database.connect().await;
            trial.batch_execute(&format!("begin; {sql}")).await.unwrap();
            let read: i64 = trial.query_one(ROWS_READ, &[]).await.unwrap().get(0);
            assert_eq!(read, 0, "migration {}", index + 1);
            trial.batch_execute("rollback").await.unwrap();
        }
        assert_eq!(
            try_apply(&database, &MIGRATIONS[..=index]).await.unwrap(),
            1
        );
    }
}

#[tokio::test]
async fn what_release_1_left_out_of_its_rows_is_filled_in() {
    const STORED: &str = r#"
        insert into malote.tenants (id, policy) values ('acme', 'durable');
        create table malote.events_0 partition of malote.events default;
        insert into malote.events (seq, created_at, tenant, deliveries, type) values (1, 1, 1, 1, 'a'), (2, 1, 1, 1, 'webhook.test');
        insert into malote.queue values (1, 1, 1, 1, 3, null, 'a', '{}', '{"bytes":6}'), (3, 1, 1, 1, 7, null, 'a', '{}', '{"bytes":2}');
        insert into malote.webhook_states values
            (1, 1, 2, 1, 1, '{"backlog":{"floor":1,"hurries":{}},"health":{"failing_since":5}}'),
            (1, 2, 0, 0, null, '{"health":{"failing_since":5}}');
        insert into malote.jobs (tenant, id, task) values (1, 'old', '{"replay":{"webhook":1}}')"#;
    let database = Database::empty().await;
    try_apply(&database, &MIGRATIONS[..1]).await.unwrap();
    database
        .connect()
        .await
        .batch_execute(STORED)
        .await
        .unwrap();
    apply(&database, &[]).await;

    let states = database
        .rows("select state from malote.webhook_states order by webhook")
        .await;
    let filled = [
        r#"{"backlog":{"bytes":2056,"leased_bytes":1030,"floor":1,"expedited":{}},"health":{"failing_since":5}}"#,
        r#"{"health":{"failing_since":5,"idle_since":5}}"#,
    ];
    assert_eq!(
        Vec::from_iter(states.iter().map(|row| row.get::<_, &str>(0))),
        filled
    );
    assert_eq!(
        database
            .count("select sum(seq)::bigint from malote.events where test")
            .await,
        2
    );
    assert_eq!(
        database
            .count("select count(*) from malote.jobs where arrived is null")
            .await,
        1
    );
}

#[tokio::test]
async fn a_change_of_format_gets_its_locks_among_transactions_that_always_overlap() {
    let database = Database::empty().await;
    apply(&database, &[]).await;
    let busy = async |delay: u64| {
        let client = database.connect().await;
        tokio::time::sleep(std::time::Duration::from_millis(delay)).await;
        loop {
            client
                .batch_execute("select pg_sleep(0.8) from malote.format")
                .await
                .unwrap();
        }
    };
    let migration = async {
        eventually("both are busy", async || database.count("select count(*) from pg_locks where relation = 'malote.format'::regclass and database = (select oid from pg_database where datname = current_database())").await == 2).await;
        apply(
            &database,
            &[Migration::Format(malote_migrations::FORMAT + 1, "select")],
        )
        .await
    };
    tokio::select! {
        applied = tokio::time::timeout(PATIENCE, migration) => assert_eq!(applied.unwrap(), 1),
        _ = async { tokio::join!(busy(0), busy(400)) } => {}
    }
}

#[tokio::test]
async fn the_jobs_of_release_2_go_on_and_what_sql_read_from_json_becomes_columns() {
    const STORED: &str = r#"
        insert into malote.tenants (id, policy) values ('acme', 'durable');
        insert into malote.directory values ('acme', 1, 1);
        insert into malote.purges values (7, 1, 0, 5);
        insert into malote.fleet_jobs (id, task, dry_run, tenant_ids, created_at, after_tenant, done, count) values
            ('a', '{"recall":{"event_type":"bad","since":1,"until":2}}', false, '{acme}', malote.clock_ms(), null, true, 9),
            ('b', '{"replay":{"event_type":null,"since":1,"until":2}}', true, null, malote.clock_ms() + 1, 0, false, 0),
            ('c', '{"recall":{"event_type":"bad","since":1,"until":2}}', false, null, malote.clock_ms() + 2, null, false, 0);
        insert into malote.jobs (tenant, id, parent, count, received, run_at, task)
        select 1, parent || '1', parent, 4, 2, run_at,
            '{"recall":{"recall":{"event_type":"bad","since":1,"until":2},"after":5,"made_at":3,"recipients":{"w":{"received":2,"in_flight":0}}}}'
        from (values ('a', null), ('c', 0)) parts (parent, run_at);
        insert into malote.webhook_states (tenant, webhook, pending, in_flight, state) values
            (1, 1, 0, 0, '{"paused":"gone"}'), (1, 2, 0, 0, '{"health":{"failed_requests":3}}'),
            (1, 4, 0, 0, '{"paused":"manual","health":{"failed_requests":2}}');
        insert into malote.notifications (tenant, seq, webhook, notice)
        select 1, (malote.clock_ms() << 20) + n, 1, notice from unnest(array[
            '{"paused_and_dropped":["plan",1]}', '"failing"', '{"rejecting":422}', '"recovered"', '{"expired":1}', '{"dropped":1}'
        ]) with ordinality notices (notice, n);
        insert into malote.audit (action, credential, changes) values
            ('key.created', 'admin', '{"webhook_id":{"from":null,"to":"w"}}'),
            ('key.deleted', 'admin', '{"webhook_id":{"from":"w","to":null}}'), ('key.created', 'admin', '{}')"#;
    let database = Database::empty().await;
    try_apply(&database, &MIGRATIONS[..9]).await.unwrap();
    database
        .connect()
        .await
        .batch_execute(STORED)
        .await
        .unwrap();
    apply(&database, &[]).await;
    assert_eq!(
        database
            .count("select sum(webhook) from malote.webhook_states where failing")
            .await,
        3
    );
    let kinds = database
        .rows("select kind from malote.notifications order by seq")
        .await;
    assert_eq!(
        Vec::from_iter(kinds.iter().map(|row| row.get::<_, i32>(0))),
        [1, 2, 2, 3, 4, 5]
    );
    assert_eq!(
        database
            .count("select count(*) from malote.jobs where tenant = 7")
            .await,
        1
    );

    let replica = ControlPlane::start(&database, &[]).await;
    assert_eq!(replica.list("/v1/audit?webhook_id=w").await.len(), 2);
    eventually("all are done", async || {
        database
            .count("select count(*) from malote.jobs where not done")
            .await
            == 0
    })
    .await;
    let jobs = replica.list("/v1/fleet/jobs").await;
    assert_eq!(
        [each("kind", &jobs), each("status", &jobs)],
        [["recall", "replay", "recall"], ["done"; 3]]
    );
    assert_eq!(jobs[1]["confirmable"], true);
    let recall = replica.get("/v1/fleet/jobs/a").await.expect(200);
    assert_eq!(
        [&recall["count"], &recall["recipients"][0]["received"]],
        [9, 2]
    );
    assert_eq!(
        [&recall["tenant_ids"][0], &recall["event_type"]],
        ["acme", "bad"]
    );
}
