//! Takes a batch through its turn, and deals with what goes wrong.

use std::collections::{BTreeSet, HashSet};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use super::inbox::{Job, Waiter};
use super::turn::Turn;
use super::{Error, Scheduler, lock};
use crate::domain::TenantId;
use crate::limits;
use crate::rules::{Answer, Input};
use crate::store;

/// What a turn is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Jobs and sends.
    Regular,
    Chores,
    /// Work that keeps missing a lock. It waits for the locks, where the others skip.
    Queueing,
}

/// The work of one turn.
pub struct Batch {
    pub kind: Kind,
    pub started: Instant,
    pub jobs: Vec<Job>,
    /// The tenants to lock, in order: those of the jobs, and others with work due.
    pub tenants: Vec<TenantId>,
}

impl Batch {
    /// Runs the batch to its end: every job is answered or back in the inbox.
    pub async fn run(self, scheduler: Scheduler) {
        let (kind, started, tenants) = (self.kind, self.started, self.tenants.clone());
        let (mut parts, mut first) = (vec![self], true);
        while let Some(mut part) = parts.pop() {
            let whole = std::mem::take(&mut first);
            // A panic is a fault like any other: its transaction is rolled back, and only its cause may suffer.
            let turn = AssertUnwindSafe(part.take_turn(&scheduler, whole)).catch_unwind().await;
            match turn.unwrap_or_else(|_| Err(store::Error::Unreadable("a turn panicked on it".into()))) {
                Ok(answers) => part.answer(answers, &scheduler),
                Err(error) => parts.extend(part.recover(error, &scheduler).await),
            }
        }
        lock(&scheduler.0.desk).release(kind, started, &tenants);
        scheduler.0.wake.notify_one();
    }

    /// Each job's answer, or `None` if one of its tenants was locked. A `whole` batch, which no failure has halved, also
    /// takes the jobs that came for its tenants while it was locking them.
    async fn take_turn(&mut self, scheduler: &Scheduler, whole: bool) -> Result<Vec<Option<Answer>>, store::Error> {
        let patience = (self.kind == Kind::Queueing).then_some(limits::QUEUEING_TIMEOUT);
        let turn = Turn::begin(scheduler, &scheduler.0.own_database, &self.tenants, patience).await?;
        let missed: HashSet<_> = turn.locks.missed.iter().cloned().collect();
        for tenant in &missed {
            let mut desk = lock(&scheduler.0.desk);
            if !desk.inbox.has(tenant) {
                desk.agenda.miss(tenant.clone());
            }
        }
        if whole {
            let locked = turn.locks.tenants.iter().map(|tenant| &tenant.id).collect();
            lock(&scheduler.0.desk).inbox.top_up(&mut self.jobs, &locked, Instant::now());
        }
        let runs = |job: &Job| missed.is_empty() || !job.tenants().any(|tenant| missed.contains(tenant));
        self.jobs.iter_mut().for_each(|job| job.age(turn.locked_by));
        let inputs: Vec<&Input> = self.jobs.iter().filter(|job| runs(job)).map(|job| &job.input).collect();
        let mut answers = turn.play(&inputs).await?.into_iter();
        Ok(self.jobs.iter().map(|job| runs(job).then(|| answers.next()).flatten()).collect())
    }

    fn answer(self, answers: Vec<Option<Answer>>, scheduler: &Scheduler) {
        let inbox = &mut lock(&scheduler.0.desk).inbox;
        let mut later = vec![];
        for (job, answer) in self.jobs.into_iter().zip(answers) {
            match answer {
                Some(Answer::Published(results)) => inbox.finish(job, Ok(results)),
                Some(Answer::Refused(refusal)) => inbox.finish(job, Err(Error::Refused(refusal))),
                Some(Answer::Reply(_)) => inbox.finish(job, Ok(vec![])),
                Some(Answer::Deferred) | None => later.push((job, answer.is_none())),
            }
        }
        for (job, missed) in later.into_iter().rev() {
            if missed { inbox.put_back_missed(job) } else { inbox.put_back(job, Duration::ZERO) }
        }
    }

    /// Deals with a failed turn, and returns the batches to try instead.
    async fn recover(self, error: store::Error, scheduler: &Scheduler) -> Vec<Self> {
        if !error.is_lock_timeout() {
            metrics::counter!("malote_turn_errors_total").increment(1);
        }
        if !error.is_transient() && (self.jobs.len() > 1 || self.has_idle_tenants()) {
            // Some input or stored row is at fault. Halving finds it, so that it fails alone.
            return self.halve().into();
        }
        let retention = Duration::from_millis(scheduler.0.settings.retention_ms);
        let partitioned =
            error.lacks_partition() && store::partitions::ensure(&scheduler.0.database, retention).await.is_ok();
        // After any other failure a commit may have gone through, so a publish is never run again. Outcomes are fenced.
        let rolled_back = partitioned || error.is_lock_timeout();
        let transient = error.is_transient();
        if !transient {
            tracing::error!(%error, tenants = ?self.tenants.first(), "a turn failed");
        } else if !rolled_back {
            tracing::warn!(%error, "a turn failed");
        }

        let mut desk = lock(&scheduler.0.desk);
        if error.is_lock_timeout() {
            desk.shun(&self.tenants);
        }
        let error = Error::from(error);
        if !transient {
            self.tenants.into_iter().for_each(|tenant| desk.agenda.snooze(tenant));
        }
        for job in self.jobs.into_iter().rev() {
            if rolled_back || (transient && matches!(job.waiter, Waiter::Reporter(_))) {
                desk.inbox.put_back(job, limits::SETBACK_PAUSE);
            } else {
                desk.inbox.finish(job, Err(error.clone()));
            }
        }
        vec![]
    }

    /// Whether it has a tenant besides those of one job, or besides one.
    fn has_idle_tenants(&self) -> bool {
        self.tenants.len() > self.jobs.first().map_or(1, |job| job.tenants().count())
    }

    fn halve(mut self) -> [Self; 2] {
        let (jobs, tenants) = if self.jobs.is_empty() {
            (vec![], self.tenants.split_off(self.tenants.len() / 2))
        } else {
            let jobs = self.jobs.split_off(self.jobs.len() / 2);
            let moved: BTreeSet<_> = jobs.iter().flat_map(Job::tenants).cloned().collect();
            let staying: HashSet<_> = self.jobs.iter().flat_map(Job::tenants).collect();
            self.tenants.retain(|tenant| staying.contains(tenant) || !moved.contains(tenant));
            (jobs, moved.into_iter().collect())
        };
        [Self { jobs, tenants, ..self }, self]
    }
}
