//! `malote dev`, with and without its demo.

use std::net::TcpStream;
use std::path::Path;

use malote_harness::*;
use serde_json::{Value, json};

/// Starts `dev`, and gives it with a client that has the token it printed.
async fn start(program: &Program) -> (Process, Api) {
    let dev = ControlPlane::of(program.spawn()).await;
    dev.process.says("Ctrl-C").await;
    let printed = dev.process.stdout();
    let admin = dev.with_token(
        printed
            .split_whitespace()
            .find(|word| word.starts_with("admin_"))
            .unwrap(),
    );
    (dev.process, admin)
}

fn postgres_port(folder: &Path) -> u16 {
    let lock =
        std::fs::read_to_string(folder.join(".malote/postgres/data/postmaster.pid")).unwrap();
    lock.lines().nth(3).unwrap().parse().unwrap()
}

#[tokio::test]
async fn dev_keeps_its_data_and_secrets_and_leaves_no_server_behind() {
    let folder = scratch_folder();
    let program = Program::dev().in_folder(&folder);
    let receiver = Receiver::start().await;
    let (mut dev, admin) = start(&program).await;
    admin.tenant("acme").await.webhook(&receiver).await;

    let second = program.run().await;
    assert!(
        second.code == 1 && second.stderr.contains("in use by another `malote dev`"),
        "{second:?}"
    );

    let port = postgres_port(&folder);
    dev.stop().await;
    assert!(
        TcpStream::connect(("127.0.0.1", port)).is_err(),
        "the server has stopped by the time dev exits"
    );
    assert!(!dev.log().contains("Connection error"), "{}", dev.log());

    let (mut dev, admin) = start(&program).await;
    let event = admin.for_tenant("acme").publish(json!({})).await;
    admin.for_tenant("acme").delivery(&event, "succeeded").await;
    let port = postgres_port(&folder);
    dev.kill().await;
    eventually("the server follows a killed dev", async || {
        TcpStream::connect(("127.0.0.1", port)).is_err()
    })
    .await;

    let stale = Program::new(&["tenant", "list"])
        .in_folder(&folder)
        .run()
        .await;
    assert!(
        stale.stderr.contains("no token"),
        "its token goes to nobody who has its port now: {stale:?}"
    );

    let (_dev, admin) = start(&program).await;
    admin.for_tenant("acme").delivery(&event, "succeeded").await;
    let listed = Program::new(&["tenant", "list"])
        .in_folder(&folder)
        .run()
        .await;
    assert!(
        listed.stdout.contains("acme"),
        "commands find a dev in their folder: {listed:?}"
    );
}

#[tokio::test]
async fn dev_takes_a_database_and_can_be_as_strict_as_production() {
    let folder = scratch_folder();
    let database = Database::create().await;
    let program = Program::dev().in_folder(&folder).args(&[
        "--database-url",
        &database.url,
        "--strict-egress",
    ]);
    let (_dev, admin) = start(&program).await;
    let webhook = json!({"url": Receiver::start().await.url(), "events": ["*"]});
    admin
        .tenant("acme")
        .await
        .post("/v1/webhooks", webhook)
        .await
        .refused(400, "INVALID_ARGUMENT");
    assert!(!folder.join(".malote/postgres").exists());
}

#[tokio::test]
async fn the_demo_shows_every_event_arrive_verified_and_one_retried_each_time_it_runs() {
    let program = Program::dev().args(&["--demo", "--database-url", &Database::create().await.url]);
    for _ in 0..2 {
        let (mut dev, admin) = start(&program).await;
        let demo = admin.for_tenant("demo");
        let [webhook] = &demo.list("/v1/webhooks").await[..] else {
            panic!("the demo has one webhook")
        };
        let log = demo
            .list(&format!("/v1/webhooks/{}/deliveries", id(webhook)))
            .await;
        let printed = dev.stdout();
        for delivery in &log {
            assert_eq!(delivery["status"], "succeeded");
            assert!(
                printed.contains(delivery["event_id"].as_str().unwrap()),
                "{printed}"
            );
        }
        let retried = |delivery: &&Value| delivery["attempts_count"] == 2;
        assert_eq!(log.iter().filter(retried).count(), 1);
        assert!(
            printed.contains(&format!("All {} events arrived", log.len())),
            "{printed}"
        );
        for delivery in &log {
            let event = demo
                .get(&format!(
                    "/v1/events/{}",
                    delivery["event_id"].as_str().unwrap()
                ))
                .await
                .expect(200);
            let event_type = demo
                .get(&format!(
                    "/v1/event-types/{}",
                    event["type"].as_str().unwrap()
                ))
                .await
                .expect(200);
            assert!(
                jsonschema::is_valid(&event_type["schema"], &event["data"]),
                "the catalog describes {event}"
            );
        }
        assert!(
            printed.contains(&format!("{}/console?token=", admin.url)),
            "{printed}"
        );
        dev.stop().await;
    }
}
