//! Watches work that the server does in the background: a replay or an erasure.

use std::time::Duration;

use anyhow::Context;
use malote_proto::v1::{Erasure, JobStatus, Replay};
use serde::Serialize;
use tonic::Status;

use super::session::Session;
use crate::client::patiently;
use crate::terminal::{self, count, number};

const POLL: Duration = Duration::from_millis(250);
const STEPS: u64 = 1000;

/// A replay or an erasure.
pub trait Job: Serialize {
    fn is_done(&self) -> bool;

    /// How far it is, from 0 to 1, if that is known.
    fn share(&self) -> Option<f64>;

    /// What it has done so far, such as `Erased 3 events`.
    fn tally(&self) -> String;
}

impl Job for Replay {
    fn is_done(&self) -> bool {
        self.status() == JobStatus::Done
    }

    fn share(&self) -> Option<f64> {
        Some(self.progress)
    }

    fn tally(&self) -> String {
        match self.replayed {
            0 => "Found nothing to send again".into(),
            replayed => {
                let queued = format!("Queued {} to be sent again", count(replayed, "event"));
                match [self.arrived(), self.failed(), self.pending()].map(number) {
                    _ if self.arrived() + self.failed() == 0 => queued,
                    [arrived, failed, pending] => {
                        format!("{queued}: {arrived} arrived, {failed} failed, {pending} pending")
                    }
                }
            }
        }
    }
}

impl Job for Erasure {
    fn is_done(&self) -> bool {
        self.status() == JobStatus::Done
    }

    fn share(&self) -> Option<f64> {
        None
    }

    fn tally(&self) -> String {
        format!("Erased {}", count(self.erased, "event"))
    }
}

/// Shows a job's progress until it is done, or with `no_wait` where it stands. `command` would show it again.
pub async fn watch<J: Job>(
    session: &Session,
    mut job: J,
    no_wait: bool,
    command: &str,
    refresh: impl AsyncFn() -> Result<Option<J>, Status>,
) -> anyhow::Result<()> {
    if !job.is_done() && !no_wait {
        session.remark(format!("Started. It goes on after Ctrl-C; `{command}` shows it again."));
    }
    let bar = terminal::progress(job.share().map(|_| STEPS));
    while !job.is_done() && !no_wait {
        bar.set_position((job.share().unwrap_or(0.0) * STEPS as f64) as u64);
        bar.set_message(job.tally());
        tokio::time::sleep(POLL).await;
        let fresh = patiently(&refresh).await.with_context(|| format!("it goes on, unwatched; try `{command}`"))?;
        job = fresh.unwrap_or(job);
    }
    drop(bar);
    let ending = if job.is_done() { ".".into() } else { format!(" so far. It goes on; follow it with `{command}`.") };
    session.say(&job, job.tally() + &ending)
}
