//! A fresh installation to measure, with the default policy and flags.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use malote_harness::{ADMIN_TOKEN, Authority, Cluster, ControlPlane, Database, Process, Program};
use malote_proto::v1::Event;
use serde_json::{Value, json};

use crate::publisher::{self, DATA_BYTES, Rate, Work};
use crate::receiver::{Receiver, SECRET};
use crate::report::Report;
use crate::{distance, usage};

/// The tenants of a run, unless it is about their number.
pub const TENANTS: usize = 100;

/// PostgreSQL, Malote's servers and a receiver.
pub struct Stage {
    pub receiver: Receiver,
    pub dispatchers: Vec<Process>,
    pub replicas: Vec<ControlPlane>,
    pub database: Database,
    cluster: Cluster,
    servers: Servers,
}

/// Which servers to run.
pub struct Servers {
    pub replicas: usize,
    pub dispatcher_flags: Vec<String>,
    /// The round trip from a replica to the database, if it is to be longer than loopback's.
    pub distance: Option<Duration>,
    pub shards: i32,
    /// Those of Citus.
    pub workers: usize,
}

impl Servers {
    /// So many replicas, with nothing set.
    pub fn usual(replicas: usize) -> Self {
        Self {
            replicas,
            dispatcher_flags: vec![],
            distance: None,
            shards: 1,
            workers: 0,
        }
    }
}

tokio::task_local! {
    /// The `malote` that a run measures, if it is not the one that was built with the benchmark.
    pub static BINARY: Option<PathBuf>;
}

fn measured(program: Program) -> Program {
    match BINARY.get() {
        Some(binary) => program.of_binary(&binary.to_string_lossy()),
        None => program,
    }
}

/// The time and the CPU that have been used up to a moment.
pub struct Reading {
    pub at: Instant,
    pub cpu_seconds: [(&'static str, f64); 4],
}

impl Reading {
    /// The CPU seconds of PostgreSQL.
    pub fn postgres(&self) -> f64 {
        self.cpu_seconds[0].1
    }

    /// Those of PostgreSQL and Malote together.
    pub fn servers(&self) -> f64 {
        self.cpu_seconds[..3].iter().map(|(_, cpu)| cpu).sum()
    }
}

/// New PostgreSQL servers, with fsync on, and a database on them. With one shard it is left to the
/// binary to migrate.
pub async fn postgres(shards: i32, workers: usize) -> (Cluster, Database) {
    let settings = ["shared_buffers=512MB", "max_wal_size=4GB"];
    let cluster = if shards > 1 {
        Cluster::start_with(shards, workers, &settings).await
    } else {
        Cluster::bare(&settings).await
    };
    let database = if shards > 1 {
        cluster.database().await
    } else {
        Database::empty_on(&cluster.main).await
    };
    (cluster, database)
}

impl Stage {
    /// Replicas with a dispatcher each, and no tenant. With an authority, the receiver speaks
    /// HTTPS.
    pub async fn empty(replicas: usize, authority: Option<Authority>) -> Self {
        let dispatcher_flags = authority
            .iter()
            .flat_map(|it| ["--ca-file".into(), it.file.clone()])
            .collect();
        Self::start(
            Servers {
                dispatcher_flags,
                ..Servers::usual(replicas)
            },
            authority,
        )
        .await
    }

    /// The same with any servers.
    pub async fn start(servers: Servers, authority: Option<Authority>) -> Self {
        let (cluster, database) = postgres(servers.shards, servers.workers).await;
        let receiver = Receiver::start(authority.as_ref().map(Authority::loopback).as_ref());
        let reached = servers.distance.map_or(database.clone(), |round_trip| {
            distance::away(&database, round_trip)
        });
        let mut stage = Self {
            receiver,
            dispatchers: vec![],
            replicas: vec![],
            database,
            cluster,
            servers,
        };
        for replica in 0..stage.servers.replicas {
            let program = measured(Program::control_plane(&reached));
            stage.replicas.push(ControlPlane::of(program.spawn()).await);
            stage
                .dispatchers
                .push(stage.start_dispatcher(replica, &[]).await);
        }
        stage
    }

    /// Starts a dispatcher of a replica, with these flags beside the stage's.
    pub async fn start_dispatcher(&self, replica: usize, flags: &[&str]) -> Process {
        let usual: Vec<_> = self
            .servers
            .dispatcher_flags
            .iter()
            .map(String::as_str)
            .collect();
        let program = measured(Program::dispatcher(&self.replicas[replica].grpc_url()));
        program.args(&usual).args(flags).start().await
    }

    /// One replica, one dispatcher and the usual tenants, warmed up.
    pub async fn usual() -> Self {
        Self::empty(1, None).await.with_tenants(TENANTS).await
    }

    /// Adds tenants with one instant webhook each, and sends some events, so that connections and
    /// caches are warm.
    pub async fn with_tenants(self, tenants: usize) -> Self {
        self.add_tenants(0..tenants, "/instant").await;
        self.deliver(&Work::new(10_000, tenants)).await;
        self
    }

    /// Adds tenants, or just a webhook to each if they exist, and returns the webhooks.
    pub async fn add_tenants(&self, tenants: Range<usize>, path: &str) -> Vec<Value> {
        self.add_webhooks(tenants, path, json!({})).await
    }

    /// The same, with further fields.
    pub async fn add_webhooks(
        &self,
        tenants: Range<usize>,
        path: &str,
        mut webhook: Value,
    ) -> Vec<Value> {
        (webhook["url"], webhook["secret"]) =
            (format!("{}{path}", self.receiver.url).into(), SECRET.into());
        let add = async |tenant| {
            self.api()
                .tenant(&format!("t{tenant}"))
                .await
                .webhook_with(webhook.clone())
                .await
        };
        stream::iter(tenants).map(add).buffered(8).collect().await
    }

    /// The first replica.
    pub fn api(&self) -> &ControlPlane {
        &self.replicas[0]
    }

    /// Publishes in gRPC batches, and returns when the last event arrived.
    pub async fn deliver(&self, work: &Work) -> Instant {
        work.publish(&self.replicas, self.receiver.expect(work.events, 1))
            .await;
        self.receiver.all_arrived().await
    }

    /// Publishes one event a request over REST, and returns when the last one arrived.
    pub async fn deliver_singly(&self, work: &Work, rate: Rate) -> Instant {
        let wave = self.receiver.expect(work.events, 1);
        publisher::post(self.api().http_addr, work.events, rate, |number| {
            let Event {
                tenant_id,
                id,
                ordering_key,
                data,
                ..
            } = work.event(wave, number);
            let fields = [("id", id), ("ordering_key", ordering_key)]
                .into_iter()
                .filter(|(_, value)| !value.is_empty());
            let fields =
                String::from_iter(fields.map(|(name, value)| format!(r#""{name}":"{value}","#)));
            let before = format!(r#"{{{fields}"type":"deal.won","data":"#);
            let mut request =
                publisher::json("/v1/events", ADMIN_TOKEN, [before.as_bytes(), &data, b"}"]);
            request
                .headers_mut()
                .insert("malote-tenant", tenant_id.parse().unwrap());
            request
        })
        .await;
        self.receiver.all_arrived().await
    }

    /// Reports the rate and the CPU of a run that makes so many deliveries, and that returns when
    /// the last arrived.
    pub async fn measure(
        &self,
        name: &str,
        deliveries: usize,
        report: &mut Report,
        run: impl Future<Output = Instant>,
    ) {
        let before = self.reading();
        let ended = run.await;
        report.add(
            name,
            "deliveries/s",
            deliveries as f64 / (ended - before.at).as_secs_f64(),
        );
        self.report_cpu(name, &before, deliveries, report);
    }

    /// Reports the CPU that each of so many deliveries has taken since a reading.
    pub fn report_cpu(&self, name: &str, before: &Reading, deliveries: usize, report: &mut Report) {
        let after = self.reading();
        let mut all = 0.0;
        report.add(
            name,
            "µs, Malote and PostgreSQL",
            (after.servers() - before.servers()) * 1e6 / deliveries as f64,
        );
        for ((process, after), (_, before)) in after.cpu_seconds.into_iter().zip(before.cpu_seconds)
        {
            let each = (after - before) * 1e6 / deliveries as f64;
            report.add(name, &format!("µs, {process}"), each);
            all += each;
        }
        report.add(name, "µs, all", all);
    }

    /// The CPU used so far, by process. The last is the benchmark's own.
    pub fn reading(&self) -> Reading {
        let cpu_seconds = [
            ("PostgreSQL", self.cpu_of_nodes().iter().sum()),
            (
                "control plane",
                self.replicas
                    .iter()
                    .map(|replica| usage::cpu_seconds(replica.process.pid()))
                    .sum(),
            ),
            (
                "dispatcher",
                self.dispatchers
                    .iter()
                    .map(|dispatcher| usage::cpu_seconds(dispatcher.pid()))
                    .sum(),
            ),
            (
                "publisher and receiver",
                usage::cpu_seconds(std::process::id()),
            ),
        ];
        Reading {
            at: Instant::now(),
            cpu_seconds,
        }
    }

    /// The CPU used so far by each of the database's servers, the main one first.
    pub fn cpu_of_nodes(&self) -> Vec<f64> {
        self.cluster
            .servers()
            .map(|server| usage::cpu_seconds_with_children(server.pid()))
            .collect()
    }

    /// Waits until each tenant has had the last turn that it gets when its leases would have run
    /// out.
    pub async fn outlast_leases(&self) {
        tokio::time::sleep(Duration::from_secs(27)).await;
    }

    /// The percentage of a core that PostgreSQL and Malote take over the next ten seconds.
    pub async fn idle_percent(&self) -> f64 {
        let before = self.reading();
        tokio::time::sleep(Duration::from_secs(10)).await;
        let after = self.reading();
        (after.servers() - before.servers()) / (after.at - before.at).as_secs_f64() * 100.0
    }

    /// Reports the most memory that the first replica and the first dispatcher have had.
    pub fn report_memory(&self, name: &str, report: &mut Report) {
        report.add(
            name,
            "MiB, control plane",
            usage::peak_mib(self.api().process.pid()),
        );
        report.add(
            name,
            "MiB, dispatcher",
            usage::peak_mib(self.dispatchers[0].pid()),
        );
    }

    /// Waits until the last outcomes are committed.
    pub async fn settle(&self) {
        self.api()
            .get_when("/v1/fleet", |fleet| fleet["in_flight"] == 0)
            .await;
    }

    /// The size of the database as it is, with its indexes and whatever no vacuum has freed yet.
    pub async fn stored_bytes(&self) -> f64 {
        self.settle().await;
        let size = self
            .database
            .connect()
            .await
            .query_one("select pg_database_size(current_database())", &[])
            .await;
        size.unwrap().get::<_, i64>(0) as f64
    }

    /// Reports what the database has grown by, beyond one copy of each event's data.
    pub async fn report_storage(
        &self,
        name: &str,
        before: f64,
        events: usize,
        deliveries: usize,
        report: &mut Report,
    ) {
        let beyond_data = self.stored_bytes().await - before - (events * DATA_BYTES) as f64;
        report.add(
            name,
            "bytes a delivery beyond its data",
            beyond_data / deliveries as f64,
        );
    }
}
