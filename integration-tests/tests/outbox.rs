//! `malote outbox`. With `OUTBOX_PGBOUNCER` set, relays reach their table through PgBouncer in transaction mode.

use std::collections::BTreeMap;

use malote_harness::*;
use serde_json::json;
use tokio_postgres::Client;

use crate::faults::pgbouncer::PgBouncer;

/// An application with an outbox, and a Malote whose tenant `acme` has a receiver that gets events' data alone.
struct App {
    malote: Malote,
    acme: Api,
    receiver: Receiver,
    database: Database,
    sql: Client,
    source_url: String,
    _pooler: Option<PgBouncer>,
}

impl App {
    async fn start() -> Self {
        let (malote, receiver, database) = (
            Malote::start().await,
            Receiver::start().await,
            Database::empty().await,
        );
        let acme = malote
            .tenant_with_policy("acme", json!({"body": "data"}))
            .await;
        acme.webhook(&receiver).await;
        let (sql, schema) = (
            database.connect().await,
            Program::new(&["outbox", "--print-schema"])
                .run()
                .await
                .stdout,
        );
        sql.batch_execute(&schema.repeat(2)).await.unwrap();

        let (mut source_url, mut pooler) = (reqwest::Url::parse(&database.url).unwrap(), None);
        if std::env::var_os("OUTBOX_PGBOUNCER").is_some() {
            source_url
                .set_port(Some(
                    pooler
                        .insert(PgBouncer::start(&database).await)
                        .address
                        .port(),
                ))
                .unwrap();
        }
        Self {
            malote,
            acme,
            receiver,
            database,
            sql,
            source_url: source_url.into(),
            _pooler: pooler,
        }
    }

    fn relay(&self) -> Program {
        self.malote.command(&[
            "outbox",
            "--source-url",
            &self.source_url,
            "--ops-addr",
            "127.0.0.1:0",
        ])
    }

    /// Inserts events whose data are the numbers of a range, over five ordering keys.
    async fn insert(&self, numbers: std::ops::Range<i32>) {
        let statement = "insert into malote_outbox (tenant_id, type, data, ordering_key) \
                         select 'acme', 'counted', n, n % 5 from generate_series($1::int, $2::int - 1) n";
        self.sql
            .execute(statement, &[&numbers.start, &numbers.end])
            .await
            .unwrap();
    }

    async fn count(&self, rows: &str) -> i64 {
        self.sql
            .query_one(&format!("select count(*) from {rows}"), &[])
            .await
            .unwrap()
            .get(0)
    }

    /// Inserts rows, given as the SQL for their tenant, ordering key, type and data.
    async fn insert_rows(&self, rows: &str) {
        let statement =
            format!("insert into malote_outbox (tenant_id, ordering_key, type, data) {rows}");
        self.sql.batch_execute(&statement).await.unwrap();
    }

    /// The numbers that have arrived, in that order.
    fn numbers(&self) -> Vec<i32> {
        self.receiver
            .requests()
            .iter()
            .map(|request| serde_json::from_slice(&request.body).unwrap())
            .collect()
    }

    /// Waits until the table has just so many rows.
    async fn has_left(&self, rows: i64) {
        eventually(&format!("{rows} rows are left"), async || {
            self.count("malote_outbox").await == rows
        })
        .await;
    }

    async fn drained(&self) {
        eventually("the outbox is empty", async || {
            self.count("malote_outbox where error is null").await == 0
        })
        .await;
        self.acme
            .get_when("/v1/deliveries?status=pending&limit=1", |page| {
                page["data"] == json!([])
            })
            .await;
    }

    /// Waits for the end, and asserts that each number came once, and in order within its key.
    async fn received_in_order(&self, count: i32) {
        self.drained().await;
        let by_key = |numbers: Vec<i32>| {
            let mut keys = BTreeMap::<i32, Vec<i32>>::new();
            numbers
                .into_iter()
                .for_each(|number| keys.entry(number % 5).or_default().push(number));
            keys
        };
        assert_eq!(by_key(self.numbers()), by_key((0..count).collect()));
    }
}

#[tokio::test]
async fn an_event_exists_exactly_when_its_transaction_commits_however_late() {
    const DATA: &str = r#"{"z":1, "a":12345678901234567890.10,"t":"é😀\u0000"}"#;
    let app = App::start().await;
    let key = app
        .malote
        .post("/v1/keys", json!({"scopes": ["publish:events"]}))
        .await
        .expect(201);
    let mut relay = app
        .relay()
        .env("MALOTE_TOKEN", key["key"].as_str().unwrap())
        .start()
        .await;
    let insert = |data| {
        format!(
            "insert into malote_outbox (tenant_id, type, data) values ('acme', 'deal.won', {data});"
        )
    };

    let slow = app.database.connect().await;
    slow.batch_execute(&format!("begin; {}", insert(format!("'{DATA}'"))))
        .await
        .unwrap();
    app.sql
        .batch_execute(&format!("begin; {} rollback", insert("'0'".into())))
        .await
        .unwrap();
    app.sql
        .batch_execute(&insert("jsonb_build_array(1)".into()))
        .await
        .unwrap();
    app.receiver.received(1).await;
    slow.batch_execute("commit").await.unwrap();

    app.drained().await;
    assert_eq!(
        app.receiver
            .requests()
            .iter()
            .map(|request| &request.body)
            .collect::<Vec<_>>(),
        ["[1]", DATA]
    );
    relay.stop().await;
}

#[tokio::test]
async fn the_optional_columns_are_the_optional_fields() {
    let app = App::start().await;
    app.malote
        .tenant_with("acme", json!({"policy": "durable"}))
        .await;
    let insert = "insert into malote_outbox (tenant_id, type, data, id, ordering_key, subject, priority, created_at) \
                  values ('acme', 'a', '1', 'mine', 'key', 'ana', 'bulk', '2026-08-20 11:30:00.5-03')";
    app.sql
        .batch_execute(&format!("{insert}; {insert}"))
        .await
        .unwrap();
    let _relay = app.relay().start().await;

    app.drained().await;
    let [delivery] = &app.acme.list("/v1/deliveries").await[..] else {
        panic!("an id marks a duplicate")
    };
    assert_eq!(
        json!([
            delivery["event_id"],
            delivery["ordering_key"],
            delivery["priority"]
        ]),
        json!(["mine", "key", "bulk"])
    );
    assert_eq!(
        app.receiver.requests()[0].json()["created_at"],
        "2026-08-20T14:30:00.500Z"
    );
    let erased = app
        .malote
        .command(&[
            "event",
            "erase",
            "--tenant",
            "acme",
            "--subject",
            "ana",
            "--yes",
        ])
        .run()
        .await;
    assert_eq!(erased.stdout, "Erased 1 event.\n");
}

#[tokio::test]
async fn a_bad_row_is_set_aside_with_its_reason_and_blocks_no_other_key() {
    let app = App::start().await;
    let bad_rows = [
        ("'no spaces', '1', null, null, null", "type"),
        ("'a', '{oops', null, null, null", "data"),
        (
            "'a', to_json(repeat('x', 20000000)), null, null, null",
            "1 MiB",
        ),
        ("'a', '1', 'no.dots', null, null", "id"),
        ("'a', '1', null, 'urgent', null", "priority"),
        ("'a', '1', null, null, 'infinity'", "created_at"),
    ];
    for (number, (values, _)) in (0..).zip(bad_rows) {
        let columns = "tenant_id, ordering_key, type, data, id, priority, created_at";
        app.sql
            .batch_execute(&format!(
                "insert into malote_outbox ({columns}) values ('acme', 'bad-{number}', {values})"
            ))
            .await
            .unwrap();
        app.insert(number * 10..number * 10 + 10).await;
    }
    let mut relay = app.relay().start().await;

    app.received_in_order(60).await;
    let errors = app
        .sql
        .query("select error from malote_outbox order by position", &[])
        .await
        .unwrap();
    assert_eq!(errors.len(), bad_rows.len());
    for (row, (_, cause)) in errors.iter().zip(bad_rows) {
        assert!(
            row.get::<_, &str>(0).contains(cause),
            "{cause}: {}",
            row.get::<_, &str>(0)
        );
    }
    assert_eq!(
        relay
            .ops()
            .await
            .metric("malote_outbox_rows_total{outcome=\"set_aside\"}")
            .await,
        Some(6.0)
    );

    app.sql
        .batch_execute("update malote_outbox set data = '60', error = null where data = '{oops'")
        .await
        .unwrap();
    app.received_in_order(61).await;
}

#[tokio::test]
async fn the_later_rows_of_a_key_wait_until_its_bad_row_is_corrected_or_deleted() {
    for (cure, expected) in [
        (
            "update malote_outbox set type = 'a', error = null where data = '2'",
            &[1, 2, 3, 4][..],
        ),
        ("delete from malote_outbox where data = '2'", &[1, 3, 4]),
    ] {
        let app = App::start().await;
        app.malote
            .tenant_with_policy("beta", json!({"body": "data"}))
            .await
            .webhook(&app.receiver)
            .await;
        app.insert_rows(
            "values ('acme', 'k', 'a', 1), ('acme', 'k', 'a b', 2), ('acme', 'k', 'a', 3),
                    ('acme', null, 'a b', 0), ('acme', '', 'a b', 0),
                    ('acme', 'other', 'a', 11), ('beta', 'k', 'a', 12), ('acme', null, 'a', 13), ('acme', '', 'a', 14)",
        )
        .await;
        let mut first = app.relay().start().await;
        app.receiver.received(5).await;
        first.stop().await;

        // A relay that did not set the row aside holds its key back too.
        let _second = app.relay().start().await;
        app.insert_rows("values ('acme', 'k', 'a', 4), ('acme', 'other', 'a', 15)")
            .await;
        app.has_left(5).await;
        assert_eq!(
            app.count("malote_outbox where error is null and data in ('3', '4')")
                .await,
            2
        );

        app.sql.batch_execute(cure).await.unwrap();
        app.drained().await;
        assert_eq!(
            Vec::from_iter(app.numbers().into_iter().filter(|number| *number < 10)),
            expected
        );
    }
}

#[tokio::test]
async fn a_row_that_is_set_aside_holds_back_no_earlier_one() {
    let app = App::start().await;
    app.insert_rows(
        "values ('acme', 'k', 'a b', 1), ('acme', 'k', 'a b', 2), ('acme', 'k', 'a', 3)",
    )
    .await;
    app.sql
        .batch_execute("update malote_outbox set error = 'bad' where type = 'a b'")
        .await
        .unwrap();
    let _relay = app.relay().start().await;
    app.sql
        .batch_execute("update malote_outbox set type = 'a', error = null where data = '1'")
        .await
        .unwrap();
    app.has_left(2).await;
    app.receiver.received(1).await;
    assert_eq!(app.numbers(), [1]);
}

#[tokio::test]
async fn several_relays_keep_each_key_in_order_while_its_rows_are_set_aside_and_corrected() {
    let app = App::start().await;
    let _relays = [
        app.relay().start().await,
        app.relay().start().await,
        app.relay().start().await,
    ];
    app.insert_rows(
        "select 'acme', n % 5, case n % 13 when 0 then 'a b' else 'a' end, n from generate_series(0, 199) n",
    )
    .await;
    eventually("every row has gone", async || {
        app.sql
            .batch_execute(
                "update malote_outbox set type = 'a', error = null where error is not null",
            )
            .await
            .unwrap();
        app.count("malote_outbox").await == 0
    })
    .await;
    app.received_in_order(200).await;
}

#[tokio::test]
async fn rows_that_wait_are_not_read_again_for_each_batch_or_each_bad_row() {
    const WAITING: i64 = 30_000;
    let app = App::start().await;
    app.insert_rows("select 'acme', 'bad-' || n, 'a b', 0 from generate_series(0, 99) n")
        .await;
    app.insert_rows(&format!(
        "select 'acme', 'bad-' || n % 100, 'a', 0 from generate_series(1, {WAITING}) n"
    ))
    .await;
    app.insert(0..10).await;
    let mut relay = app.relay().start().await;
    app.receiver.received(10).await;
    relay.stop().await;

    // A session's counts reach the statistics when it ends, and a pooler would keep it open.
    let sessions =
        "pg_stat_activity where datname = current_database() and application_name = 'malote'";
    app.database
        .execute(&format!("select pg_terminate_backend(pid) from {sessions}"))
        .await;
    app.database.until_sessions_end().await;
    assert_eq!(
        app.count("malote_outbox where error is null").await,
        WAITING
    );
    let read = "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = 'malote_outbox'";
    let read = app.database.count(read).await;
    assert!(read < 15 * WAITING, "{read} rows were read");
}

#[tokio::test]
async fn a_crash_between_publishing_and_deleting_doubles_nothing() {
    let app = App::start().await;
    app.insert(0..20).await;
    let obstacle = app.database.connect().await;
    obstacle
        .batch_execute("begin; select from malote_outbox for update")
        .await
        .unwrap();
    let mut first = app.relay().spawn();
    app.receiver.received(20).await;
    first.kill().await;
    let deleting =
        "pg_stat_activity where datname = current_database() and application_name = 'malote'";
    let ended = format!("(select pg_terminate_backend(pid) from {deleting}) as relays");
    eventually("its delete is called off", async || {
        app.count(&ended).await == 0
    })
    .await;
    obstacle.batch_execute("rollback").await.unwrap();
    assert_eq!(app.count("malote_outbox").await, 20);

    app.insert(20..30).await;
    let _second = app.relay().start().await;
    app.received_in_order(30).await;
}

#[tokio::test]
async fn several_relays_that_come_and_go_keep_each_key_in_order() {
    let app = App::start().await;
    let mut relays = [
        app.relay().start().await,
        app.relay().start().await,
        app.relay().start().await,
    ];
    for round in 0..6 {
        for chunk in round * 10..round * 10 + 10 {
            app.insert(chunk * 5..chunk * 5 + 5).await;
        }
        app.receiver.received(round as usize * 50 + 1).await;
        relays[round as usize % 3] = app.relay().spawn();
    }
    app.received_in_order(300).await;
}

#[tokio::test]
async fn an_outage_of_either_side_is_waited_out() {
    let mut app = App::start().await;
    let mut relay = app.relay().start().await;
    let ops = relay.ops().await;
    let not_ready = async || {
        eventually("it is not ready", async || {
            ops.get("/readyz").await.status == 503
        })
        .await
    };

    app.malote.control_plane.process.kill().await;
    app.insert(0..10).await;
    not_ready().await;
    assert_eq!(app.count("malote_outbox where error is null").await, 10);
    app.malote.control_plane.restart().await;
    app.received_in_order(10).await;

    let (other, name) = (app.malote.database.connect().await, app.database.name());
    other
        .batch_execute(&format!("alter database {name} allow_connections false"))
        .await
        .unwrap();
    let others = "pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
    app.count(&format!(
        "(select pg_terminate_backend(pid) from {others}) as ended"
    ))
    .await;
    not_ready().await;
    app.insert(10..20).await;
    other
        .batch_execute(&format!("alter database {name} allow_connections true"))
        .await
        .unwrap();
    app.received_in_order(20).await;
    relay.ready().await;
}

#[tokio::test]
async fn a_mistake_in_the_set_up_is_named_and_costs_no_row() {
    let app = App::start().await;
    app.insert(0..1).await;
    let key = app
        .malote
        .post("/v1/keys", json!({"scopes": ["read:webhooks"]}))
        .await
        .expect(201);
    for token in ["not-a-token-of-this-server", key["key"].as_str().unwrap()] {
        let refused = app.relay().env("MALOTE_TOKEN", token).run().await;
        assert_eq!(refused.code, 4, "{refused:?}");
    }
    assert_eq!(app.count("malote_outbox where error is null").await, 1);

    app.sql
        .batch_execute("drop table malote_outbox")
        .await
        .unwrap();
    let missing = app.relay().run().await;
    assert!(
        missing.code == 1 && missing.stderr.contains("--print-schema"),
        "{missing:?}"
    );
}

#[tokio::test]
async fn row_level_security_that_hides_the_rows_is_named() {
    let app = App::start().await;
    app.insert(0..1).await;
    let (role, source) = app.database.role("relay").await;
    let relay = app.malote.command(&[
        "outbox",
        "--source-url",
        &source.url,
        "--ops-addr",
        "127.0.0.1:0",
    ]);
    let sql = async |statements: &str| app.sql.batch_execute(statements).await.unwrap();
    sql(&format!(
        "grant all on malote_outbox to {role}; alter table malote_outbox enable row level security"
    ))
    .await;

    for command in ["select", "update", "delete"] {
        let refused = relay.run().await;
        let words =
            format!("row-level security on malote_outbox lets the role {role} {command} no row");
        assert!(
            refused.code == 1 && refused.stderr.contains(&words),
            "{refused:?}"
        );
        sql(&format!(
            "create policy may_{command} on malote_outbox for {command} using (tenant_id = 'acme')"
        ))
        .await;
    }
    let mut running = relay.start().await;
    running.says("only the rows that its policies pass").await;
    app.received_in_order(1).await;

    sql("drop policy may_select on malote_outbox").await;
    let ops = running.ops().await;
    eventually("it is not ready", async || {
        ops.get("/readyz").await.status == 503
    })
    .await;
    assert_eq!(ops.metric("malote_outbox_oldest_seconds").await, None);
    sql(&format!(
        "create policy malote_relay on malote_outbox to {role} using (true)"
    ))
    .await;
    running.ready().await;
}

#[tokio::test]
async fn a_row_of_a_tenant_that_does_not_exist_is_set_aside_unless_that_is_allowed() {
    let app = App::start().await;
    app.insert_rows(
        "values ('acme', null, 'a', '1'), ('acmee', null, 'a', '2'), ('acme', null, 'a', '3')",
    )
    .await;
    let mut relay = app.relay().start().await;
    app.receiver.received(2).await;
    assert_eq!(
        app.count("malote_outbox where error like '%\"acmee\" names no tenant%'")
            .await,
        1
    );
    relay.stop().await;

    app.sql
        .batch_execute("update malote_outbox set error = null")
        .await
        .unwrap();
    let _relay = app.relay().args(&["--allow-missing"]).start().await;
    eventually("the row is dropped", async || {
        app.count("malote_outbox").await == 0
    })
    .await;
}
