//! What the scheduler's driver does around a replica's planner: it submits, polls, and runs turns
//! that wait for locks, take time and fail.

use malote_rules::decisions::fleet::Credit;
use malote_rules::decisions::weight::{ROW_BYTES, WINDOW_ROWS, weight};
use malote_rules::decisions::{Changes, Fate, Input, Moment, Outcome, Settings};
use malote_rules::domain::*;
use malote_rules::planner::{
    Batch, Ending, Next, Progress, Reading, Rejection, Skipped, Submission,
};
use malote_rules::simulation::play;

use super::replica::{Done, Turn, Waiter};
use super::world::{Happening, World};
use crate::invariants::summary;

const SETTINGS: Settings = Settings {
    retention_ms: DAY,
    lease_margin_ms: 10 * SECOND,
    window: WINDOW_ROWS,
    share: WINDOW_ROWS,
};

/// A turn takes a millisecond, and another for every so many rows.
const ROWS_PER_MS: usize = 20;

impl World {
    pub fn submit(&mut self, replica: usize, input: Input, waiter: Waiter) {
        let submission = Submission::new(input, waiter, self.instant());
        let tenants: Vec<_> = submission.tenants().cloned().collect();
        let planner = &mut self.replicas[replica].planner;
        match planner.check_room(&submission) {
            Ok(()) => planner.submit(submission),
            Err(_) => self.record.refused.extend(tenants),
        }
        self.plan(replica);
    }

    pub fn poll(&mut self, replica: usize) {
        let until = Some(self.time().plus(50));
        let can_send = !self.replicas[replica].offers.is_empty();
        let is_due = |at: Option<Time>| at.is_some() && at <= until;
        let states = self
            .tenants
            .iter()
            .map(|tenant| (&tenant.id, &tenant.state));
        let due = states.filter(|(_, it)| {
            is_due(it.schedule.chore_at) || (can_send && is_due(it.schedule.send_at))
        });
        let due: Vec<_> = due
            .map(|(id, state)| (id.clone(), state.schedule, state.totals.in_flight))
            .collect();
        let found = !due.is_empty();
        let reading = self.reading();
        self.replicas[replica].planner.poll(reading, due);
        if found {
            self.plan(replica);
        }
        self.after(50, Happening::Poll(replica));
    }

    pub fn heartbeat(&mut self, at: usize) {
        let connected: Vec<_> = self
            .dispatchers
            .iter()
            .map(|dispatcher| dispatcher.tag)
            .collect();
        let now = self.time();
        let replica = &mut self.replicas[at];
        self.records = self
            .records
            .after(&std::mem::take(&mut replica.evidence), &connected, now);
        replica.roster = self.records.roster();
        replica
            .offers
            .iter()
            .for_each(|offer| offer.set_suspect(self.records.is_suspect(offer.dispatcher)));
        self.record.suspects.extend(
            connected
                .into_iter()
                .filter(|tag| self.records.is_suspect(*tag)),
        );
        assert!(
            std::mem::take(&mut replica.idle_turns) <= 40 * self.tenants.len() + 200,
            "turns spin"
        );
        self.after(SECOND, Happening::Heartbeat(at));
    }

    pub fn plan_if_asked(&mut self, replica: usize) {
        if self.replicas[replica]
            .plan_at
            .take_if(|at| *at <= self.now)
            .is_some()
        {
            self.plan(replica);
        }
    }

    /// Starts the turns that the planner asks for.
    pub fn plan(&mut self, at: usize) {
        let now = self.instant();
        loop {
            let replica = &mut self.replicas[at];
            match replica
                .planner
                .next(now, &Credit::new(replica.offers.clone()), |_| true)
            {
                Next::Start(batch) => self.begin_turn(at, batch),
                Next::Wait(None) => break,
                Next::Wait(Some(until)) => {
                    let delay = (until - now).as_micros().div_ceil(1000) as u64;
                    if replica
                        .plan_at
                        .is_none_or(|planned| self.now + delay < planned)
                    {
                        replica.plan_at = Some(self.now + delay);
                        self.after(delay, Happening::Plan(at));
                    }
                    break;
                }
            }
        }
        self.answer_waiters(at);
    }

    pub fn end_turn(&mut self, number: u64) {
        let Some(Turn {
            replica: at,
            batch,
            done,
        }) = self.turns.remove(&number)
        else {
            return;
        };
        self.unlock(number);
        let ending = match done {
            None => Ending::TimedOut,
            Some(Done {
                ending: ending @ Ending::Committed { .. },
                changes,
                credit,
            }) => {
                credit.keep();
                self.replicas[at]
                    .evidence
                    .extend(changes.iter().flat_map(|tenant| &tenant.evidence));
                self.replicas[at].idle_turns += usize::from(changes.iter().all(Changes::is_empty));
                changes.iter().for_each(|it| {
                    it.grants
                        .iter()
                        .for_each(|grant| self.send(at, it.no, grant))
                });
                ending
            }
            Some(Done {
                ending, changes, ..
            }) => {
                for tenant in changes.iter().filter(|tenant| !tenant.grants.is_empty()) {
                    let outcomes = tenant
                        .grants
                        .iter()
                        .map(|grant| Outcome::of(grant, Fate::Withdrawn))
                        .collect();
                    self.after(
                        0,
                        Happening::Submit(
                            at,
                            Input::Outcomes(tenant.id.clone(), outcomes),
                            Waiter::Nobody,
                        ),
                    );
                }
                ending
            }
        };
        let now = self.instant();
        if let Some(batch) = self.replicas[at].planner.end(batch, ending, now) {
            self.begin_turn(at, batch);
        }
        self.plan(at);
    }

    pub fn abandon_turns(&mut self, replica: usize) {
        if self.replicas[replica].frozen_until > self.now {
            let own = self
                .turns
                .iter()
                .filter(|(_, turn)| turn.replica == replica)
                .map(|(number, _)| *number);
            Vec::from_iter(own)
                .into_iter()
                .for_each(|turn| self.unlock(turn));
        }
    }

    fn begin_turn(&mut self, replica: usize, batch: Batch<Waiter>) {
        let number = self.next_number();
        let patience = batch.kind.patience();
        self.turns.insert(
            number,
            Turn {
                replica,
                batch,
                done: None,
            },
        );
        match patience {
            Some(patience) if !self.lock_in_order(number) => {
                self.after(
                    patience.as_millis() as u64,
                    Happening::EndTurn(replica, number),
                );
            }
            _ => self.work(number),
        }
    }

    /// Takes a waiting turn's locks as far as they are free, and gets in line for the next. Returns
    /// whether the turn has them all.
    fn lock_in_order(&mut self, number: u64) -> bool {
        self.turns[&number].batch.tenants().iter().all(|tenant| {
            let line = self.locks.entry(tenant.clone()).or_default();
            if !line.contains(&number) {
                line.push(number);
            }
            line[0] == number
        })
    }

    pub fn unlock(&mut self, number: u64) {
        let mut next_in_line = vec![];
        for line in self.locks.values_mut() {
            next_in_line.extend(line.get(1).filter(|_| line[0] == number).copied());
            line.retain(|turn| *turn != number);
        }
        for next in next_in_line {
            let is_awake = self
                .turns
                .get(&next)
                .is_some_and(|it| self.replicas[it.replica].frozen_until <= self.now);
            if is_awake && self.turns[&next].done.is_none() && self.lock_in_order(next) {
                // The turn gets a new number, so that its timeout finds nothing.
                let turn = self.turns.remove(&next).unwrap();
                let renumbered = self.next_number();
                self.locks
                    .values_mut()
                    .flatten()
                    .filter(|it| **it == next)
                    .for_each(|it| *it = renumbered);
                self.turns.insert(renumbered, turn);
                self.work(renumbered);
            }
        }
    }

    fn try_lock(&mut self, number: u64, tenant: &TenantId) -> bool {
        let line = self.locks.entry(tenant.clone()).or_default();
        if line.is_empty() {
            line.push(number);
        }
        line[0] == number
    }

    /// Does all of a turn's work at once. The turn then holds its locks, and keeps its results to
    /// itself, for as long as that work would take.
    fn work(&mut self, number: u64) {
        let Turn {
            replica: at,
            mut batch,
            ..
        } = self.turns.remove(&number).unwrap();
        let reading = self.reading();
        let locked: Vec<_> = batch
            .tenants()
            .iter()
            .filter(|tenant| self.try_lock(number, tenant))
            .cloned()
            .collect();
        self.replicas[at]
            .planner
            .top_up(&mut batch, locked.iter(), reading.by);
        let missed = batch
            .tenants()
            .iter()
            .filter(|tenant| !locked.contains(tenant))
            .cloned()
            .collect();
        let skipped = Skipped {
            locked: missed,
            ..Skipped::default()
        };

        let replica = &mut self.replicas[at];
        let moment = Moment {
            now: reading.now,
            held: false,
            seed: self.random.u64(..),
            roster: replica.roster.clone(),
            recovery: replica.planner.observe(reading),
            outcomes_waiting: replica
                .planner
                .outcomes_waiting(batch.tenants(), Some(&batch)),
        };
        let mut credit = Credit::new(replica.offers.clone());
        let (ending, changes) = self.play_or_fail(&batch, skipped, &moment, &mut credit);
        for tenant in &changes {
            self.record.follow(tenant);
            if self.random.u8(..16) == 0 {
                summary::check(&self.tenants[tenant.no.0 as usize]);
            }
        }
        self.after(
            1 + (changes.iter().map(rows).sum::<usize>() / ROWS_PER_MS) as u64,
            Happening::EndTurn(at, number),
        );
        self.turns.insert(
            number,
            Turn {
                replica: at,
                batch,
                done: Some(Done {
                    ending,
                    changes,
                    credit,
                }),
            },
        );
    }

    /// Plays a turn, unless it fails. Returns what its replica learns, and what was committed.
    fn play_or_fail(
        &mut self,
        batch: &Batch<Waiter>,
        skipped: Skipped,
        moment: &Moment,
        credit: &mut Credit,
    ) -> (Ending<Rejection>, Vec<Changes>) {
        let fails = self.random.f64() < self.failing_turns;
        match fails.then(|| self.random.u8(..4)) {
            Some(0) => return (Ending::RolledBack, vec![]),
            Some(1) => return (Ending::Faulted(Rejection::Busy), vec![]),
            Some(2) => return (Ending::Unavailable(Rejection::Busy), vec![]),
            _ => {}
        }
        let is_locked =
            |id: &TenantId| batch.tenants().contains(id) && !skipped.locked.contains(id);
        let tenants = self.tenants.iter_mut();
        let mut tenants = Vec::from_iter(tenants.filter(|tenant| is_locked(&tenant.id)));
        let settings = batch.kind.settings(SETTINGS);
        let inputs = batch.inputs(&skipped);
        let (answers, changes) = play(&mut tenants, &inputs, settings, moment, credit);
        if fails {
            // The commit went through, but its answer was lost.
            return (Ending::Unavailable(Rejection::Busy), changes);
        }
        let progress = changes.iter().map(Progress::from).collect();
        (
            Ending::Committed {
                answers,
                skipped,
                progress,
            },
            changes,
        )
    }

    fn answer_waiters(&mut self, replica: usize) {
        for (Submission { input, waiter, .. }, result) in
            self.replicas[replica].planner.take_finished()
        {
            match waiter {
                Waiter::Publisher { since } => self.record.answer(&input, result, since, self.now),
                Waiter::Reporter(dispatcher, request) if result.is_ok() => {
                    self.acknowledge(dispatcher, request)
                }
                Waiter::Reporter(..) | Waiter::Nobody => {}
            }
        }
    }

    fn reading(&self) -> Reading {
        Reading {
            now: self.time(),
            by: self.instant(),
            held: false,
        }
    }
}

/// The rows that a turn has written or sent for a tenant, by their weight.
fn rows(changes: &Changes) -> usize {
    let events = changes
        .events
        .iter()
        .map(|event| weight(event.data.as_ref().map_or(0, |data| data.len())));
    let leases = changes
        .grants
        .iter()
        .map(|grant| grant.bytes as usize / ROW_BYTES);
    events.chain(leases).sum::<usize>() + changes.queued.len() + changes.finished.len()
}
