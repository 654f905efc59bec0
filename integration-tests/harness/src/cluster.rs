//! The database's servers, as the variables of a test run have them.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TEST_SHARDS` | How many shards each installation has; one if it is not set |
//! | `TEST_CITUS` | If set, they are on a Citus coordinator and two workers |

use malote_launcher::Postgres;
use malote_migrations::MIGRATIONS;

use crate::{Database, connect, scratch_folder};

/// A migrated database, which the others are copies of.
const TEMPLATE: &str = "migrated";

const CITUS_SETTINGS: [&str; 6] = [
    "shared_preload_libraries=citus",
    "wal_level=logical",
    "citus.node_conninfo=sslmode=disable",
    // Some tests read a worker's statistics.
    "citus.show_shards_for_app_name_prefixes=harness",
    // Some tests make a statement fail with one.
    "citus.enable_unsafe_triggers=on",
    // The coordinator keeps a connection to each worker for each of its own.
    "max_prepared_transactions=500",
];

/// The number of shards that `TEST_SHARDS` asks for.
pub fn shards() -> i32 {
    std::env::var("TEST_SHARDS")
        .map_or(1, |number| number.parse().expect("TEST_SHARDS is a number"))
}

/// Whether `TEST_CITUS` is set.
pub fn on_citus() -> bool {
    std::env::var_os("TEST_CITUS").is_some()
}

async fn has_citus() -> bool {
    let available = "select from pg_available_extensions where name = 'citus'";
    let server = Cluster::bare(&["fsync=off"]).await.main;
    connect(&server.url("postgres"))
        .await
        .query_opt(available, &[])
        .await
        .unwrap()
        .is_some()
}

/// One server, or a coordinator and its workers.
#[derive(Debug)]
pub struct Cluster {
    /// The one that a database's URL names.
    pub main: Postgres,
    /// None without Citus.
    pub workers: Vec<Postgres>,
    settings: Vec<String>,
}

impl Cluster {
    /// Starts the servers that the variables ask for, each with these settings.
    pub async fn start(settings: &[&str]) -> Self {
        Self::start_with(shards(), if on_citus() { 2 } else { 0 }, settings).await
    }

    /// Starts them for installations of so many shards, on so many workers.
    pub async fn start_with(shards: i32, workers: usize, settings: &[&str]) -> Self {
        assert!(
            workers == 0 || has_citus().await,
            "Citus is not installed for the PostgreSQL that the tests use"
        );
        let mut cluster =
            Self::bare(&[settings, if workers > 0 { &CITUS_SETTINGS } else { &[] }].concat()).await;
        for _ in 0..workers {
            // As a copy it has the same password.
            let worker = cluster.start_standby().await;
            connect(&worker.url("postgres"))
                .await
                .batch_execute("select pg_promote()")
                .await
                .unwrap();
            cluster.workers.push(worker);
        }
        let create = format!("create database {TEMPLATE} template template0");
        connect(&cluster.main.url("postgres"))
            .await
            .batch_execute(&create)
            .await
            .unwrap();
        let template = Database {
            url: cluster.main.url(TEMPLATE),
        };
        if workers > 0 {
            cluster.spread(&template).await;
        }

        let mut client = template.connect().await;
        let lead = template.connect().await;
        malote_migrations::apply(MIGRATIONS, &mut client, &lead)
            .await
            .unwrap();
        malote_migrations::add_shards(shards, &mut client, &lead)
            .await
            .unwrap();
        cluster
            .on_all(
                "postgres",
                &format!("alter database {TEMPLATE} allow_connections false"),
            )
            .await;
        let others = format!(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{TEMPLATE}'"
        );
        cluster.on_all("postgres", &others).await;
        cluster
    }

    /// One server, on which [`database`](Self::database) has nothing to copy.
    pub async fn bare(settings: &[&str]) -> Self {
        let main = Postgres::start(&scratch_folder(), settings)
            .await
            .unwrap_or_else(|error| panic!("{error}"));
        // Checking a password against SCRAM's hash took about a twentieth of the tests' time.
        let quicker = format!(
            "set password_encryption = md5; alter role current_user password '{}'",
            main.password()
        );
        connect(&main.url("postgres"))
            .await
            .batch_execute(&quicker)
            .await
            .unwrap();
        Self {
            main,
            workers: vec![],
            settings: settings.iter().map(|it| it.to_string()).collect(),
        }
    }

    /// Starts a streaming standby of the main server.
    pub async fn start_standby(&self) -> Postgres {
        let settings = Vec::from_iter(self.settings.iter().map(String::as_str));
        self.main
            .start_standby(&scratch_folder(), &settings)
            .await
            .unwrap()
    }

    /// A new database with Malote's tables, and nothing in them.
    pub async fn database(&self) -> Database {
        let name = Database::new_name();
        self.on_all(
            "postgres",
            &format!("create database {name} template {TEMPLATE}"),
        )
        .await;
        Database {
            url: self.main.url(&name),
        }
    }

    /// All its servers, the main one first.
    pub fn servers(&self) -> impl Iterator<Item = &Postgres> {
        [&self.main].into_iter().chain(&self.workers)
    }

    /// Makes a database of the main server the coordinator of one of that name on each worker.
    pub async fn spread(&self, database: &Database) {
        let name = database.name();
        for worker in &self.workers {
            let create = format!("create database {name} template template0");
            connect(&worker.url("postgres"))
                .await
                .batch_execute(&create)
                .await
                .unwrap();
        }
        self.on_all(name, "create extension citus").await;
        let password = format!(
            "insert into pg_dist_authinfo values (0, current_user, 'password={}')",
            self.main.password()
        );
        self.on_all(name, &password).await;
        let coordinator = database.connect().await;
        let itself = format!(
            "select citus_set_coordinator_host('127.0.0.1', {})",
            self.main.port()
        );
        let workers = self
            .workers
            .iter()
            .map(|worker| format!("select citus_add_node('127.0.0.1', {})", worker.port()));
        for statement in [itself].into_iter().chain(workers) {
            coordinator.batch_execute(&statement).await.unwrap();
        }
    }

    async fn on_all(&self, database: &str, statement: &str) {
        for server in self.servers() {
            connect(&server.url(database))
                .await
                .batch_execute(statement)
                .await
                .unwrap();
        }
    }
}
