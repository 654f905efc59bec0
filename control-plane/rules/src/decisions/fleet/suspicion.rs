//! Telling a sick dispatcher from dead receivers.
//!
//! A failure to reach a receiver counts against a dispatcher only once a peer has reached that receiver after it, so
//! dead receivers count against nobody. Flaky ones count against all alike, so a dispatcher is suspect only if it goes
//! on doing far worse than its peers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::{DispatcherTag, Time};

/// The fewest misses that make a dispatcher suspect.
const SUSPECT_MISSES: f64 = 5.0;
/// By how many standard deviations its share of misses has to exceed its peers'.
const SUSPECT_DEVIATIONS: f64 = 4.0;
/// For how long it has to go on doing so. It is more than the time between two roll calls.
const SUSPECT_AFTER_MS: u64 = 1500;
/// The latest attempts that a dispatcher is judged by.
const SUSPECT_MEMORY: f64 = 200.0;
/// The probes in a row that clear a suspect.
const RECOVERY_PROBES: f64 = 3.0;

/// What outcomes show about a dispatcher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub dispatcher: DispatcherTag,
    /// Whether the leases were probes. A suspect is judged by those alone, and nobody else by any.
    pub of_probe: bool,
    /// How often a receiver answered it, in whatever way.
    pub reached: u32,
    /// How often it failed to reach a receiver that its peers reach.
    pub missed: u32,
}

/// The recent evidence on each connected dispatcher. All replicas share it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records(BTreeMap<DispatcherTag, Record>);

/// The counts fade as new evidence comes, and start anew with each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    suspect: bool,
    reached: f64,
    missed: f64,
    /// Since when it has done far worse than its peers.
    worse_since: Option<Time>,
}

impl Records {
    /// The records of the connected dispatchers after this evidence, with the verdicts that it calls for.
    pub fn after(&self, evidence: &[Evidence], connected: &[DispatcherTag], now: Time) -> Self {
        let record = |tag: &DispatcherTag| (*tag, self.0.get(tag).copied().unwrap_or_default());
        let mut records: BTreeMap<_, _> = connected.iter().map(record).collect();
        // A lone dispatcher has nobody to be compared with, so nothing is kept, and nothing written.
        for evidence in evidence.iter().filter(|_| connected.len() > 1) {
            if let Some(record) = records
                .get_mut(&evidence.dispatcher)
                .filter(|it| it.suspect == evidence.of_probe)
            {
                record.reached += f64::from(evidence.reached);
                record.missed += f64::from(evidence.missed);
            }
        }
        records.values_mut().for_each(Record::fade);
        let trusted: Vec<_> = records
            .values()
            .filter(|record| !record.suspect)
            .copied()
            .collect();
        for (dispatcher, record) in &mut records {
            let has_missed_again = evidence
                .iter()
                .any(|it| it.dispatcher == *dispatcher && it.missed > 0);
            *record = record.judged(&trusted, has_missed_again, now);
        }
        Self(records)
    }

    /// Whether a dispatcher gets only probes.
    pub fn is_suspect(&self, dispatcher: DispatcherTag) -> bool {
        self.0.get(&dispatcher).is_some_and(|record| record.suspect)
    }

    /// Who is connected, and who of them is suspect.
    pub fn roster(&self) -> Roster {
        self.0
            .iter()
            .map(|(dispatcher, record)| (*dispatcher, record.suspect))
            .collect()
    }
}

impl Record {
    const NEW_SUSPECT: Self = Self {
        suspect: true,
        reached: 0.0,
        missed: 0.0,
        worse_since: None,
    };

    fn all(&self) -> f64 {
        self.reached + self.missed
    }

    fn fade(&mut self) {
        if self.all().round() > SUSPECT_MEMORY {
            let kept = SUSPECT_MEMORY / self.all();
            (self.reached, self.missed) = (self.reached * kept, self.missed * kept);
        }
    }

    /// The record from now on, beside those of all trusted dispatchers. Somebody is always trusted.
    fn judged(self, trusted: &[Self], has_missed_again: bool, now: Time) -> Self {
        match self.suspect {
            true if trusted.is_empty() => Self::default(),
            // A probe failed, so the run of good ones starts again.
            true if self.missed > 0.0 => Self::NEW_SUSPECT,
            true if self.reached >= RECOVERY_PROBES => Self::default(),
            true => self,
            false if !self.is_far_worse(trusted) => Self {
                worse_since: None,
                ..self
            },
            // By then every replica has handed in its evidence on the peers, and a short outage is over.
            false => match self.worse_since {
                Some(since) if has_missed_again && now.since(since) >= SUSPECT_AFTER_MS => {
                    Self::NEW_SUSPECT
                }
                since => Self {
                    worse_since: since.or(Some(now)),
                    ..self
                },
            },
        }
    }

    /// Whether it misses so much more than the others of the trusted that chance cannot explain it.
    fn is_far_worse(&self, trusted: &[Self]) -> bool {
        let (all, missed) = trusted
            .iter()
            .fold((0.0, 0.0), |sum, it| (sum.0 + it.all(), sum.1 + it.missed));
        let (peers_all, peers_missed) = (all - self.all(), missed - self.missed);
        if self.missed < SUSPECT_MISSES || peers_all < 1.0 {
            return false;
        }
        // The two-proportion z-test.
        let pooled = missed / all;
        let deviation = (pooled * (1.0 - pooled) * (1.0 / self.all() + 1.0 / peers_all)).sqrt();
        self.missed / self.all() - peers_missed / peers_all > SUSPECT_DEVIATIONS * deviation
    }
}

/// The dispatchers of all replicas, each with whether it is suspect.
#[derive(Clone, Debug, Default)]
pub struct Roster(Arc<[(DispatcherTag, bool)]>);

impl FromIterator<(DispatcherTag, bool)> for Roster {
    fn from_iter<I: IntoIterator<Item = (DispatcherTag, bool)>>(dispatchers: I) -> Self {
        Self(dispatchers.into_iter().collect())
    }
}

impl Roster {
    /// The same with these dispatchers too, which may have connected since the roll call.
    pub fn with(&self, dispatchers: impl Iterator<Item = DispatcherTag>) -> Self {
        let new = dispatchers.filter(|new| self.0.iter().all(|(known, _)| known != new));
        self.0
            .iter()
            .copied()
            .chain(new.map(|new| (new, false)))
            .collect()
    }

    /// Whether a dispatcher gets only probes.
    pub fn is_suspect(&self, dispatcher: DispatcherTag) -> bool {
        self.0.contains(&(dispatcher, true))
    }

    /// Whether there is a trusted dispatcher besides these.
    pub fn has_other_than(&self, dispatchers: &[Option<DispatcherTag>]) -> bool {
        self.0
            .iter()
            .any(|(dispatcher, suspect)| !suspect && !dispatchers.contains(&Some(*dispatcher)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Who is suspect after this evidence on each: whether it was before, its answers and its misses.
    fn suspects(dispatchers: &[(bool, u32, u32)]) -> Vec<bool> {
        let (mut before, mut evidence) = (Records::default(), vec![]);
        for (dispatcher, &(suspect, reached, missed)) in (0..).map(DispatcherTag).zip(dispatchers) {
            before.0.insert(
                dispatcher,
                Record {
                    suspect,
                    worse_since: Some(Time(0)),
                    ..Record::default()
                },
            );
            evidence.push(Evidence {
                dispatcher,
                of_probe: suspect,
                reached,
                missed,
            });
        }
        let connected: Vec<_> = before.0.keys().copied().collect();
        before
            .after(&evidence, &connected, Time(9999))
            .0
            .values()
            .map(|record| record.suspect)
            .collect()
    }

    #[test]
    fn a_dispatcher_that_misses_what_its_peers_reach_is_suspect() {
        assert_eq!(
            suspects(&[(false, 0, 5), (false, 8, 0), (false, 7, 0)]),
            [true, false, false]
        );
        assert_eq!(
            suspects(&[(false, 180, 20), (false, 200, 0)]),
            [true, false],
            "a stale trust store"
        );
        assert_eq!(
            suspects(&[(false, 0, 20), (false, 0, 20), (false, 99, 0)]),
            [true, true, false]
        );
    }

    #[test]
    fn flaky_receivers_and_a_few_misses_make_nobody_suspect() {
        assert_eq!(suspects(&[(false, 0, 4), (false, 200, 0)]), [false, false]);
        assert_eq!(
            suspects(&[(false, 100_000, 500), (false, 100_000, 0)]),
            [false, false]
        );
        let mut random = fastrand::Rng::with_seed(1);
        for (attempts, share) in [(20, 0.5), (50, 0.2), (200, 0.05), (200, 0.5)].repeat(250) {
            let misses =
                [(); 3].map(|()| (0..attempts).filter(|_| random.f64() < share).count() as u32);
            assert_eq!(
                suspects(&misses.map(|missed| (false, attempts - missed, missed))),
                [false; 3],
                "{misses:?}"
            );
        }
    }

    #[test]
    fn doing_worse_once_is_not_enough() {
        let tags = [0, 1].map(DispatcherTag);
        let evidence = |dispatcher, reached, missed| Evidence {
            dispatcher,
            of_probe: false,
            reached,
            missed,
        };
        let once = Records::default().after(
            &[evidence(tags[0], 0, 9), evidence(tags[1], 99, 0)],
            &tags,
            Time(0),
        );
        let later =
            [0, 1].map(|missed| once.after(&[evidence(tags[0], 0, missed)], &tags, Time(9999)));
        assert_eq!(
            [&once, &later[0], &later[1]].map(|records| records.is_suspect(tags[0])),
            [false, false, true]
        );
    }

    #[test]
    fn a_suspect_recovers_by_probes_that_all_succeed() {
        assert_eq!(
            suspects(&[(true, 2, 0), (true, 3, 0), (true, 9, 1), (false, 0, 0)]),
            [true, false, true, false]
        );
    }

    #[test]
    fn the_last_dispatchers_are_never_shut_out() {
        assert_eq!(suspects(&[(false, 0, 200)]), [false]);
        assert_eq!(suspects(&[(true, 0, 1), (true, 0, 1)]), [false, false]);
    }
}
