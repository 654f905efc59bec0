//! Watches work that the server does in the background: a replay, an erasure or a recall.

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

/// Work that can be watched.
pub trait Watched: Serialize {
    fn is_done(&self) -> bool;

    /// Whether the job is a dry run.
    fn only_counts(&self) -> bool {
        false
    }

    /// The job's progress, from 0 to 1, if that is known.
    fn share(&self) -> Option<f64>;

    /// What the job has done so far, such as `Erased 3 events`.
    fn tally(&self) -> String;
}

impl Watched for Replay {
    fn is_done(&self) -> bool {
        self.status() == JobStatus::Done
    }

    fn share(&self) -> Option<f64> {
        Some(self.progress)
    }

    fn tally(&self) -> String {
        let tally = match self.replayed {
            0 => "Found nothing to send again".into(),
            replayed => {
                let fates = fates(self.arrived(), self.failed(), self.pending());
                format!(
                    "Queued {} to be sent again{fates}",
                    count(replayed, "event")
                )
            }
        };
        tally
            + if self.cancelled {
                "; then it was cancelled"
            } else {
                ""
            }
    }
}

impl Watched for Erasure {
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

/// Shows a job's progress until it is done, or with `no_wait` where it stands. `command` would show
/// it again.
pub async fn watch<J: Watched>(
    session: &Session,
    mut job: J,
    no_wait: bool,
    command: &str,
    refresh: impl AsyncFn() -> Result<Option<J>, Status>,
) -> anyhow::Result<()> {
    if !no_wait {
        job = follow(session, job, command, refresh).await?;
    }
    session.say(&job, standing(&job, command))
}

/// Shows a job's progress, and returns it when it is done.
pub async fn follow<J: Watched>(
    session: &Session,
    mut job: J,
    command: &str,
    refresh: impl AsyncFn() -> Result<Option<J>, Status>,
) -> anyhow::Result<J> {
    match (job.is_done(), job.only_counts()) {
        (true, _) => {}
        (false, true) => session.remark("Counting, which changes nothing."),
        (false, false) => session.remark(format!(
            "Started. It goes on after Ctrl-C; `{command}` shows it again."
        )),
    }
    let bar = terminal::progress(job.share().map(|_| STEPS));
    while !job.is_done() {
        bar.set_position((job.share().unwrap_or(0.0) * STEPS as f64) as u64);
        bar.set_message(job.tally());
        tokio::time::sleep(POLL).await;
        let fresh = patiently(&refresh)
            .await
            .with_context(|| format!("it goes on, unwatched; try `{command}`"))?;
        job = fresh.unwrap_or(job);
    }
    Ok(job)
}

/// What became of a replay's deliveries, as the end of a sentence. It is empty until one of them
/// has ended.
pub fn fates(arrived: u64, failed: u64, pending: u64) -> String {
    match [arrived, failed, pending].map(number) {
        _ if arrived + failed == 0 => String::new(),
        [arrived, failed, pending] => {
            format!(": {arrived} arrived, {failed} failed, {pending} pending")
        }
    }
}

/// What a job has done, and how to follow it if there is more.
pub fn standing(job: &impl Watched, command: &str) -> String {
    let ending = if job.is_done() {
        ".".into()
    } else {
        format!(" so far. It goes on; follow it with `{command}`.")
    };
    job.tally() + &ending
}
