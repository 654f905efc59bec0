//! The database's clock as a replica knows it between two readings, and whether the replica was lately away.

use std::time::{Duration, Instant};

use crate::decisions::Recovery;
use crate::domain::{SECOND, Time};
use crate::planner::timing::STREAM_SILENCE;

/// A replica that has not heard from its database for this long, or has just started, was away.
const OUTAGE: Duration = Duration::from_secs(2);
/// For how long after that no older lease runs out. Within it a dispatcher has found a replica and reported.
const RECOVERY_MS: u64 = 5 * SECOND;

/// What the database said at some moment.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub now: Time,
    /// An instant that was no earlier.
    pub by: Instant,
    /// Whether operators hold the fleet.
    pub held: bool,
}

/// The latest reading.
#[derive(Default)]
pub struct Clock {
    latest: Option<Reading>,
    recovery: Option<Recovery>,
}

impl Clock {
    /// Takes a reading. The first, and the first after a gap, begin a recovery.
    pub fn observe(&mut self, reading: Reading) {
        // A reading that was on its way when the replica froze is older than it seems. The next one shows the gap.
        let gap = |latest: Reading| {
            (reading.by - latest.by).max(Duration::from_millis(reading.now.since(latest.now)))
        };
        if self.latest.is_none_or(|latest| gap(latest) > OUTAGE) {
            self.recovery = Some(Recovery {
                from: reading.now,
                until: reading.now.plus(RECOVERY_MS),
            });
        }
        if self.latest.is_none_or(|latest| reading.by >= latest.by) {
            self.latest = Some(reading);
        }
    }

    /// The time that dispatchers have, or had, to report after the last outage.
    pub fn recovery(&self) -> Option<Recovery> {
        self.recovery
    }

    /// Whether the database has not been read for so long that dispatchers should look for another replica.
    pub fn is_cut_off(&self, now: Instant) -> bool {
        self.latest
            .is_some_and(|latest| now > latest.by + STREAM_SILENCE)
    }

    /// Whether operators hold the fleet.
    pub fn is_held(&self) -> bool {
        self.latest.is_some_and(|latest| latest.held)
    }

    /// The database's time at an instant. It errs early, so that what seems due is.
    pub fn time(&self, at: Instant) -> Time {
        self.latest.map_or(Time(0), |latest| {
            latest.now.plus((at - latest.by).as_millis() as u64)
        })
    }

    /// The instant, from `now` on, at which it is this time.
    pub fn instant(&self, time: Time, now: Instant) -> Instant {
        now + Duration::from_millis(time.since(self.time(now)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_that_was_frozen_on_its_way_does_not_use_up_the_recovery() {
        let (mut clock, start) = (Clock::default(), Instant::now());
        for (now, by_ms) in [(0, 0), (50, 10_000), (10_050, 10_050), (10_100, 10_100)] {
            clock.observe(Reading {
                now: Time(now),
                by: start + Duration::from_millis(by_ms),
                held: false,
            });
        }
        assert_eq!(clock.recovery().unwrap().from, Time(10_050));
    }
}
