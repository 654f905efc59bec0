//! The buckets of the histograms, and what a replica's metrics mean. A dispatcher and the outbox
//! describe their own.

use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};

/// The buckets of a histogram that has none of its own.
const SECONDS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0,
];
const UP_TO_MINUTES: &[f64] = &[
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 30.0, 60.0, 300.0, 900.0,
];
const UP_TO_DAYS: &[f64] = &[
    0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 43_200.0, 86_400.0,
    259_200.0, 604_800.0,
];

const HISTOGRAMS: [(&str, &[f64], &str); 3] = [
    (
        "malote_turn_seconds",
        SECONDS,
        "How long the scheduler's transactions took.",
    ),
    (
        "malote_first_attempt_seconds",
        UP_TO_MINUTES,
        "From publishing to the first attempt, where nothing but Malote made it wait.",
    ),
    (
        "malote_delivery_seconds",
        UP_TO_DAYS,
        "From publishing to success, with all waiting and retries.",
    ),
];

const COUNTERS: [(&str, &str); 7] = [
    ("malote_events_total", "Events accepted."),
    (
        "malote_events_unmatched_total",
        "Events that got no delivery, by reason.",
    ),
    (
        "malote_publishes_refused_total",
        "Publishes refused for overload.",
    ),
    (
        "malote_api_errors_total",
        "Calls that were answered with an error, by its code.",
    ),
    (
        "malote_attempts_total",
        "Attempts, by result: success, or the kind of error.",
    ),
    (
        "malote_deliveries_total",
        "Deliveries that finished, by status.",
    ),
    (
        "malote_turn_errors_total",
        "Transactions of the scheduler that failed.",
    ),
];

const GAUGES: [(&str, &str); 11] = [
    ("malote_ready", "1 while this replica's /readyz is 200."),
    (
        "malote_deliveries_pending",
        "Deliveries of the whole fleet that have not finished, whatever they wait for.",
    ),
    (
        "malote_deliveries_due",
        "Deliveries of the whole fleet that lack only a dispatcher.",
    ),
    (
        "malote_oldest_due_seconds",
        "The longest that one of the due deliveries has waited.",
    ),
    (
        "malote_deliveries_in_flight",
        "Deliveries of the whole fleet that are leased.",
    ),
    (
        "malote_dispatchers",
        "Dispatchers connected to any replica.",
    ),
    (
        "malote_suspect_dispatchers",
        "Dispatchers that get only probes.",
    ),
    (
        "malote_desired_dispatchers",
        "The dispatchers that would carry what is in flight and due.",
    ),
    (
        "malote_fleet_held",
        "1 while an operator holds all sending.",
    ),
    (
        "malote_node_up",
        "1 while a Citus worker answers this replica, by node.",
    ),
    (
        "malote_erasure_late_seconds",
        "How long data has outstayed its retention.",
    ),
];

/// Installs the process's recorder.
pub fn install() -> anyhow::Result<PrometheusHandle> {
    let mut builder = PrometheusBuilder::new().set_buckets(SECONDS)?;
    for (name, buckets, _) in HISTOGRAMS {
        builder = builder.set_buckets_for_metric(Matcher::Full(name.into()), buckets)?;
    }
    Ok(builder.install_recorder()?)
}

/// Describes a replica's metrics, and starts some at 0, so that a rate or an alert has something to
/// start from.
pub fn declare_replica() {
    HISTOGRAMS
        .into_iter()
        .for_each(|(name, _, help)| describe_histogram!(name, help));
    COUNTERS
        .into_iter()
        .for_each(|(name, help)| describe_counter!(name, help));
    GAUGES
        .into_iter()
        .for_each(|(name, help)| describe_gauge!(name, help));
    for name in [
        "malote_events_total",
        "malote_publishes_refused_total",
        "malote_turn_errors_total",
    ] {
        counter!(name).increment(0);
    }
    for reason in ["unknown_tenant", "no_webhook", "paused"] {
        counter!("malote_events_unmatched_total", "reason" => reason).increment(0);
    }
    counter!("malote_attempts_total", "result" => "success").increment(0);
    gauge!("malote_ready").set(0);
}
