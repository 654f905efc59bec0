//! One cluster for the whole test run, and a database of its own for each test.
//!
//! A statement that names a table as `shard.queue` is run in every shard.

use std::sync::atomic::{AtomicU32, Ordering};

use malote_launcher::{Binaries, Postgres};
use malote_migrations::in_shard;
use tokio::sync::OnceCell;
use tokio_postgres::{Client, Config, NoTls, Row};

use crate::{Cluster, eventually, on_citus, scratch_file};

static CREATED: AtomicU32 = AtomicU32::new(0);

async fn shared() -> &'static Cluster {
    static SHARED: OnceCell<Cluster> = OnceCell::const_new();
    // No test crashes this one.
    SHARED
        .get_or_init(|| {
            Cluster::start(&["max_connections=500", "fsync=off", "full_page_writes=off"])
        })
        .await
}

/// A database for control planes to share.
#[derive(Clone, Debug)]
pub struct Database {
    /// Its URL, with the superuser's password.
    pub url: String,
}

impl Database {
    /// A migrated database on the shared cluster.
    pub async fn create() -> Self {
        shared().await.database().await
    }

    /// A database with no table, on the shared cluster's main server alone.
    pub async fn empty() -> Self {
        Self::empty_on(&shared().await.main).await
    }

    /// The same on a server of the caller's own.
    pub async fn empty_on(server: &Postgres) -> Self {
        let name = Self::new_name();
        let statement = format!("create database {name} template template0");
        connect(&server.url("postgres"))
            .await
            .batch_execute(&statement)
            .await
            .unwrap();
        Self {
            url: server.url(&name),
        }
    }

    pub(crate) fn new_name() -> String {
        format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed))
    }

    /// Its name on the server.
    pub fn name(&self) -> &str {
        self.url.rsplit('/').next().unwrap()
    }

    /// Creates a role with no rights. Gives its name, and this database as that role logs in to it.
    pub async fn role(&self, purpose: &str) -> (String, Self) {
        let role = format!("{}_{purpose}", self.name());
        self.connect()
            .await
            .batch_execute(&format!("create role {role} login password 'password'"))
            .await
            .unwrap();
        let url = format!(
            "postgres://{role}:password@{}",
            self.url.split_once('@').unwrap().1
        );
        (role, Self { url })
    }

    /// A new connection to it.
    pub async fn connect(&self) -> Client {
        connect(&self.url).await
    }

    /// It on each of its servers. Only on Citus are there others, the workers.
    pub async fn nodes(&self) -> Vec<Self> {
        let workers = if on_citus() {
            self.rows("select nodeport from pg_dist_node where groupid <> 0")
                .await
        } else {
            vec![]
        };
        [self.clone()]
            .into_iter()
            .chain(workers.iter().map(|worker| self.at_port(worker.get(0))))
            .collect()
    }

    /// It on the server that has a tenant's rows.
    pub async fn node_of(&self, tenant: &str) -> Self {
        if !on_citus() {
            return self.clone();
        }
        let port = "select nodeport from pg_dist_shard join pg_dist_placement using (shardid) \
                    join pg_dist_node using (groupid) where logicalrelid = 'shard.tenants'::regclass";
        self.at_port(self.rows(&self.of_tenant(tenant, port).await).await[0].get(0))
    }

    /// Runs `alter database` on it, from outside.
    pub async fn alter(&self, change: &str) {
        self.beside()
            .await
            .batch_execute(&format!("alter database {} {change}", self.name()))
            .await
            .unwrap();
    }

    /// The same, and ends its sessions.
    pub async fn alter_and_end_sessions(&self, change: &str) {
        self.alter(change).await;
        let end =
            "select pg_terminate_backend(pid, 10000) from pg_stat_activity where datname = $1";
        self.beside()
            .await
            .execute(end, &[&self.name()])
            .await
            .unwrap();
    }

    /// Waits until the server has ended the sessions of a Malote that was stopped. Only then have
    /// their last statements run, and their counts reached the statistics.
    pub async fn until_sessions_end(&self) {
        let sessions = "select from pg_stat_activity where datname = current_database() and application_name = 'malote'";
        eventually("Malote's sessions have ended", async || {
            self.rows(sessions).await.is_empty()
        })
        .await;
    }

    /// A connection to another database of its server.
    async fn beside(&self) -> Client {
        connect(&format!(
            "{}/postgres",
            self.url.rsplit_once('/').unwrap().0
        ))
        .await
    }

    fn at_port(&self, port: i32) -> Self {
        Self {
            url: format!(
                "{}:{port}/{}",
                self.url.rsplit_once(':').unwrap().0,
                self.name()
            ),
        }
    }

    /// Whether a backup would have this text, as text or in a binary column.
    pub async fn dump_has(&self, text: &str) -> bool {
        let pg_dump = Binaries::find(None).await.unwrap().program("pg_dump");
        let dump = tokio::process::Command::new(pg_dump)
            .args(["--data-only", &self.url])
            .output()
            .await
            .unwrap();
        assert!(
            dump.status.success(),
            "{}",
            String::from_utf8_lossy(&dump.stderr)
        );
        let dump = String::from_utf8_lossy(&dump.stdout);
        let hex = text.bytes().map(|byte| format!("{byte:02x}"));
        dump.contains(text) || dump.contains(&hex.collect::<String>())
    }

    /// Dumps it, and gives the file.
    pub async fn dump(&self) -> String {
        let dump = scratch_file("");
        run(
            "pg_dump",
            &[
                &self.url,
                "--schema=malote*",
                "--format=custom",
                "--file",
                &dump,
            ],
        )
        .await;
        dump
    }

    /// Restores a dump into it, with these further flags.
    pub async fn restore(&self, dump: &str, flags: &[&str]) {
        run(
            "pg_restore",
            &[&[dump, "--exit-on-error", "--dbname", &self.url], flags].concat(),
        )
        .await;
    }

    /// A new database on the shared server, restored from a dump of this one.
    pub async fn restored_copy(&self) -> Self {
        let copy = Self::empty().await;
        copy.restore(&self.dump().await, &["--single-transaction"])
            .await;
        copy
    }

    /// Runs statements. Those that end a line are sent by themselves.
    pub async fn execute(&self, statements: &str) {
        self.session(statements).await;
    }

    /// The same, and gives their connection, which may hold a transaction open.
    pub async fn session(&self, statements: &str) -> Client {
        let client = self.connect().await;
        for statement in statements.split(";\n") {
            for statement in in_all_shards(&client, statement).await {
                client
                    .batch_execute(&statement)
                    .await
                    .unwrap_or_else(|error| panic!("{statement}: {error:?}"));
            }
        }
        client
    }

    /// The rows of a query.
    pub async fn rows(&self, query: &str) -> Vec<Row> {
        let client = self.connect().await;
        let mut rows = vec![];
        for query in in_all_shards(&client, query).await {
            rows.extend(client.query(&query, &[]).await.unwrap());
        }
        rows
    }

    /// The sum of the numbers that a query selects.
    pub async fn count(&self, query: &str) -> i64 {
        self.rows(query)
            .await
            .iter()
            .filter_map(|row| row.get::<_, Option<i64>>(0))
            .sum()
    }

    /// SQL for the one shard that has this tenant.
    pub async fn of_tenant(&self, tenant: &str, sql: &str) -> String {
        let shard = self
            .connect()
            .await
            .query_one(
                "select shard from malote.directory where id = $1",
                &[&tenant],
            )
            .await;
        in_shard(sql, shard.unwrap().get(0))
    }

    /// Sets the clock that Malote reads from this database, in seconds from the true time. It
    /// stands for time that has passed, so replicas do not compare it with their own.
    pub async fn set_clock(&self, seconds: i64) {
        let clock = format!(
            "create or replace function malote.clock_ms() returns bigint language sql stable \
             return ((date_part('epoch', clock_timestamp()) + {seconds}) * 1000)::bigint"
        );
        self.connect().await.batch_execute(&clock).await.unwrap();
    }
}

async fn run(program: &str, arguments: &[&str]) {
    let path = Binaries::find(None).await.unwrap().program(program);
    assert!(
        tokio::process::Command::new(path)
            .args(arguments)
            .status()
            .await
            .unwrap()
            .success(),
        "{program} failed"
    );
}

async fn in_all_shards(client: &Client, sql: &str) -> Vec<String> {
    if !sql.contains("shard.") {
        return vec![sql.into()];
    }
    let shards = client
        .query("select no from malote.shards order by no", &[])
        .await
        .unwrap();
    shards
        .iter()
        .map(|shard| in_shard(sql, shard.get(0)))
        .collect()
}

/// A connection to any database.
pub async fn connect(url: &str) -> Client {
    let mut config: Config = url.parse().unwrap();
    let (client, connection) = config
        .application_name("harness")
        .connect(NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    client
}
