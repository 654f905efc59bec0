//! Decides when a turn starts, with what, and what follows from how it ends. It does no I/O, and is handed the time.
//!
//! ```text
//! submit, observe → next → (lock) → top_up → (load, decide, write) → end → take_finished
//! ```
//!
//! No event waits for a timer: while a turn runs, inputs gather. Tenants with little to do get light turns and the others
//! heavy ones, so that nobody's event waits behind another's thousand.

mod batch;
mod clock;
mod contention;
mod due;
mod haste;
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
use self::haste::Haste;
use self::inbox::Inbox;
use crate::decisions::Recovery;
use crate::decisions::fleet::Credit;
use crate::domain::{Amount, Schedule, TenantId, Time};
use crate::planner::timing::{FRUITLESS_PAUSE, SETBACK_PAUSE, TURN_HEAD_START};

pub use self::batch::{Batch, Ending, Kind, Progress, Skipped};
pub use self::clock::Reading;
pub use self::inbox::{Finished, Submission};
pub use self::rejection::Rejection;

/// How long a tenant's outcomes and due work rest after a turn has failed by their fault.
const FAULT_PAUSE: Duration = Duration::from_secs(1);
/// How long a batch waits for its tenants. It outlasts an abandoned transaction.
const INBOX_WAIT: Duration = Duration::from_secs(10);
/// For how long outcomes are tried again. By then their stream has ended, and their dispatcher has repeated them.
const OUTCOME_WAIT: Duration = Duration::from_secs(330);
/// While turns run, the least time between two looks that find nothing to start, at an inbox of so many submissions.
fn planning_pause(submissions: usize) -> Duration {
    Duration::from_millis((submissions as u64 / 200).clamp(1, 5))
}

/// What waits for a turn in one shard, and what is in one. `W` stands for whoever waits for a submission.
pub struct Planner<W, E = Rejection> {
    inbox: Inbox<W, E>,
    due: Due,
    contention: Contention,
    haste: Haste,
    clock: Clock,
    /// Tenants in a turn of this replica, which its other turns need not try to lock.
    busy: HashSet<TenantId>,
    /// The kind and start of each running turn.
    running: Vec<(Kind, Instant)>,
    /// The weight of the lightest work for which the last light turn had no room. A heavy turn may take such work.
    overflow_from: Option<usize>,
    /// When it last found nothing to start beside the running turns.
    looked_at: Option<Instant>,
    /// Set when the replica stops: only submissions get turns.
    draining: bool,
}

/// What to do now.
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
            haste,
            clock,
            busy,
            running,
            overflow_from,
            looked_at,
            draining,
        ) = Default::default();
        Self {
            inbox,
            due,
            contention,
            haste,
            clock,
            busy,
            running,
            overflow_from,
            looked_at,
            draining,
        }
    }
}

impl<W, E: Clone + From<Rejection>> Planner<W, E> {
    /// Fails if a submission has to be refused.
    pub fn check_room(&self, submission: &Submission<W>) -> Result<(), Rejection> {
        self.inbox.check_room(submission)
    }

    /// Takes a submission in, for which there is room.
    pub fn submit(&mut self, submission: Submission<W>) {
        self.inbox.admit(submission);
    }

    /// Takes what a poll found: each due tenant with its schedule, and what it has in flight.
    pub fn poll(&mut self, reading: Reading, due: Vec<(TenantId, Schedule, Amount)>) {
        self.clock.observe(reading);
        self.due.merge(due, reading.by);
        self.contention.forget_old(reading.by);
        self.haste.forget_old(reading.by);
    }

    /// Takes the reading with which a turn begins, and tells the turn of the replica's last outage.
    pub fn observe(&mut self, reading: Reading) -> Option<Recovery> {
        self.clock.observe(reading);
        self.clock.recovery()
    }

    /// Whether the replica has had no use of its database for some seconds.
    pub fn is_cut_off(&self, now: Instant) -> bool {
        self.clock.is_cut_off(now)
    }

    /// Starts no more turns for due work alone.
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

    /// The next turn to start, if any, of a kind that the shard's node `has_room` for.
    pub fn next(
        &mut self,
        now: Instant,
        credit: &Credit,
        has_room: impl Fn(Kind) -> bool,
    ) -> Next<W> {
        // Looking goes through the whole inbox, which is long just when submissions come fastest.
        let pause = planning_pause(self.inbox.waiting().len());
        let look_at = self
            .looked_at
            .filter(|_| !self.running.is_empty())
            .map(|at| at + pause);
        if look_at.is_some_and(|at| now < at) {
            return Next::Wait(look_at);
        }
        self.give_up_on_publishes(now);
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
        (self.looked_at, self.overflow_from) = (Some(now), None);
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
                .find_map(|(_, it)| self.haste.lingers_until(it, now)),
        );
        wake_at.extend(self.contention.next_at(now));
        wake_at.extend(self.due.next_at(&self.clock, credit, now));
        Next::Wait(wake_at.into_iter().min())
    }

    /// Adds to a batch what has come for the tenants that its turn has `locked`, while it was locking them.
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

    /// Those of these tenants that have outcomes on this replica besides any in the batch.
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

    /// Notes how a committed turn, a batch's or an edit's, left its tenants.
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
                self.haste.note(&tenant, now);
            }
            // What is due and yet could not be done needs a dispatcher that this replica lacks at present.
            let not_before = if changed { now } else { now + FRUITLESS_PAUSE };
            let entry = Entry {
                heavy: used_share,
                not_before,
                ..Entry::new(schedule, in_flight, now)
            };
            self.due.note(tenant, entry, &self.clock);
        }
        self.looked_at = None;
    }

    /// Takes the end of a batch's turn. Returns the batch if it has a further part to try.
    pub fn end(
        &mut self,
        mut batch: Batch<W>,
        ending: Ending<E>,
        now: Instant,
    ) -> Option<Batch<W>> {
        batch.is_whole = false;
        // Halving finds what is at fault, so that it fails alone.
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
        self.looked_at = None;
        None
    }

    /// From when another turn of a kind may start; `None` while as many run as may.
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

    fn end_part(
        &mut self,
        Part {
            submissions,
            tenants,
        }: Part<W>,
        ending: Ending<E>,
        now: Instant,
    ) {
        let (pause, error) = match ending {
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
                            submission.has_missed = true;
                            self.inbox.put_back(submission);
                        }
                    }
                }
                skipped
                    .locked
                    .iter()
                    .for_each(|tenant| self.contention.miss(tenant, now));
                skipped
                    .too_large
                    .into_iter()
                    .for_each(|tenant| self.come_back(tenant, now, now));
                return self.note(progress, now);
            }
            Ending::TimedOut => {
                tenants
                    .iter()
                    .for_each(|tenant| self.contention.miss(tenant, now));
                (Duration::ZERO, None)
            }
            Ending::RolledBack => (SETBACK_PAUSE, None),
            Ending::Unavailable(error) => (SETBACK_PAUSE, Some(error)),
            Ending::Faulted(error) => {
                tenants
                    .into_iter()
                    .for_each(|tenant| self.come_back(tenant, now + FAULT_PAUSE, now));
                (FAULT_PAUSE, Some(error))
            }
        };
        for mut submission in submissions {
            // A commit may have gone through, so a publish is never run again. Outcomes are fenced, so they can be, and
            // must be: their dispatcher is told only of what is committed. In the end it reports them anew.
            let gives_up = submission.is_publish() || now > submission.since + OUTCOME_WAIT;
            match error.clone().filter(|_| gives_up) {
                Some(error) => self.inbox.finish(submission, Err(error)),
                None => {
                    submission.not_before = now + pause;
                    self.inbox.put_back(submission);
                }
            }
        }
    }

    /// Has a tenant's due work, whatever it is, wait until an instant and then take a heavy turn, away from light ones.
    fn come_back(&mut self, tenant: TenantId, not_before: Instant, now: Instant) {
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

    fn give_up_on_publishes(&mut self, now: Instant) {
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
