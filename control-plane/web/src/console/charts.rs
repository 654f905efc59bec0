//! The last hours of all tenants' traffic, as charts of rate, errors and backlog.

use malote_server::service::{Traffic, TrafficCounts};

use super::operator::ENGLISH;
use super::words::counted;
use crate::session::chart::Chart;

/// One chart, with its headline figure.
pub struct Panel {
    pub title: &'static str,
    pub figure: String,
    /// What the figure counts, such as "events published".
    pub unit: String,
    /// What the chart's full height stands for.
    pub scale: String,
    pub chart: Chart,
}

/// The panels for rate, errors and backlog, in that order.
pub fn panels(traffic: &Traffic) -> [Panel; 3] {
    let Traffic { total, peak, .. } = traffic;
    let per_interval = format!(" in {}", ENGLISH.duration(traffic.interval_ms));
    let scale = |peak: u64, per: &str| format!("Peak: {}{per}", ENGLISH.number(peak));
    let panel = |title,
                 figure: String,
                 unit: String,
                 scale: String,
                 bar: fn(&TrafficCounts) -> (u64, u64)| {
        let bars = Vec::from_iter(traffic.intervals.iter().map(bar));
        Panel {
            chart: Chart::new(format!("{title}: {figure} {unit}. {scale}"), &bars),
            title,
            figure,
            unit,
            scale,
        }
    };
    [
        panel(
            "Rate",
            ENGLISH.number(total.events),
            "events published".into(),
            scale(peak.events, &per_interval),
            |it| (it.events, 0),
        ),
        panel(
            "Errors",
            total
                .error_rate()
                .map_or_else(|| "—".into(), |rate| ENGLISH.percent(rate)),
            format!("of {} failed", counted(total.attempts, "attempt")),
            scale(peak.attempts, &per_interval),
            |it| (it.attempts, it.failed_attempts),
        ),
        panel(
            "Backlog",
            ENGLISH.number(traffic.pending_now),
            "pending now".into(),
            scale(peak.pending, ""),
            |it| (it.pending, 0),
        ),
    ]
}
