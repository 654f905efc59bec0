//! The life of a server process: set up, start, serve until a signal, drain.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::ops::Ops;
use super::telemetry::Telemetry;
use super::{Signals, TelemetryFlags};

/// A process with its logs, traces, metrics and probes set up. There is one, since they are global.
pub struct Process {
    signals: Signals,
    telemetry: Telemetry,
    ops: Ops,
}

impl Process {
    /// Sets up the process, whose name in traces is `service`. From here on it is healthy, and not
    /// yet ready.
    pub async fn set_up(
        service: &'static str,
        ops_addr: SocketAddr,
        flags: &TelemetryFlags,
    ) -> anyhow::Result<Self> {
        let signals = Signals::catch()?;
        let telemetry = Telemetry::install(service, flags)?;
        raise_open_file_limit();
        Ok(Self {
            signals,
            telemetry,
            ops: Ops::serve(ops_addr).await?,
        })
    }

    /// Runs a step of starting up, or gives `None` if a signal comes first.
    pub async fn unless_stopped<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            result = step => Some(result),
            () = self.signals.next() => None,
        }
    }

    /// From now on `/readyz` is 200 while all of `parts` are true.
    pub fn ready_while(&self, parts: impl Into<Vec<Arc<AtomicBool>>>) {
        self.ops.ready_while(parts.into());
    }

    /// Waits for a signal.
    pub async fn stopped(&mut self) {
        self.signals.next().await;
    }

    /// Runs `drain`, unless Ctrl-C cuts it short, and sends the last traces.
    pub async fn drain(mut self, drain: impl Future<Output = ()>) {
        tracing::info!("draining");
        tokio::select! {
            () = drain => tracing::info!("stopped"),
            () = self.signals.interrupted() => tracing::warn!("stopped before the drain ended"),
        }
        self.telemetry.flush().await;
    }
}

/// Every connection is an open file, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    // macOS reports no maximum, yet refuses more than this.
    let current = maximum.or(Some(10_240));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
