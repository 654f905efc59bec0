//! `malote webhook import`.

use malote_harness::*;
use serde_json::{Value, json};

use super::{assert_has, command, exits, json_lines, run};

fn file(lines: &[Value]) -> String {
    scratch_file(lines.iter().map(|line| format!("{line}\r\n")).collect::<String>())
}

async fn results(malote: &ControlPlane, code: i32, arguments: &str) -> Vec<Value> {
    let output = exits(code, command(malote, &format!("webhook import --json {arguments}")).run().await);
    json_lines(&output.stdout).iter().map(|line| line["result"].clone()).collect()
}

#[tokio::test]
async fn an_import_keeps_ids_secrets_and_pauses_and_repeating_it_undoes_nothing() {
    let (malote, receiver) = (ControlPlane::start(&Database::create().await, &[]).await, Receiver::start().await);
    let (acme, globex, url) = (malote.tenant("acme").await, malote.tenant("globex").await, receiver.url());
    let with_password = url.replace("http://", " HTTP://user:p%40ss@");
    let file = file(&[
        json!({"id": "wh_1", "url": url, "events": ["*"], "secret": "an old secret", "status": "paused"}),
        json!({"tenant_id": "globex", "url": with_password, "events": ["b", "a"], "filter": {"n": 1}}),
        json!({"tenant_id": "globex", "url": with_password, "events": ["b", "a"], "filter": {"n": 2}}),
        json!({"tenant_id": "globex", "id": "wh_1", "url": url, "events": ["*"]}),
    ]);
    let arguments = format!("{file} --tenant acme");

    assert_eq!(results(&malote, 0, &format!("{arguments} --dry-run")).await, ["valid"; 4]);
    assert!(acme.list("/v1/webhooks").await.is_empty() && globex.list("/v1/webhooks").await.is_empty());

    assert_eq!(results(&malote, 0, &arguments).await, ["created"; 4]);
    assert_eq!(acme.get("/v1/webhooks/wh_1").await.body["status"], "paused");
    assert_eq!(acme.get("/v1/webhooks/wh_1/secret").await.body["secret"], "an old secret");

    run(&malote, "webhook reactivate wh_1 -t acme").await;
    assert_eq!(results(&malote, 0, &arguments).await, ["exists"; 4]);
    assert_eq!(acme.get("/v1/webhooks/wh_1").await.body["status"], "active");
    assert_eq!(globex.list("/v1/webhooks").await.len(), 3);
}

#[tokio::test]
async fn a_dry_run_finds_the_same_bad_lines_as_the_import() {
    let (malote, receiver) = (ControlPlane::start(&Database::create().await, &[]).await, Receiver::start().await);
    let acme = malote.tenant_with("acme", json!({"max_endpoints": 2})).await;
    let line = |id: &str| json!({"id": id, "url": receiver.url(), "events": ["*"]});
    let file = file(&[
        line("first"),
        line("first"),
        json!({"url": "nowhere", "events": ["*"]}),
        json!({"tenant_id": "nobody", "url": receiver.url(), "events": ["*"]}),
        json!({"uri": receiver.url()}),
        line("second"),
        line("one-too-many"),
    ]);

    for (flag, good) in [(" --dry-run", "valid"), ("", "created")] {
        let expected = [good, "invalid", "invalid", "invalid", "invalid", good, "invalid"];
        assert_eq!(results(&malote, 2, &format!("{file} -t acme{flag}")).await, expected);
    }
    assert_eq!(acme.list("/v1/webhooks").await.len(), 2);
    let again = exits(2, command(&malote, &format!("webhook import {file} -t acme")).run().await);
    assert_has(&again.stderr, &["line 2: id is the same as on line 1", "line 3: url", "line 5: uri is unknown"]);
}
