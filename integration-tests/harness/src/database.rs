//! One PostgreSQL server for the whole test run, and a database of its own for each test.

use std::sync::atomic::{AtomicU32, Ordering};

use malote_launcher::{Binaries, Postgres};
use tokio::sync::OnceCell;
use tokio_postgres::{Client, NoTls};

use crate::{scratch_file, scratch_folder};

static SHARED: OnceCell<Postgres> = OnceCell::const_new();
static CREATED: AtomicU32 = AtomicU32::new(0);

/// A database for control planes to share.
#[derive(Clone, Debug)]
pub struct Database {
    /// Its URL, with the superuser's password.
    pub url: String,
}

impl Database {
    /// An empty database on the shared server.
    pub async fn create() -> Self {
        // No test crashes this one.
        let settings = ["max_connections=500", "fsync=off", "full_page_writes=off"];
        let start = async || Postgres::start(&scratch_folder(), &settings).await;
        Self::create_on(SHARED.get_or_try_init(start).await.unwrap_or_else(|error| panic!("{error}"))).await
    }

    /// An empty database on a server of the caller's own.
    pub async fn create_on(server: &Postgres) -> Self {
        let name = format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed));
        let statement = format!("CREATE DATABASE {name} TEMPLATE template0");
        connect(&server.url("postgres")).await.batch_execute(&statement).await.unwrap();
        Self { url: server.url(&name) }
    }

    /// Its name on the server.
    pub fn name(&self) -> &str {
        self.url.rsplit('/').next().unwrap()
    }

    /// Creates a role with no rights. Gives its name, and this database as that role logs in to it.
    pub async fn role(&self, purpose: &str) -> (String, Self) {
        let role = format!("{}_{purpose}", self.name());
        self.connect().await.batch_execute(&format!("create role {role} login password 'password'")).await.unwrap();
        let url = format!("postgres://{role}:password@{}", self.url.split_once('@').unwrap().1);
        (role, Self { url })
    }

    /// A new connection to it.
    pub async fn connect(&self) -> Client {
        connect(&self.url).await
    }

    /// Whether a backup would have this text, as text or in a binary column.
    pub async fn dump_has(&self, text: &str) -> bool {
        let pg_dump = Binaries::find(None).await.unwrap().program("pg_dump");
        let dump = tokio::process::Command::new(pg_dump).args(["--data-only", &self.url]).output().await.unwrap();
        assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
        let (dump, hex) = (String::from_utf8_lossy(&dump.stdout), text.bytes().map(|byte| format!("{byte:02x}")));
        dump.contains(text) || dump.contains(&hex.collect::<String>())
    }

    /// A new database on the shared server, restored from a dump of this one.
    pub async fn restored_copy(&self) -> Self {
        let (binaries, copy, dump) = (Binaries::find(None).await.unwrap(), Self::create().await, scratch_file(""));
        for (program, arguments) in [
            ("pg_dump", [&*self.url, "--schema=malote", "--format=custom", "--file", &dump]),
            ("pg_restore", [&*dump, "--exit-on-error", "--single-transaction", "--dbname", &copy.url]),
        ] {
            let status = tokio::process::Command::new(binaries.program(program)).args(arguments).status().await;
            assert!(status.unwrap().success(), "{program} failed");
        }
        copy
    }

    /// The one number that a query selects.
    pub async fn count(&self, query: &str) -> i64 {
        self.connect().await.query_one(query, &[]).await.unwrap().get(0)
    }

    /// Sets the clock that Malote reads from this database, in seconds from the true time. It stands for time that
    /// has passed, so replicas do not compare it with their own.
    pub async fn set_clock(&self, seconds: i64) {
        let clock = format!(
            "create or replace function malote.clock_ms() returns bigint language sql volatile \
             return ((date_part('epoch', clock_timestamp()) + {seconds}) * 1000)::bigint"
        );
        self.connect().await.batch_execute(&clock).await.unwrap();
    }
}

/// A connection to any database.
pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
