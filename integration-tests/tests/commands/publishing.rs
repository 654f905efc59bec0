//! `malote event publish`.

use std::io::Write;

use malote_harness::*;
use serde_json::json;

use super::{assert_has, command, exits, json, json_lines, run};

const DATA: &str = r#"{"z":1, "a":12345678901234567890.10,"t":"é😀\u0000"}"#;

/// The ids of a tenant's events, in the order of publishing.
async fn published(malote: &ControlPlane, tenant: &str) -> Vec<String> {
    let log = json(malote, &format!("delivery list -t {tenant} --all")).await;
    log["data"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|entry| entry["event_id"].as_str().unwrap().to_owned())
        .collect()
}

/// A replica with no dispatcher, and a tenant `acme` with a webhook.
async fn only_storing() -> (ControlPlane, Receiver) {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let receiver = Receiver::start().await;
    malote.tenant("acme").await.webhook(&receiver).await;
    (malote, receiver)
}

fn line(id: impl std::fmt::Display) -> String {
    format!("{{\"type\":\"a\",\"data\":1,\"id\":\"{id}\"}}\n")
}

#[tokio::test]
async fn data_arrives_untouched_from_arguments_and_from_a_file_however_it_was_saved() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    malote
        .tenant_with_policy("acme", json!({"body": "data"}))
        .await
        .webhook(&receiver)
        .await;
    let lines =
        [DATA, "null"].map(|data| format!(r#"{{"type":"a","ordering_key":"k","data": {data} }}"#));
    let clean = format!("{}\n{}\n", lines[0], lines[1]);
    let saved = format!("\u{feff}{}\r\n\r\n \t\r\n  {}", lines[0], lines[1]);

    let one = command(
        &malote,
        "event publish a -t acme --ordering-key k --id one --data",
    )
    .args(&[DATA]);
    assert_has(
        &exits(0, one.run().await).stdout,
        &["Published one, with 1 delivery."],
    );
    assert_has(&exits(0, one.run().await).stdout, &["published before"]);
    let from_clean = run(
        &malote,
        &format!("event publish -t acme --file {}", scratch_file(clean)),
    )
    .await;
    let from_saved = command(&malote, "event publish -t acme --file -")
        .run_with_input(saved)
        .await;
    assert_eq!(
        [from_clean, exits(0, from_saved).stdout],
        ["Published 2 events, with 2 deliveries.\n"; 2]
    );

    let bodies: Vec<_> = receiver
        .received(5)
        .await
        .into_iter()
        .map(|request| request.body)
        .collect();
    assert_eq!(bodies, [DATA, DATA, "null", DATA, "null"]);
    for line in [
        "event publish a -t nobody",
        "event publish -t nobody --file -",
    ] {
        let refused = exits(
            3,
            command(&malote, line)
                .run_with_input(r#"{"type":"a","data":1}"#)
                .await,
        );
        assert_has(&refused.stderr, &["names no tenant"]);
    }
}

#[tokio::test]
async fn a_bad_line_stops_the_file_exactly_there_and_the_rest_can_follow() {
    let (malote, _receiver) = only_storing().await;
    let ids: Vec<_> = (1..=1500).map(|number| format!("e{number}")).collect();
    let mut lines: Vec<_> = ids.iter().map(line).collect();
    lines[1199] = line("no spaces allowed");
    let stopped = command(&malote, "event publish -t acme --file -")
        .run_with_input(lines.concat())
        .await;
    let stopped = exits(2, stopped);
    assert_has(&stopped.stderr, &["line 1200: id", "--from-line 1200"]);
    assert_has(&stopped.stdout, &["Published 1,199 events"]);
    assert_eq!(published(&malote, "acme").await, ids[..1199]);

    lines[1199] = line(&ids[1199]);
    run(
        &malote,
        &format!(
            "event publish -t acme --from-line 1200 --file {}",
            scratch_file(lines.concat())
        ),
    )
    .await;
    assert_eq!(published(&malote, "acme").await, ids);
}

#[tokio::test]
async fn keep_going_reports_each_bad_line_by_its_number_and_publishes_all_others() {
    let (malote, _receiver) = only_storing().await;
    let too_large = format!("{{\"type\":\"a\",\"data\":\"{}\"}}\n", "x".repeat(1 << 20));
    let conflict = "{\"type\":\"a\",\"data\":2,\"id\":\"a\"}\n";
    let file = [
        &line("a"),
        "{oops\n",
        "\n",
        "{\"type\":\"a\"}\n",
        &line("b"),
        conflict,
        &too_large,
        &line("c"),
    ]
    .concat();

    let output = command(
        &malote,
        "event publish -t acme --keep-going --json --file -",
    )
    .run_with_input(file)
    .await;
    let results = json_lines(&exits(2, output).stdout);
    let verdicts: Vec<_> = results
        .iter()
        .map(|result| json!([result["line"], result["error"].is_null()]))
        .collect();
    assert_eq!(
        json!(verdicts),
        json!([
            [1, true],
            [2, false],
            [4, false],
            [5, true],
            [6, false],
            [7, false],
            [8, true]
        ])
    );
    assert_eq!(published(&malote, "acme").await, ["a", "b", "c"]);
}

#[tokio::test]
async fn a_file_is_cut_into_requests_within_the_limits() {
    let (malote, receiver) = only_storing().await;
    let large = format!(
        "{{\"type\":\"a\",\"data\":\"{}\"}}\n",
        "x".repeat(1_000_000)
    )
    .repeat(17);
    assert_has(
        &run(
            &malote,
            &format!("event publish -t acme --file {}", scratch_file(large)),
        )
        .await,
        &["17 events"],
    );

    let wide = malote.tenant("wide").await;
    for _ in 0..21 {
        wide.webhook(&receiver).await;
    }
    let file = scratch_file((0..1000).map(line).collect::<String>());
    assert_has(
        &run(&malote, &format!("event publish -t wide --file {file}")).await,
        &["21,000 deliveries"],
    );
}

#[tokio::test]
async fn a_pipe_is_published_as_it_flows_through_a_restart_and_ctrl_c_says_where_it_stopped() {
    let (mut malote, _receiver) = only_storing().await;
    let path = scratch_folder().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    let mut pipe = std::fs::File::options()
        .read(true)
        .write(true)
        .open(&path)
        .unwrap();
    let mut publisher = command(
        &malote,
        &format!("event publish -t acme --json --file {}", path.display()),
    )
    .spawn();
    pipe.write_all(line("before").as_bytes()).unwrap();
    publisher.says("before").await;

    malote.process.kill().await;
    pipe.write_all(line("during").as_bytes()).unwrap();
    malote.restart().await;
    publisher.says("during").await;

    publisher.signal(Signal::INT);
    assert_eq!(publisher.exited().await, 1);
    assert_has(
        &publisher.log(),
        &["Line 3 and those after it were not published"],
    );
    assert_eq!(published(&malote, "acme").await, ["before", "during"]);
}
