//! A running server: starting, stopping and crashing it, and giving it a standby.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tokio::time::{sleep, timeout};
use tokio_postgres::NoTls;

use crate::cluster::{Cluster, USER};
use crate::error::at;
use crate::{Binaries, Error, Tethered};

/// Long enough for crash recovery on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// What a server says when its port is taken, or when its predecessor has not quite gone.
const PASSING: [&str; 3] = [
    "could not bind",
    "lock file \"postmaster.pid\" already exists",
    "is still in use",
];
const PASSING_TIMEOUT: Duration = Duration::from_secs(20);

/// A PostgreSQL server on loopback. Dropping it stops the server at once, as does the death of this
/// process; what was committed is recovered at the next start.
#[derive(Debug)]
pub struct Postgres {
    process: Tethered,
    port: u16,
    settings: Vec<String>,
    cluster: Cluster,
}

impl Postgres {
    /// Starts the server that lives in the folder `home`, or a new one. Each setting reads
    /// `name=value`.
    pub async fn start(home: &Path, settings: &[&str]) -> Result<Self, Error> {
        Self::start_in(Cluster::open(home, None).await?, settings).await
    }

    /// Like [`start`](Self::start), with the given binaries.
    pub async fn start_with(
        binaries: Binaries,
        home: &Path,
        settings: &[&str],
    ) -> Result<Self, Error> {
        Self::start_in(Cluster::open(home, Some(binaries)).await?, settings).await
    }

    /// Copies this server into the new folder `home`, and starts the copy as its streaming standby.
    pub async fn start_standby(&self, home: &Path, settings: &[&str]) -> Result<Self, Error> {
        let mut cluster = Cluster::open(home, Some(self.cluster.binaries.clone())).await?;
        cluster.password = self.password().to_owned();
        let source = self.url("postgres");
        let flags = [
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--dbname",
            &source,
        ];
        cluster
            .create("pg_basebackup", |command, _| _ = command.args(flags))
            .await?;
        Self::start_in(cluster, settings).await
    }

    async fn start_in(cluster: Cluster, settings: &[&str]) -> Result<Self, Error> {
        if !cluster.data().exists() {
            // It never leaves loopback. SCRAM would cost a debug build a large part of a second for
            // each connection.
            let flags = [
                "--username",
                USER,
                "--auth=password",
                "--encoding=UTF8",
                "--locale=C",
                "--pwfile",
            ];
            cluster
                .create("initdb", |command, staging| {
                    _ = command.args(flags).arg(staging.join("password"))
                })
                .await?;
        }
        let settings: Vec<_> = settings
            .iter()
            .map(|setting| format!("--{setting}"))
            .collect();
        let (process, port) = launch(&cluster, &settings, None).await?;
        Ok(Self {
            process,
            port,
            settings,
            cluster,
        })
    }

    /// The URL of a database, with the superuser's password. The database `postgres` always exists.
    pub fn url(&self, database: &str) -> String {
        url(&self.cluster, self.port, database)
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The password of the superuser, `malote`.
    pub fn password(&self) -> &str {
        &self.cluster.password
    }

    /// The id of the server's main process, the parent of all its others.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// What the server has logged since it last started.
    pub fn log(&self) -> String {
        self.cluster.log()
    }

    /// Shuts down cleanly.
    pub async fn stop(&mut self) {
        self.process.signal(Signal::INT);
        self.process.exited().await;
    }

    /// Kills the server with no chance to clean up.
    pub async fn crash(&mut self) {
        self.process.signal(Signal::KILL);
        self.process.exited().await;
    }

    /// Sets an environment variable of the server, from its next [`restart`](Self::restart) on.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.cluster
            .variables
            .push((name.to_owned(), value.to_owned()));
    }

    /// Starts again on the same port, after [`stop`](Self::stop) or [`crash`](Self::crash).
    pub async fn restart(&mut self) -> Result<(), Error> {
        (self.process, _) = launch(&self.cluster, &self.settings, Some(self.port)).await?;
        Ok(())
    }
}

fn url(cluster: &Cluster, port: u16, database: &str) -> String {
    format!(
        "postgres://{USER}:{}@127.0.0.1:{port}/{database}",
        cluster.password
    )
}

/// Runs `postgres` on `port`, or on a free one, until it takes connections.
async fn launch(
    cluster: &Cluster,
    settings: &[String],
    port: Option<u16>,
) -> Result<(Tethered, u16), Error> {
    let began = Instant::now();
    loop {
        let port = port
            .map_or_else(free_port, Ok)
            .map_err(at(Path::new("127.0.0.1")))?;
        let mut process = cluster.spawn("postgres", &cluster.data(), |command, data| {
            command
                .arg("-D")
                .arg(data)
                .args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()])
                .args(settings);
        })?;
        let url = url(cluster, port, "postgres");
        while process.status().is_none() && began.elapsed() < START_TIMEOUT {
            if let Ok(Ok(_)) = timeout(
                Duration::from_secs(10),
                tokio_postgres::connect(&url, NoTls),
            )
            .await
            {
                return Ok((process, port));
            }
            sleep(Duration::from_millis(25)).await;
        }
        let log = cluster.log();
        if began.elapsed() > PASSING_TIMEOUT
            || !PASSING.iter().any(|complaint| log.contains(complaint))
        {
            return Err(cluster.failure("postgres"));
        }
        sleep(Duration::from_millis(100)).await;
    }
}

fn free_port() -> std::io::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?
        .local_addr()?
        .port())
}
