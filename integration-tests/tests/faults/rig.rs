//! What the faults strike: a database, two replicas and two dispatchers, with a link on every
//! connection.

use std::net::SocketAddr;
use std::time::Duration;

use malote_harness::{Cluster, ControlPlane, Database, Process, Program, on_citus};
use malote_launcher::Postgres;
use tokio::time::sleep;

use super::link::Link;
use super::pgbouncer::PgBouncer;

/// The timeout of the load's policy.
pub const TIMEOUT: Duration = Duration::from_secs(2);
const LEASE_MARGIN: Duration = Duration::from_secs(3);

/// A whole installation.
pub struct Rig {
    pub dispatchers: Vec<Process>,
    pub replicas: Vec<Replica>,
    pub database: Database,
    /// Set if the rig has servers to itself.
    pub cluster: Option<Cluster>,
    /// On Citus, those that every connection to a worker passes.
    to_workers: Vec<Link>,
    /// Which of the two hosts in the replicas' URL is the primary.
    primary: usize,
    _pooler: Option<PgBouncer>,
}

/// A replica and the links around it, which keep their ports when it restarts.
pub struct Replica {
    pub control_plane: ControlPlane,
    pub from_dispatchers: Link,
    pub from_publishers: Link,
    to_hosts: [Link; 2],
}

impl Rig {
    pub async fn start(own_server: bool, pooled: bool) -> Self {
        let cluster = if own_server {
            Some(Cluster::start(&[]).await)
        } else {
            None
        };
        let database = match &cluster {
            Some(cluster) => cluster.database().await,
            None => Database::create().await,
        };
        let to_workers = if on_citus() {
            link_workers(&database).await
        } else {
            vec![]
        };
        let pooler = if pooled {
            Some(PgBouncer::start(&database).await)
        } else {
            None
        };
        let direct = address(&database);
        let mut replicas = Vec::new();
        // Behind the pooler, one is told to prepare no statements, and the other has to find that
        // out.
        for is_told in [pooled, false] {
            let to_hosts = [Link::open().await, Link::open().await];
            to_hosts[0].lead_to(Some(
                pooler.as_ref().map_or(direct, |pooler| pooler.address),
            ));
            let hosts = format!("{},{}", to_hosts[0].address, to_hosts[1].address);
            let url = database.url.replace(&direct.to_string(), &hosts)
                + "?target_session_attrs=read-write";
            let program = Program::control_plane(&Database { url })
                .env(
                    "MALOTE_LEASE_MARGIN",
                    &format!("{}ms", LEASE_MARGIN.as_millis()),
                )
                .env("MALOTE_NO_PREPARED_STATEMENTS", &is_told.to_string());
            let control_plane = ControlPlane::of(program.spawn()).await;
            let from_dispatchers = Link::open().await;
            let from_publishers = Link::open().await;
            replicas.push(Replica {
                control_plane,
                from_dispatchers,
                from_publishers,
                to_hosts,
            });
        }
        replicas.iter().for_each(Replica::join);
        let mut rig = Self {
            dispatchers: Vec::new(),
            replicas,
            database,
            cluster,
            to_workers,
            primary: 0,
            _pooler: pooler,
        };
        for _ in 0..2 {
            let urls = [0, 1]
                .map(|index| format!("http://{}", rig.replicas[index].from_dispatchers.address));
            rig.dispatchers
                .push(Program::dispatcher(&urls.join(",")).start().await);
        }
        rig
    }

    /// Starts a dispatcher in the place of one that has exited.
    pub async fn replace_dispatcher(&mut self, index: usize) {
        self.dispatchers[index] = self.dispatchers[index].program().start().await;
    }

    /// Starts a replica in the place of one that has exited.
    pub async fn replace_replica(&mut self, index: usize) {
        let replica = &mut self.replicas[index];
        replica.leave();
        replica.control_plane =
            ControlPlane::of(replica.control_plane.process.program().spawn()).await;
        replica.join();
    }

    /// The link that a replica's turns pass. On Citus it is one worker's, which both replicas use.
    pub fn database_link(&self, replica: usize) -> &Link {
        self.to_workers
            .get(replica)
            .unwrap_or(&self.replicas[replica].to_hosts[self.primary])
    }

    /// Gives the primary a synchronous standby, as the URL's other host.
    pub async fn add_standby(&self) -> Postgres {
        let standby = self.cluster.as_ref().unwrap().start_standby().await;
        self.await_standbys("*").await;
        let primary = self.database.connect().await;
        let synchronous =
            "select from pg_stat_replication where sync_state = 'sync' and state = 'streaming'";
        let streams = async || primary.query_opt(synchronous, &[]).await.unwrap();
        malote_harness::eventually("the standby is synchronous", streams).await;
        self.lead_host_to(
            1 - self.primary,
            Some(([127, 0, 0, 1], standby.port()).into()),
        );
        standby
    }

    /// Makes the standby the primary, once the old one is dead.
    pub async fn promote(&mut self, standby: Postgres) {
        self.lead_host_to(self.primary, None);
        let old = address(&self.database).to_string();
        let new = format!("127.0.0.1:{}", standby.port());
        self.database.url = self.database.url.replace(&old, &new);
        self.await_standbys("").await;
        self.database
            .connect()
            .await
            .batch_execute("select pg_promote()")
            .await
            .unwrap();
        (self.cluster.as_mut().unwrap().main, self.primary) = (standby, 1 - self.primary);
    }

    /// Sets which standbys a commit waits for.
    async fn await_standbys(&self, names: &str) {
        let server = self.database.connect().await;
        server
            .batch_execute(&format!(
                "alter system set synchronous_standby_names = '{names}'"
            ))
            .await
            .unwrap();
        server
            .batch_execute("select pg_reload_conf()")
            .await
            .unwrap();
    }

    fn lead_host_to(&self, host: usize, target: Option<SocketAddr>) {
        self.replicas
            .iter()
            .for_each(|replica| replica.to_hosts[host].lead_to(target));
    }
}

impl Replica {
    fn join(&self) {
        self.lead_to(Some(self.control_plane.grpc_addr));
    }

    /// Its port may now go to another test's process.
    fn leave(&self) {
        self.lead_to(None);
    }

    fn lead_to(&self, target: Option<SocketAddr>) {
        self.from_dispatchers.lead_to(target);
        self.from_publishers.lead_to(target);
    }
}

/// Waits until every lease that exists now has ended.
pub async fn outlast_leases() {
    sleep(TIMEOUT + LEASE_MARGIN).await;
}

/// Tells Citus that each worker is at a link to it.
async fn link_workers(database: &Database) -> Vec<Link> {
    let nodes = database.nodes().await;
    let mut links = vec![];
    for worker in &nodes[1..] {
        let link = Link::open().await;
        let direct = address(worker);
        link.lead_to(Some(direct));
        let old = direct.port();
        let new = link.address.port();
        for node in &nodes {
            node.execute(&format!(
                "update pg_dist_node set nodeport = {new} where nodeport = {old}"
            ))
            .await;
        }
        links.push(link);
    }
    links
}

fn address(database: &Database) -> SocketAddr {
    (
        [127, 0, 0, 1],
        reqwest::Url::parse(&database.url).unwrap().port().unwrap(),
    )
        .into()
}
