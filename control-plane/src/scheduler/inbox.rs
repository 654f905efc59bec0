//! Publishes and outcomes that wait for a turn, in bounded memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Error;
use crate::domain::{Published, TenantId};
use crate::limits;
use crate::rules::Input;

/// An input, and who waits for it.
pub struct Job {
    pub input: Input,
    pub waiter: Waiter,
    /// Its tenants in order, each with its part of the load.
    shares: Vec<(TenantId, Load)>,
    load: Load,
    /// Since when a publisher waits, or as of when outcomes tell their age.
    since: Instant,
    not_before: Instant,
    misses: u32,
}

/// Who waits for a job.
pub enum Waiter {
    Publisher(oneshot::Sender<Result<Vec<Published>, Error>>),
    Reporter(Arc<Receipt>),
}

/// Calls back when the last job of a report is done.
pub struct Receipt {
    jobs: AtomicUsize,
    recorded: Arc<dyn Fn() + Send + Sync>,
}

impl Receipt {
    pub fn new(jobs: usize, recorded: Arc<dyn Fn() + Send + Sync>) -> Arc<Self> {
        Arc::new(Self { jobs: AtomicUsize::new(jobs), recorded })
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Load {
    events: usize,
    bytes: usize,
    outcomes: usize,
}

impl Load {
    fn add(&mut self, other: Self) {
        self.events += other.events;
        self.bytes += other.bytes;
        self.outcomes += other.outcomes;
    }

    fn remove(&mut self, other: Self) {
        self.events -= other.events;
        self.bytes -= other.bytes;
        self.outcomes -= other.outcomes;
    }

    fn fills(self, share_of_inbox: usize) -> bool {
        self.events * share_of_inbox >= limits::INBOX_EVENTS || self.bytes * share_of_inbox >= limits::INBOX_BYTES
    }

    /// Whether a turn with this load has room for a job. A lone event still passes a flood of batches.
    fn has_room_for(self, job: Self) -> bool {
        let stretch = if job.events == 1 { 2 } else { 1 };
        match job.outcomes {
            0 => self.events < limits::TURN_ROWS * stretch && self.bytes < limits::TURN_BYTES * stretch,
            _ => self.outcomes < limits::WINDOW_ROWS,
        }
    }
}

impl Job {
    pub fn new(input: Input, waiter: Waiter) -> Self {
        let mut shares: BTreeMap<&TenantId, Load> = BTreeMap::new();
        match &input {
            Input::Publish(events) => events.iter().for_each(|(tenant, event)| {
                shares.entry(tenant).or_default().add(Load { events: 1, bytes: event.data.len(), outcomes: 0 });
            }),
            Input::Outcomes(tenant, outcomes) => shares.entry(tenant).or_default().outcomes = outcomes.len(),
            Input::Command(..) => unreachable!("commands come with an edit"),
        }
        let mut load = Load::default();
        shares.values().for_each(|share| load.add(*share));
        let shares = shares.into_iter().map(|(tenant, share)| (tenant.clone(), share)).collect();
        let now = Instant::now();
        Self { input, waiter, shares, load, since: now, not_before: now, misses: 0 }
    }

    /// The tenants whose locks it needs, in order.
    pub fn tenants(&self) -> impl Iterator<Item = &TenantId> {
        self.shares.iter().map(|(tenant, _)| tenant)
    }

    /// Adds the time that outcomes have waited to their age.
    pub fn age(&mut self, now: Instant) {
        if let Input::Outcomes(_, outcomes) = &mut self.input {
            let waited = (now - std::mem::replace(&mut self.since, now)).as_millis() as u64;
            outcomes
                .iter_mut()
                .filter_map(|outcome| outcome.report.as_mut())
                .for_each(|report| report.age_ms += waited);
        }
    }

    fn is_unlucky(&self) -> bool {
        self.misses >= limits::MISSES_BEFORE_QUEUEING
    }
}

/// The jobs of a replica, oldest first. Their load counts until they are done.
#[derive(Default)]
pub struct Inbox {
    jobs: VecDeque<Job>,
    load: Load,
    by_tenant: HashMap<TenantId, Load>,
}

impl Inbox {
    /// Takes a job in, or refuses it at once.
    pub fn admit(&mut self, job: Job) -> Result<(), Error> {
        if job.load.outcomes > 0 {
            if self.load.outcomes >= limits::INBOX_OUTCOMES {
                return Err(Error::Overloaded);
            }
        } else if job.tenants().any(|tenant| self.by_tenant.get(tenant).is_some_and(|load| load.fills(2))) {
            return Err(Error::TenantOverloaded);
        } else if self.load.fills(1) && !self.is_modest(&job) {
            return Err(Error::Overloaded);
        }
        self.load.add(job.load);
        for (tenant, share) in &job.shares {
            self.by_tenant.entry(tenant.clone()).or_default().add(*share);
        }
        self.jobs.push_back(job);
        Ok(())
    }

    /// Whether no job is waiting or running.
    pub fn is_empty(&self) -> bool {
        self.by_tenant.is_empty()
    }

    /// Whether a tenant has a job that is waiting or running.
    pub fn has(&self, tenant: &TenantId) -> bool {
        self.by_tenant.contains_key(tenant)
    }

    /// The tenants of the waiting jobs that keep missing a lock, which may be that of another of their tenants.
    pub fn held_up(&self) -> HashSet<&TenantId> {
        self.jobs.iter().filter(|job| job.is_unlucky()).flat_map(Job::tenants).collect()
    }

    /// When the first job that is resting may go on.
    pub fn rested_at(&self, now: Instant) -> Option<Instant> {
        self.jobs.iter().map(|job| job.not_before).filter(|at| *at > now).min()
    }

    /// Takes one turn's worth of the jobs whose tenants are not `busy`.
    pub fn take(&mut self, busy: &HashSet<TenantId>, now: Instant) -> Vec<Job> {
        // The other tenants of a batch that has to wait are kept for it, or it might never find them all free.
        let mut kept = HashSet::new();
        self.take_if(&[], now, |job| {
            let free = job.tenants().all(|tenant| !busy.contains(tenant) && !kept.contains(tenant));
            if !free && job.shares.len() > 1 {
                kept.extend(job.tenants().cloned());
            }
            free
        })
    }

    /// Takes a job that keeps missing its locks: the one with the most tenants, so that the most others can join it.
    pub fn take_for_queueing(&mut self, free: impl Fn(&TenantId) -> bool, now: Instant) -> Option<Job> {
        let ready = |job: &Job| job.is_unlucky() && job.not_before <= now && job.tenants().all(&free);
        let unlucky = self.jobs.iter().enumerate().filter(|(_, job)| ready(job));
        let (position, _) = unlucky.min_by_key(|(_, job)| Reverse(job.shares.len()))?;
        self.jobs.remove(position)
    }

    /// Adds to a turn's jobs those that need no further lock, as far as it has room.
    pub fn top_up(&mut self, jobs: &mut Vec<Job>, locked: &HashSet<&TenantId>, now: Instant) {
        let more = self.take_if(jobs, now, |job| job.tenants().all(|tenant| locked.contains(tenant)));
        jobs.extend(more);
    }

    /// Puts back a job that missed a lock. It rests longer each time.
    pub fn put_back_missed(&mut self, mut job: Job) {
        let rest = Duration::from_millis(2u64.saturating_pow(job.misses)).min(limits::LONGEST_MISS_PAUSE);
        job.misses += 1;
        self.put_back(job, rest);
    }

    /// Puts a job back to rest, unless its publisher has waited long enough.
    pub fn put_back(&mut self, mut job: Job, rest: Duration) {
        job.not_before = Instant::now() + rest;
        if job.load.events > 0 && job.not_before > job.since + limits::INBOX_WAIT {
            return self.finish(job, Err(Error::Busy));
        }
        self.jobs.push_front(job);
    }

    /// Answers a job's waiter. Outcomes count as recorded either way.
    pub fn finish(&mut self, job: Job, result: Result<Vec<Published>, Error>) {
        self.load.remove(job.load);
        for (tenant, share) in &job.shares {
            let Some(load) = self.by_tenant.get_mut(tenant) else { continue };
            load.remove(*share);
            if *load == Load::default() {
                self.by_tenant.remove(tenant);
            }
        }
        match job.waiter {
            Waiter::Publisher(answer) => drop(answer.send(result)),
            Waiter::Reporter(receipt) if receipt.jobs.fetch_sub(1, Ordering::AcqRel) == 1 => (receipt.recorded)(),
            Waiter::Reporter(_) => {}
        }
    }

    /// Whether a job may enter a full inbox: it is small, its tenant has nothing else there, and there are few such.
    fn is_modest(&self, job: &Job) -> bool {
        let spare = |used: usize, limit: usize| used < limit + limit / 2;
        !job.load.fills(1000)
            && job.tenants().all(|tenant| self.by_tenant.get(tenant).is_none_or(|load| load.events == 0))
            && spare(self.load.events, limits::INBOX_EVENTS)
            && spare(self.load.bytes, limits::INBOX_BYTES)
    }

    fn take_if(&mut self, beside: &[Job], now: Instant, mut suits: impl FnMut(&Job) -> bool) -> Vec<Job> {
        let (mut taken, mut load) = (vec![], Load::default());
        beside.iter().for_each(|job| load.add(job.load));
        for _ in 0..self.jobs.len() {
            let Some(job) = self.jobs.pop_front() else { break };
            if job.load.events > 0 && now > job.since + limits::INBOX_WAIT {
                self.finish(job, Err(Error::Overloaded));
            } else if job.not_before <= now && load.has_room_for(job.load) && suits(&job) {
                load.add(job.load);
                taken.push(job);
            } else {
                self.jobs.push_back(job);
            }
        }
        taken
    }
}
