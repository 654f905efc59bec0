//! Telling a sick dispatcher from dead receivers.
//!
//! A miss counts against a dispatcher only once a peer has reached the same receiver afterwards, so
//! dead receivers count against nobody. Flaky receivers count against all dispatchers alike, so a
//! dispatcher becomes suspect only if it keeps doing far worse than its peers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::{DispatcherTag, Time};

/// The fewest misses that make a dispatcher suspect.
const SUSPECT_MISSES: f64 = 5.0;
/// By how many standard deviations a dispatcher's miss rate must exceed its peers' for it to become
/// suspect.
const SUSPECT_DEVIATIONS: f64 = 4.0;
/// How long a dispatcher must keep doing far worse than its peers before it becomes suspect. This
/// is longer than the time between two heartbeats.
const SUSPECT_AFTER_MS: u64 = 1500;
/// About how many of its latest attempts a dispatcher is judged by.
const SUSPECT_MEMORY: f64 = 200.0;
/// How many successful probes in a row clear a suspect dispatcher.
const RECOVERY_PROBES: f64 = 3.0;

/// What outcomes show about a dispatcher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub dispatcher: DispatcherTag,
    /// Whether the leases were probes. Only probes count for a suspect dispatcher, and they never
    /// count for a trusted one.
    pub of_probe: bool,
    /// How often the dispatcher got an answer, with any status.
    pub reached: u32,
    /// How often the dispatcher failed to reach a receiver that its peers reach.
    pub missed: u32,
}

/// The recent evidence on each connected dispatcher. All replicas share it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records(BTreeMap<DispatcherTag, Record>);

/// The evidence on one dispatcher. The counts decay as new evidence arrives, and are reset when the
/// dispatcher becomes suspect or is cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    suspect: bool,
    reached: f64,
    missed: f64,
    /// Since when the dispatcher has done far worse than its peers.
    worse_since: Option<Time>,
}

impl Records {
    /// Returns new records for the `connected` dispatchers, with `evidence` added and each
    /// dispatcher judged again.
    pub fn after(&self, evidence: &[Evidence], connected: &[DispatcherTag], now: Time) -> Self {
        let record = |tag: &DispatcherTag| (*tag, self.0.get(tag).copied().unwrap_or_default());
        let mut records: BTreeMap<_, _> = connected.iter().map(record).collect();
        // A lone dispatcher has no peer to be compared with. Its evidence is ignored, so its record
        // never changes and need not be written.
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

    /// The connected dispatchers, each with whether it is suspect.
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
            self.reached *= kept;
            self.missed *= kept;
        }
    }

    /// Judges this dispatcher against the records of all `trusted` dispatchers, and returns its new
    /// record. If no dispatcher is trusted, the suspects are cleared.
    fn judged(self, trusted: &[Self], has_missed_again: bool, now: Time) -> Self {
        match self.suspect {
            true if trusted.is_empty() => Self::default(),
            // A probe failed, so the count of successful probes starts again.
            true if self.missed > 0.0 => Self::NEW_SUSPECT,
            true if self.reached >= RECOVERY_PROBES => Self::default(),
            true => self,
            false if !self.is_far_worse(trusted) => Self {
                worse_since: None,
                ..self
            },
            // The verdict is delayed until every replica has reported its evidence on the peers,
            // and a short outage would be over.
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

    /// Whether this dispatcher misses so much more often than the other trusted dispatchers that
    /// chance cannot explain it.
    fn is_far_worse(&self, trusted: &[Self]) -> bool {
        let (all, missed) = trusted
            .iter()
            .fold((0.0, 0.0), |sum, it| (sum.0 + it.all(), sum.1 + it.missed));
        let peers_all = all - self.all();
        let peers_missed = missed - self.missed;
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
    /// This roster plus `dispatchers`, which may have connected since the last heartbeat.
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

    /// Which dispatchers are suspect after one round of evidence. Each tuple has whether the
    /// dispatcher was suspect before, its answers, and its misses.
    fn suspects(dispatchers: &[(bool, u32, u32)]) -> Vec<bool> {
        let mut before = Records::default();
        let mut evidence = vec![];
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
