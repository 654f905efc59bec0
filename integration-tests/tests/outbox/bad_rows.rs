//! Rows that cannot be published are set aside, and hold back only the later rows of their key.

use malote_harness::*;
use serde_json::json;

use super::App;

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
