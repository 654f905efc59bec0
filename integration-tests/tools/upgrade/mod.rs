//! A roll from each released binary to today's, under load. `RELEASED_BINARIES` names them, one a
//! line.

mod load;
mod stock;

use malote_harness::*;
use serde_json::{Value, json};

use self::load::Load;
use self::stock::Stock;

#[tokio::test]
async fn a_roll_from_each_release_keeps_every_answer_and_loses_nothing() {
    let binaries =
        std::env::var("RELEASED_BINARIES").expect("`just check-upgrade` builds the releases");
    assert!(!binaries.is_empty());
    for binary in binaries.lines() {
        println!("from {binary}");
        roll_from(binary).await;
    }
}

async fn roll_from(binary: &str) {
    let database = Database::empty().await;
    let old = |database: &Database| Program::control_plane(database).of_binary(binary);
    let mut replicas = [
        ControlPlane::of(old(&database).spawn()).await,
        ControlPlane::of(old(&database).spawn()).await,
    ];
    let dispatcher =
        Program::dispatcher(&replicas.each_ref().map(ControlPlane::grpc_url).join(","));
    let mut old_dispatcher = dispatcher.clone().of_binary(binary).start().await;

    let stock = Stock::store(&replicas[0], &database).await;
    let answers = stock.answers(&replicas[0]).await;
    let backup = database.restored_copy().await;
    let load = Load::start(&replicas).await;
    load.flows().await;

    // Release 1 takes its locks in an order that no migration can follow, so its replicas are
    // stopped first.
    let is_release_1 = format_of(&backup).await == 1;
    if is_release_1 {
        replicas[1].process.stop().await;
    }
    replicas[0].process.stop().await;
    start_anew(&mut replicas[0], &database).await;
    let new_dispatcher = match is_release_1 {
        true => {
            old_dispatcher.says("too old").await;
            Some(dispatcher.start().await)
        }
        false => {
            is_shut_out(&replicas[1], &stock, &answers).await;
            let refused = old(&database).run().await;
            assert!(
                refused.code > 0 && refused.stderr.contains("format version"),
                "{refused:?}"
            );
            let keys = format!("{}=,{ENCRYPTION_KEY}", "A".repeat(43));
            let reencrypt = Program::new(&[
                "reencrypt",
                "--database-url",
                &database.url,
                "--encryption-key",
                &keys,
            ]);
            assert!(
                reencrypt
                    .of_binary(binary)
                    .run()
                    .await
                    .stderr
                    .contains("format version")
            );
            replicas[1].process.stop().await;
            None
        }
    };
    start_anew(&mut replicas[1], &database).await;
    load.flows().await;

    assert!(backup.dump_has("?token=1").await);
    eventually("the URLs are sealed", async || {
        !database.dump_has("?token=1").await
    })
    .await;
    are_as_before(&replicas[1], &answers).await;
    stock.goes_on(&replicas[1], &database).await;
    old_dispatcher.stop().await;
    let _dispatchers = (new_dispatcher, dispatcher.start().await);
    load.flows().await;
    load.finish().await;

    // Going back is restoring the backup. One of today's format opens as well.
    are_as_before(&*ControlPlane::of(old(&backup).spawn()).await, &answers).await;
    ControlPlane::start(&database.restored_copy().await, &[])
        .await
        .tenant("after-a-restore")
        .await;
}

/// Starts today's binary on the ports of a replica that has stopped.
async fn start_anew(replica: &mut ControlPlane, database: &Database) {
    let http = replica.http_addr.to_string();
    let grpc = replica.grpc_addr.to_string();
    *replica = ControlPlane::start(database, &["--http-addr", &http, "--grpc-addr", &grpc]).await;
}

async fn format_of(database: &Database) -> i64 {
    let stated = database
        .connect()
        .await
        .query_one("select version::bigint from malote.format", &[])
        .await;
    // Release 1 does not state it.
    stated.map_or(1, |row| row.get(0))
}

/// An old replica answers a read as it did, or `UNAVAILABLE`, and refuses every change. That those
/// changed nothing shows in the answers afterwards.
async fn is_shut_out(replica: &Api, stock: &Stock, answers: &[(String, Value)]) {
    let acme = replica.for_tenant("acme");
    for (path, before) in answers {
        match acme.get(path).await {
            answer if answer.status == 200 => assert_eq!(&answer.body, before, "{path}"),
            answer => drop(answer.refused(503, "UNAVAILABLE")),
        }
    }
    for (method, path, body) in stock.changes() {
        let answer = acme.call(method, &path, body).await;
        assert_eq!(
            (answer.status, &answer.body["error"]["code"]),
            (503, &json!("UNAVAILABLE")),
            "{method} {path}"
        );
    }
}

async fn are_as_before(replica: &Api, answers: &[(String, Value)]) {
    for (path, before) in answers {
        has_all_of(
            &replica.for_tenant("acme").get(path).await.expect(200),
            before,
            path,
        );
    }
}

/// Asserts that an answer is as it was, but for the fields that it has gained.
fn has_all_of(now: &Value, before: &Value, place: &str) {
    match (now, before) {
        (Value::Object(now), Value::Object(before)) => {
            for (name, before) in before {
                let place = format!("{place} .{name}");
                has_all_of(
                    now.get(name).unwrap_or_else(|| panic!("{place} is gone")),
                    before,
                    &place,
                );
            }
        }
        (Value::Array(now), Value::Array(before)) if now.len() == before.len() => {
            now.iter()
                .zip(before)
                .for_each(|(now, before)| has_all_of(now, before, &format!("{place} []")));
        }
        _ => assert_eq!(now, before, "{place}"),
    }
}
