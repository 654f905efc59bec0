//! What a tenant uses, by the day.

use std::fmt;
use std::ops::Add;

use super::{DAY, Time};

/// For how long a day's usage is kept.
pub const USAGE_KEPT_MS: u64 = 400 * DAY;

/// A day in UTC, counted from the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(pub i64);

impl Day {
    /// The day of a moment.
    pub fn of(time: Time) -> Self {
        Self(time.0.div_euclid(DAY as i64))
    }
}

/// Formats the day as `2026-11-30`.
impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = Time(self.0.saturating_mul(DAY as i64)).to_string();
        f.write_str(start.split('T').next().unwrap_or_default())
    }
}

/// Counts of a tenant's traffic, not including tests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// The events that got a delivery when they were published.
    pub events: u64,
    pub deliveries: u64,
    pub attempts: u64,
    /// Deliveries that ended `failed`.
    pub failed: u64,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            events: self.events + other.events,
            deliveries: self.deliveries + other.deliveries,
            attempts: self.attempts + other.attempts,
            failed: self.failed + other.failed,
        }
    }
}

/// One day's usage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DailyUsage {
    pub day: Day,
    pub usage: Usage,
}

impl DailyUsage {
    /// Adds `used` to the current day. If a new day has begun, returns the previous day's usage. A
    /// closed day never reopens, even if the clock steps back.
    pub fn count(&mut self, used: Usage, now: Time) -> Option<Self> {
        if used == Usage::default() {
            return None;
        }
        let day = Day::of(now);
        let closed = (day > self.day).then(|| {
            std::mem::replace(
                self,
                Self {
                    day,
                    usage: Usage::default(),
                },
            )
        });
        self.usage = self.usage + used;
        closed.filter(|closed| closed.usage != Usage::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_closes_once_even_if_the_clock_steps_back_over_midnight() {
        let one = Usage {
            events: 1,
            ..Usage::default()
        };
        let midnight = Time(20_000 * DAY as i64);
        let mut today = DailyUsage::default();
        assert_eq!(today.count(one, midnight.minus(1)), None);
        assert_eq!(today.count(Usage::default(), midnight), None);
        assert_eq!(
            today.count(one, midnight),
            Some(DailyUsage {
                day: Day(19_999),
                usage: one
            })
        );
        assert_eq!(today.count(one, midnight.minus(1)), None);
        assert_eq!(
            (today.day.to_string(), today.usage.events),
            ("2024-10-04".into(), 2)
        );
    }
}
