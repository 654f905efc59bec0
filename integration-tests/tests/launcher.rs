//! The private PostgreSQL of `malote dev` and of these tests.

use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use malote_harness::{Receiver, Reply, connect, eventually, scratch_folder};
use malote_launcher::{Binaries, Error, Postgres};

async fn text(server: &Postgres, query: &str) -> String {
    connect(&server.url("postgres"))
        .await
        .query_one(query, &[])
        .await
        .unwrap()
        .get(0)
}

#[tokio::test]
async fn a_server_is_private_and_durable_and_ends_with_its_owner() {
    // Scratch folders are closed to other users, like /root.
    let home = scratch_folder().join("with a space");
    let mut server = Postgres::start(&home, &["work_mem=7MB"]).await.unwrap();
    for (setting, value) in [
        ("fsync", "on"),
        ("listen_addresses", "127.0.0.1"),
        ("work_mem", "7MB"),
    ] {
        assert_eq!(text(&server, &format!("SHOW {setting}")).await, value);
    }
    let guessed = server.url("postgres").replace(server.password(), "guess");
    assert!(
        tokio_postgres::connect(&guessed, tokio_postgres::NoTls)
            .await
            .is_err()
    );
    assert!(matches!(
        Postgres::start(&home, &[]).await,
        Err(Error::InUse(_))
    ));

    connect(&server.url("postgres"))
        .await
        .batch_execute("CREATE TABLE kept AS SELECT 'yes' AS it")
        .await
        .unwrap();
    server.crash().await;
    server.restart().await.unwrap();
    let port = server.port();
    drop(server);
    eventually("the server has gone", async || {
        TcpStream::connect(("127.0.0.1", port)).is_err()
    })
    .await;

    let server = Postgres::start(&home, &[]).await.unwrap();
    assert_eq!(text(&server, "SELECT it FROM kept").await, "yes");
}

/// A mirror whose release holds a link to the server that is installed here.
async fn mirror(spoil: bool) -> Receiver {
    mirror_of(
        &Binaries::find(None).await.unwrap().program("postgres"),
        spoil,
    )
    .await
}

async fn mirror_of(postgres: &Path, spoil: bool) -> Receiver {
    let folder = scratch_folder();
    std::fs::create_dir_all(folder.join("release/bin")).unwrap();
    symlink(postgres, folder.join("release/bin/postgres")).unwrap();
    let archive = Command::new("tar")
        .args(["czf", "-", "release"])
        .current_dir(folder)
        .output()
        .unwrap()
        .stdout;
    let digest =
        aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &archive[usize::from(spoil)..]);
    let checksum: String = digest
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    Receiver::answering(move |request| match request.target.rsplit('.').next() {
        Some("gz") => Reply::status(200).body(archive.clone()),
        Some("sha256") => Reply::status(200).body(format!("{checksum}  release.tar.gz\n")),
        _ => Reply::status(404),
    })
    .await
}

#[tokio::test]
async fn a_release_is_downloaded_once_and_runs() {
    let mirror = mirror(false).await;
    let cache = scratch_folder();
    Binaries::download(&mirror.url(), &cache).await.unwrap();
    let binaries = Binaries::download(&mirror.url(), &cache).await.unwrap();
    assert_eq!(mirror.count(), 2, "the archive and its checksum");
    let server = Postgres::start_with(binaries, &scratch_folder(), &[])
        .await
        .unwrap();
    assert_eq!(text(&server, "SELECT current_user::text").await, "malote");
}

#[tokio::test]
async fn a_failed_download_keeps_nothing_and_gives_the_install_command() {
    for (mirror, cause) in [
        (mirror(true).await, "checksum"),
        (Receiver::script([404]).await, "404"),
    ] {
        let cache = scratch_folder();
        let message = Binaries::download(&mirror.url(), &cache)
            .await
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(cause) && message.contains("apt install postgresql"),
            "{message}"
        );
        assert_eq!(cache.read_dir().unwrap().count(), 0);
    }
}

#[tokio::test]
async fn a_release_that_will_not_start_is_reported_in_the_loaders_words() {
    let postgres = scratch_folder().join("postgres");
    let complaint = "error while loading shared libraries: libxml2.so.2";
    // Written by a child, since a file that this process has open for writing while it forks cannot
    // be run.
    let write = format!(r"printf '#!/bin/sh\necho {complaint} >&2\nexit 127\n' >$0 && chmod +x $0");
    assert!(
        Command::new("sh")
            .args(["-c", &write])
            .arg(&postgres)
            .status()
            .unwrap()
            .success()
    );
    let mirror = mirror_of(&postgres, false).await;
    let message = Binaries::download(&mirror.url(), &scratch_folder())
        .await
        .unwrap_err()
        .to_string();
    assert!(
        message.contains(complaint) && message.contains("apt install postgresql"),
        "{message}"
    );
}
