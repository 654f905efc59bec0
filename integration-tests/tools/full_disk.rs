//! A database on a small file system, which the test mounts and then fills.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use malote_harness::*;
use malote_launcher::Postgres;
use serde_json::{Value, json};

/// A database whose tables, the catalog's too, are on 30 MB. The write-ahead log is elsewhere.
struct SmallDisk {
    database: Database,
    mount: PathBuf,
    _server: Postgres,
}

impl SmallDisk {
    async fn new() -> Self {
        let home = scratch_folder();
        let mount = scratch_folder();
        let server = Postgres::start(&home, &["fsync=off"]).await.unwrap();
        let options = format!(
            "size=30m,mode=700,uid={}",
            home.join("data").metadata().unwrap().uid()
        );
        let mounted = Command::new("mount")
            .args(["-t", "tmpfs", "-o", &options, "tmpfs"])
            .arg(&mount)
            .status();
        assert!(mounted.unwrap().success(), "mounting takes root");
        let disk = Self {
            database: Database {
                url: server.url("malote"),
            },
            mount,
            _server: server,
        };
        let sql = connect(&disk._server.url("postgres")).await;
        sql.batch_execute(&format!(
            "create tablespace small location '{}'",
            disk.mount.display()
        ))
        .await
        .unwrap();
        sql.batch_execute("create database malote tablespace small")
            .await
            .unwrap();
        disk
    }

    /// Publishes until not a byte is free.
    async fn fill(&self, tenant: &Api) {
        // Little is left to fill, so that even a slow machine gets there before anything expires.
        let spare = self.free_bytes() - (3 << 20);
        std::fs::write(self.mount.join("ballast"), vec![1; spare as usize]).unwrap();
        for bytes in [500_000, 20_000, 1000] {
            while publish(tenant, bytes).await.status == 202 {}
        }
        publish(tenant, 500_000).await.refused(503, "UNAVAILABLE");
        assert_eq!(self.free_bytes(), 0);
    }

    fn free_bytes(&self) -> u64 {
        let disk = rustix::fs::statvfs(&self.mount).unwrap();
        disk.f_bavail * disk.f_frsize
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        Command::new("umount")
            .arg("--lazy")
            .arg(&self.mount)
            .status()
            .unwrap();
    }
}

/// Publishes data that cannot be compressed.
async fn publish(tenant: &Api, bytes: usize) -> Answer {
    let data: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(bytes)
        .collect();
    tenant
        .post("/v1/events", json!({"type": "filler", "data": data}))
        .await
}

/// Fills a disk under one retention, goes on under another, and waits for the service to resume by
/// itself.
async fn recovers(retentions: [&str; 2], webhook_status: &str) -> Vec<Value> {
    let disk = SmallDisk::new().await;
    let receiver = Receiver::start().await;
    let mut replica = ControlPlane::start(&disk.database, &["--retention", retentions[0]]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    let acme = replica.tenant("acme").await;
    let other = replica.tenant("other").await;
    acme.webhook_with(json!({"url": receiver.url(), "status": webhook_status}))
        .await;
    other.webhook(&receiver).await;
    acme.publish_all(vec![json!({}); 500]).await;
    disk.fill(&acme).await;
    let newest = disk
        .database
        .count("select max(seq) from malote.events")
        .await;

    if retentions[0] != retentions[1] {
        replica.process.kill().await;
        let http = replica.http_addr.to_string();
        let grpc = replica.grpc_addr.to_string();
        let flags = [
            "--retention",
            retentions[1],
            "--http-addr",
            &http,
            "--grpc-addr",
            &grpc,
        ];
        replica = ControlPlane::start(&disk.database, &flags).await;
    }
    let old = format!("select count(*) from malote.events where seq <= {newest}");
    eventually("what has expired is gone", async || {
        disk.database.count(&old).await == 0
    })
    .await;
    let event = eventually("there is room again", async || {
        let answer = publish(&other, 500_000).await;
        if answer.status == 202 {
            Ok(answer.body)
        } else {
            Err(answer.text)
        }
    });
    receiver.received_all(&[id(&event.await).to_owned()]).await;
    acme.get_when("/v1/webhooks", |page| {
        page["data"][0]["stats"]["pending"] == 0
    })
    .await;
    let ops = replica.process.ops().await;
    eventually("erasure is on time", async || {
        ops.metric("malote_erasure_late_seconds").await == Some(0.0)
    })
    .await;
    acme.list("/v1/notifications").await
}

#[tokio::test]
async fn retention_frees_a_disk_that_the_log_has_filled() {
    recovers(["20s", "20s"], "active").await;
}

#[tokio::test]
async fn retention_frees_a_disk_that_pending_deliveries_have_filled() {
    assert_eq!(
        recovers(["20s", "20s"], "paused").await[0]["kind"],
        "deliveries.expired"
    );
}

#[tokio::test]
async fn a_restart_with_a_shorter_retention_frees_a_disk_that_the_log_has_filled() {
    recovers(["15d", "5s"], "active").await;
}

#[tokio::test]
async fn a_restart_with_a_shorter_retention_frees_a_disk_that_pending_deliveries_have_filled() {
    assert_eq!(
        recovers(["15d", "5s"], "paused").await[0]["kind"],
        "deliveries.expired"
    );
}

#[tokio::test]
async fn an_outcome_that_finds_no_room_does_not_keep_the_disk_full() {
    let disk = SmallDisk::new().await;
    let gate = Gate::closed();
    let receiver = Receiver::script([Reply::status(200).behind(&gate)]).await;
    let replica = ControlPlane::start(&disk.database, &["--retention", "20s"]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    let acme = replica.tenant("acme").await;
    let other = replica.tenant("other").await;
    let prompt = Receiver::start().await;
    acme.webhook(&receiver).await;
    other.webhook(&prompt).await;
    acme.publish_all(vec![json!({})]).await;
    receiver.received(1).await;
    disk.fill(&other).await;
    gate.open();

    eventually("there is room again", async || {
        publish(&other, 500_000).await.status == 202
    })
    .await;
    acme.get_when("/v1/webhooks", |page| {
        page["data"][0]["stats"]["pending"] == 0
    })
    .await;
}
