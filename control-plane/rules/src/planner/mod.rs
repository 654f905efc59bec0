//! Decides when a turn starts, which work it takes, and what happens after it ends. The planner
//! does no I/O, and its caller passes in the time.
//!
//! ```text
//! submit, observe → next → (lock) → top_up → (load, decide, write) → end → take_finished
//! ```
//!
//! No event waits for a timer. Batches form because inputs gather while a turn runs. Tenants with
//! little to do get light turns and the others get heavy ones, so that one tenant's single event
//! never waits behind another tenant's thousand.

mod batch;
mod clock;
mod contention;
mod due;
mod linger;
mod inbox;
mod rejection;
mod selection;
#[cfg(test)]
mod tests;
pub mod timing;

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use self::batch::Part;
use self::clock::Clock;
use self::contention::Contention;
use self::due::{Due, Entry};
use self::linger::Linger;
use self::inbox::Inbox;
use crate::decisions::Recovery;
use crate::decisions::fleet::Credit;
use crate::domain::{Amount, Schedule, TenantId, Time};
use crate::planner::timing::{FRUITLESS_PAUSE, SETBACK_PAUSE, TURN_HEAD_START};

pub use self::batch::{Batch, Ending, Kind, Progress, Skipped};
pub use self::clock::Reading;
pub use self::inbox::{Finished, Submission};
pub use self::rejection::Rejection;

/// After a tenant's input or data has made a turn fail, its outcomes and due work wait this long
/// before they are tried again.
const FAULT_BACKOFF: Duration = Duration::from_secs(1);
/// How long a publish waits for a turn before it is rejected. This is longer than PostgreSQL lets
/// an abandoned transaction hold its locks.
const INBOX_WAIT: Duration = Duration::from_secs(10);
/// How long outcomes are retried after failed turns. By then their stream has ended, and their
/// dispatcher has reported them again.
const OUTCOME_WAIT: Duration = Duration::from_secs(330);
/// After the planner has found nothing to start beside the running turns, it waits this long before
/// it scans the inbox again. The wait grows with the inbox.
fn planning_interval(submissions: usize) -> Duration {
    Duration::from_millis((submissions as u64 / 200).clamp(1, 5))
}

/// Plans the turns of one replica on one shard. `W` is the type of the caller that waits for a
/// submission, and `E` is the error that it can be given.
pub struct Planner<W, E = Rejection> {
    inbox: Inbox<W, E>,
    due: Due,
    contention: Contention,
    linger: Linger,
    clock: Clock,
    /// The tenants that are in a turn of this replica. Its other turns need not try to lock them.
    busy: HashSet<TenantId>,
    /// The kind and start of each running turn.
    running: Vec<(Kind, Instant)>,
    /// The weight of the lightest submission for which the last light turn had no room. A heavy
    /// turn may take light submissions of this weight or more.
    overflow_from: Option<usize>,
    /// When the planner last scanned the inbox and found nothing to start.
    scanned_at: Option<Instant>,
    /// Set while the replica shuts down. Submissions still get turns, but due work does not.
    draining: bool,
}

/// What the planner's caller should do now.
pub enum Next<W> {
    Start(Batch<W>),
    /// Ask again when something happens, or at this instant.
    Wait(Option<Instant>),
}

impl<W, E> Default for Planner<W, E> {
    fn default() -> Self {
        let (
            inbox,
            due,
            contention,
            linger,
            clock,
            busy,
            running,
            overflow_from,
            scanned_at,
            draining,
        ) = Default::default();
        Self {
            inbox,
            due,
            contention,
            linger,
            clock,
            busy,
            running,
            overflow_from,
            scanned_at,
            draining,
        }
    }
}

impl<W, E: Clone + From<Rejection>> Planner<W, E> {
    /// Fails if the inbox has no room for the submission.
    pub fn check_room(&self, submission: &Submission<W>) -> Result<(), Rejection> {
        self.inbox.check_room(submission)
    }

    /// Queues a submission that has passed [`Planner::check_room`].
    pub fn submit(&mut self, submission: Submission<W>) {
        self.inbox.admit(submission);
    }

    /// Records a poll's result: each due tenant, with its schedule and what it has in flight.
    pub fn poll(&mut self, reading: Reading, due: Vec<(TenantId, Schedule, Amount)>) {
        self.clock.observe(reading);
        self.due.merge(due, reading.by);
        self.contention.forget_old(reading.by);
        self.linger.forget_old(reading.by);
    }

    /// Records the clock reading with which a turn begins, and returns the recovery period of the
    /// replica's last outage.
    pub fn observe(&mut self, reading: Reading) -> Option<Recovery> {
        self.clock.observe(reading);
        self.clock.recovery()
    }

    /// Whether the replica has been unable to read its database for some seconds.
    pub fn is_cut_off(&self, now: Instant) -> bool {
        self.clock.is_cut_off(now)
    }

    /// Stops starting turns for tenants that have due work but no submission.
    pub fn drain(&mut self) {
        self.draining = true;
    }

    /// Whether no submission waits and no turn runs.
    pub fn is_clear(&self) -> bool {
        self.inbox.is_empty() && self.running.is_empty()
    }

    /// The submissions that have ended since the last call.
    pub fn take_finished(&mut self) -> Vec<Finished<W, E>> {
        self.inbox.take_finished()
    }

    /// The next turn to start, or else how long to wait. `has_room` says whether the shard's
    /// database node can take another turn of a kind.
    pub fn next(
        &mut self,
        now: Instant,
        credit: &Credit,
        has_room: impl Fn(Kind) -> bool,
    ) -> Next<W> {
        // Planning scans the whole inbox, which is longest just when submissions arrive fastest, so
        // the scans are rate-limited.
        let interval = planning_interval(self.inbox.waiting().len());
        let scan_at = self
            .scanned_at
            .filter(|_| !self.running.is_empty())
            .map(|at| at + interval);
        if scan_at.is_some_and(|at| now < at) {
            return Next::Wait(scan_at);
        }
        self.reject_overdue_publishes(now);
        let mut wake_at = vec![];
        for kind in [Kind::Waiting, Kind::Light, Kind::Heavy]
            .into_iter()
            .filter(|kind| has_room(*kind))
        {
            match self.may_start_at(kind, now) {
                Some(at) if at <= now => {
                    if let Some(part) = self.select(kind, now, credit) {
                        return Next::Start(self.start(kind, part, now));
                    }
                }
                later => wake_at.extend(later),
            }
        }
        self.scanned_at = Some(now);
        self.overflow_from = None;
        wake_at.extend(
            self.inbox
                .waiting()
                .map(|(_, it)| it.not_before)
                .filter(|at| *at > now)
                .min(),
        );
        wake_at.extend(
            self.inbox
                .waiting()
                .find_map(|(_, it)| self.linger.ends_at(it, now)),
        );
        wake_at.extend(self.contention.next_at(now));
        wake_at.extend(self.due.next_at(&self.clock, credit, now));
        Next::Wait(wake_at.into_iter().min())
    }

    /// Adds to a batch the submissions that arrived for its `locked` tenants while its turn was
    /// taking the locks.
    pub fn top_up<'a>(
        &mut self,
        batch: &mut Batch<W>,
        locked: impl Iterator<Item = &'a TenantId>,
        now: Instant,
    ) {
        if batch.is_whole {
            let more = self.select_more(batch.kind, batch.part.load(), &locked.collect(), now);
            batch.part.submissions.extend(more);
        }
        batch
            .part
            .submissions
            .iter_mut()
            .for_each(|submission| submission.age(now));
    }

    /// Which of `tenants` have outcomes on this replica that are not in `batch`.
    pub fn outcomes_waiting(
        &self,
        tenants: &[TenantId],
        batch: Option<&Batch<W>>,
    ) -> Vec<TenantId> {
        let mut in_batch: HashMap<_, usize> = HashMap::default();
        for submission in batch
            .iter()
            .flat_map(|batch| &batch.part.submissions)
            .filter(|it| !it.is_publish())
        {
            submission.tenants().for_each(|tenant| {
                *in_batch.entry(tenant).or_default() += submission.load.outcomes
            });
        }
        let has_more = |tenant: &&TenantId| {
            self.inbox.load_of(tenant).outcomes > *in_batch.get(tenant).unwrap_or(&0)
        };
        tenants.iter().filter(has_more).cloned().collect()
    }

    /// Records the state in which a committed turn left its tenants. The turn may be a batch's, or
    /// the end of a change by hand.
    pub fn note(&mut self, progress: Vec<Progress>, now: Instant) {
        for Progress {
            tenant,
            schedule,
            in_flight,
            has_waiting,
            used_share,
            changed,
        } in progress
        {
            self.contention.clear(&tenant);
            if has_waiting {
                self.linger.suspend(&tenant, now);
            }
            // If the turn changed nothing, the due work needs a dispatcher that this replica lacks
            // at present.
            let not_before = if changed { now } else { now + FRUITLESS_PAUSE };
            let entry = Entry {
                heavy: used_share,
                not_before,
                ..Entry::new(schedule, in_flight, now)
            };
            self.due.note(tenant, entry, &self.clock);
        }
        self.scanned_at = None;
    }

    /// Records how a batch's turn ended. Returns the batch if it has another part to try.
    pub fn end(
        &mut self,
        mut batch: Batch<W>,
        ending: Ending<E>,
        now: Instant,
    ) -> Option<Batch<W>> {
        batch.is_whole = false;
        // Bisection isolates the input or tenant that is at fault, so that it fails alone.
        if matches!(ending, Ending::Faulted(_)) && batch.is_divisible() {
            batch.later.push(batch.part.split_off());
            return Some(batch);
        }
        self.end_part(batch.part, ending, now);
        if let Some(part) = batch.later.pop() {
            return Some(Batch { part, ..batch });
        }
        if let Some(position) = self
            .running
            .iter()
            .position(|turn| *turn == (batch.kind, batch.started))
        {
            self.running.swap_remove(position);
        }
        for tenant in &batch.claimed {
            self.busy.remove(tenant);
        }
        self.scanned_at = None;
        None
    }

    /// When another turn of this kind may start. `None` while the most turns of the kind are
    /// running.
    fn may_start_at(&self, kind: Kind, now: Instant) -> Option<Instant> {
        let starts = || {
            self.running
                .iter()
                .filter(|(running, _)| *running == kind)
                .map(|(_, started)| *started)
        };
        let youngest = starts().max().filter(|_| kind != Kind::Waiting);
        (starts().count() < kind.at_once()).then(|| youngest.map_or(now, |at| at + TURN_HEAD_START))
    }

    fn start(&mut self, kind: Kind, part: Part<W>, now: Instant) -> Batch<W> {
        for tenant in &part.tenants {
            self.busy.insert(tenant.clone());
            self.due.remove(tenant);
        }
        self.running.push((kind, now));
        Batch {
            kind,
            started: now,
            claimed: part.tenants.clone(),
            part,
            later: vec![],
            is_whole: true,
        }
    }

    /// Answers the submissions of a transaction that has ended, or puts them back to be retried.
    fn end_part(
        &mut self,
        Part {
            submissions,
            tenants,
        }: Part<W>,
        ending: Ending<E>,
        now: Instant,
    ) {
        let (backoff, error) = match ending {
            Ending::Committed {
                answers,
                skipped,
                progress,
            } => {
                let mut answers = answers.into_iter();
                for mut submission in submissions {
                    match (!skipped.holds_up(&submission))
                        .then(|| answers.next())
                        .flatten()
                    {
                        Some(answer) => self.inbox.finish(submission, Ok(answer)),
                        None => {
                            submission.was_skipped = true;
                            self.inbox.put_back(submission);
                        }
                    }
                }
                skipped
                    .locked
                    .iter()
                    .for_each(|tenant| self.contention.note_conflict(tenant, now));
                skipped
                    .too_large
                    .into_iter()
                    .for_each(|tenant| self.defer_to_heavy_turn(tenant, now, now));
                return self.note(progress, now);
            }
            Ending::TimedOut => {
                tenants
                    .iter()
                    .for_each(|tenant| self.contention.note_conflict(tenant, now));
                (Duration::ZERO, None)
            }
            Ending::RolledBack => (SETBACK_PAUSE, None),
            Ending::Unavailable(error) => (SETBACK_PAUSE, Some(error)),
            Ending::Faulted(error) => {
                tenants
                    .into_iter()
                    .for_each(|tenant| self.defer_to_heavy_turn(tenant, now + FAULT_BACKOFF, now));
                (FAULT_BACKOFF, Some(error))
            }
        };
        for mut submission in submissions {
            // The commit may have gone through, so a publish is never run again. Outcomes are
            // fenced by their tokens, so retrying them is safe. It is also necessary, because their
            // dispatcher is told only of what is committed. If they keep failing, the dispatcher
            // eventually reports them again.
            let gives_up = submission.is_publish() || now > submission.since + OUTCOME_WAIT;
            match error.clone().filter(|_| gives_up) {
                Some(error) => self.inbox.finish(submission, Err(error)),
                None => {
                    submission.not_before = now + backoff;
                    self.inbox.put_back(submission);
                }
            }
        }
    }

    /// Marks a tenant as due for a heavy turn from `not_before` on, which keeps it out of light
    /// turns.
    fn defer_to_heavy_turn(&mut self, tenant: TenantId, not_before: Instant, now: Instant) {
        let schedule = Schedule {
            chore_at: Some(Time(0)),
            ..Schedule::default()
        };
        let entry = Entry {
            heavy: true,
            not_before,
            ..Entry::new(schedule, Amount::default(), now)
        };
        self.due.note(tenant, entry, &self.clock);
    }

    /// Rejects the publishes that have waited too long for a turn.
    fn reject_overdue_publishes(&mut self, now: Instant) {
        let overdue = self
            .inbox
            .waiting()
            .filter(|(_, it)| it.is_publish() && now > it.since + INBOX_WAIT);
        for place in Vec::from_iter(overdue.map(|(place, _)| place)) {
            let Some(submission) = self.inbox.take(place) else {
                continue;
            };
            let locked = submission
                .tenants()
                .any(|tenant| self.contention.has(tenant));
            self.inbox.finish(
                submission,
                Err(if locked {
                    Rejection::Busy
                } else {
                    Rejection::Overloaded
                }
                .into()),
            );
        }
    }
}
