//! The last hours of all tenants' traffic, as charts of rate, errors and backlog.

use malote_proto::v1::Minute;
use malote_rules::domain::{HOUR, MINUTE, Time};

use super::operator::{ENGLISH, time};
use super::words::counted;
use crate::session::chart::Chart;

/// The bars of a chart.
const CONSOLE_BARS: u64 = 60;

/// One chart, under its figure.
pub struct Panel {
    pub title: &'static str,
    pub figure: String,
    /// What the figure is of.
    pub unit: String,
    /// What the chart's full height stands for.
    pub scale: String,
    pub chart: Chart,
}

/// The three charts of the hours up to now.
pub fn panels(minutes: &[Minute], hours: u64, now: Time) -> [Panel; 3] {
    let bars = bars(minutes, hours, now);
    let total = |count: fn(&Minute) -> u64| bars.iter().map(count).sum::<u64>();
    let (attempts, failed) = (total(|bar| bar.attempts), total(|bar| bar.failed_attempts));
    let each_bar = format!(" in {}", ENGLISH.duration(hours * HOUR / CONSOLE_BARS));
    let panel =
        |title, figure: String, unit: String, per: &str, count: fn(&Minute) -> (u64, u64)| {
            let counts = Vec::from_iter(bars.iter().map(count));
            let scale = format!(
                "Peak: {}{per}",
                ENGLISH.number(counts.iter().map(|bar| bar.0).max().unwrap_or(0))
            );
            Panel {
                chart: Chart::of(format!("{title}: {figure} {unit}. {scale}"), &counts),
                title,
                figure,
                unit,
                scale,
            }
        };
    let share = if attempts == 0 {
        "—".into()
    } else {
        ENGLISH.percent(failed as f64 / attempts as f64)
    };
    let pending = minutes.last().map_or(0, |minute| minute.pending);
    [
        panel(
            "Rate",
            ENGLISH.number(total(|bar| bar.events)),
            "events published".into(),
            &each_bar,
            |bar| (bar.events, 0),
        ),
        panel(
            "Errors",
            share,
            format!("of {} failed", counted(attempts, "attempt")),
            &each_bar,
            |bar| (bar.attempts, bar.failed_attempts),
        ),
        panel(
            "Backlog",
            ENGLISH.number(pending),
            "pending now".into(),
            "",
            |bar| (bar.pending, 0),
        ),
    ]
}

/// Adds the minutes up into bars, oldest first. A bar's backlog is its highest.
fn bars(minutes: &[Minute], hours: u64, now: Time) -> Vec<Minute> {
    let mut bars = vec![Minute::default(); CONSOLE_BARS as usize];
    let minutes_each = hours * HOUR / CONSOLE_BARS / MINUTE;
    for minute in minutes {
        let age = now.since(time(minute.start)) / MINUTE / minutes_each;
        let Some(bar) = bars.iter_mut().nth_back(age as usize) else {
            continue;
        };
        bar.events += minute.events;
        bar.attempts += minute.attempts;
        bar.failed_attempts += minute.failed_attempts;
        bar.pending = bar.pending.max(minute.pending);
    }
    bars
}

#[cfg(test)]
mod tests {
    use super::*;
    use malote_server::service::timestamp;

    #[test]
    fn a_minute_counts_in_the_bar_of_its_time_or_not_at_all() {
        let now = Time(1_800_000_030_000);
        let minute = |age: u64| {
            let start = Some(timestamp(now.minus(age * MINUTE + 30_000)));
            Minute {
                start,
                events: 1,
                pending: age,
                ..Default::default()
            }
        };
        let bars = bars(&[360, 359, 6, 5, 0].map(minute), 6, now);
        let filled = bars.iter().enumerate().filter(|(_, bar)| bar.events > 0);
        let filled = Vec::from_iter(filled.map(|(place, bar)| (place, bar.events, bar.pending)));
        assert_eq!(filled, [(0, 1, 359), (58, 1, 6), (59, 2, 5)]);
    }
}
