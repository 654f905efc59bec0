//! Estimates the database's clock between two readings, and detects outages from the gaps between
//! readings.

use std::time::{Duration, Instant};

use super::timing::STREAM_SILENCE;
use crate::decisions::Recovery;
use crate::domain::{SECOND, Time};

/// A gap between two readings that is longer than this counts as an outage. So does the start of
/// the replica.
const OUTAGE: Duration = Duration::from_secs(2);
/// After an outage, leases that were granted earlier do not expire for this long. That gives
/// dispatchers time to find a replica and report their outcomes.
const RECOVERY_MS: u64 = 5 * SECOND;

/// The database's time and the state of the hold, as one statement read them.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub now: Time,
    /// The replica's own clock at or after the moment of the reading.
    pub by: Instant,
    /// Whether operators hold the fleet.
    pub held: bool,
}

/// The database's clock, extrapolated from the latest reading.
#[derive(Default)]
pub struct Clock {
    latest: Option<Reading>,
    recovery: Option<Recovery>,
}

impl Clock {
    /// Records a reading. The first reading, and the first after an outage, start a recovery
    /// period.
    pub fn observe(&mut self, reading: Reading) {
        // If the replica froze while a reading was on its way, that reading is older than it seems.
        // The database's time in the next reading then reveals the gap.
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

    /// Whether the database has not been read for so long that dispatchers should look for another
    /// replica.
    pub fn is_cut_off(&self, now: Instant) -> bool {
        self.latest
            .is_some_and(|latest| now > latest.by + STREAM_SILENCE)
    }

    /// Whether operators hold the fleet.
    pub fn is_held(&self) -> bool {
        self.latest.is_some_and(|latest| latest.held)
    }

    /// The database's time at an instant. The estimate errs early, so work that seems due really is
    /// due.
    pub fn time(&self, at: Instant) -> Time {
        self.latest.map_or(Time(0), |latest| {
            latest.now.plus((at - latest.by).as_millis() as u64)
        })
    }

    /// The instant at which the database's clock will show `time`, or `now` if it already has.
    pub fn instant(&self, time: Time, now: Instant) -> Instant {
        now + Duration::from_millis(time.since(self.time(now)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_that_was_frozen_on_its_way_does_not_use_up_the_recovery() {
        let mut clock = Clock::default();
        let start = Instant::now();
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
