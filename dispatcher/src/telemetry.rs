//! A dispatcher's metrics, and the span of an attempt.

use std::collections::HashMap;
use std::time::Duration;

use malote_proto::lease::{Outcome, OutcomeKind};
use metrics::{
    Counter, Gauge, Histogram, counter, describe_counter, describe_gauge, describe_histogram,
    gauge, histogram,
};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::{Span, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::answer::is_success;

const REQUESTS: &str = "malote_dispatcher_requests_total";
const REQUEST_SECONDS: &str = "malote_dispatcher_request_seconds";
const IN_FLIGHT: &str = "malote_dispatcher_in_flight";
const SLOTS: &str = "malote_dispatcher_slots";
const UNACKNOWLEDGED: &str = "malote_dispatcher_unacknowledged_outcomes";
const CONNECTED: &str = "malote_dispatcher_connected";
const SUSPECT: &str = "malote_dispatcher_suspect";
const CONNECTIONS: &str = "malote_dispatcher_connections_total";

/// The values of the label `outcome`: a success, and then each [`OutcomeKind`] at its number.
const OUTCOMES: [&str; 10] = [
    "success",
    "http_status",
    "handed_back",
    "timeout",
    "dns",
    "connect",
    "tls",
    "protocol",
    "blocked_address",
    "auth",
];

/// The metrics, looked up once.
pub struct Metrics {
    requests: [Counter; OUTCOMES.len()],
    request_seconds: Histogram,
    pub in_flight: Gauge,
    pub unacknowledged: Gauge,
    pub connected: Gauge,
    pub suspect: Gauge,
}

impl Metrics {
    /// Registers the metrics of a dispatcher with this many slots.
    pub fn new(slots: u32) -> Self {
        describe_counter!(REQUESTS, "Leases that have ended, by outcome.");
        describe_histogram!(
            REQUEST_SECONDS,
            "How long attempts took, from name lookup to answer."
        );
        describe_gauge!(IN_FLIGHT, "Requests under way.");
        describe_gauge!(SLOTS, "The most requests that run at once.");
        describe_gauge!(
            UNACKNOWLEDGED,
            "Outcomes that no control plane has committed yet."
        );
        describe_gauge!(CONNECTED, "1 while the dispatcher holds a lease stream.");
        describe_gauge!(
            SUSPECT,
            "1 while the control plane gives the dispatcher only probes."
        );
        describe_counter!(CONNECTIONS, "Connections opened to receivers.");
        gauge!(SLOTS).set(slots);
        Self {
            requests: OUTCOMES.map(|outcome| counter!(REQUESTS, "outcome" => outcome)),
            request_seconds: histogram!(REQUEST_SECONDS),
            in_flight: gauge!(IN_FLIGHT),
            unacknowledged: gauge!(UNACKNOWLEDGED),
            connected: gauge!(CONNECTED),
            suspect: gauge!(SUSPECT),
        }
    }

    /// Counts a lease that has ended.
    pub fn count(&self, outcome: &Outcome) {
        self.requests[outcome_index(outcome)].increment(1);
        if outcome.kind() != OutcomeKind::HandedBack {
            self.request_seconds
                .record(Duration::from_millis(outcome.duration_ms.into()));
        }
    }
}

/// Counts a new connection to a receiver.
pub fn count_connection() {
    counter!(CONNECTIONS).increment(1);
}

fn outcome_index(outcome: &Outcome) -> usize {
    if is_success(outcome.status_code as u16) {
        0
    } else {
        outcome.kind() as usize
    }
}

/// A span in the trace of the event's publishing. Without such a trace it is disabled, and costs
/// nothing.
pub fn attempt_span(traceparent: &str) -> Span {
    if traceparent.is_empty() {
        return Span::none();
    }
    let span = tracing::info_span!(
        target: "malote::trace",
        "attempt",
        otel.kind = "client",
        otel.status_code = field::Empty,
        server.address = field::Empty,
        http.request.method = "POST",
        http.response.status_code = field::Empty,
        error.type = field::Empty,
    );
    let carrier = HashMap::from([("traceparent".to_owned(), traceparent.to_owned())]);
    // This fails only when no traces are exported.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&carrier));
    span
}

/// Ends an attempt's span.
pub fn end_span(span: Span, outcome: &Outcome) {
    if outcome.status_code != 0 {
        span.record("http.response.status_code", i64::from(outcome.status_code));
    }
    if let failure @ 1.. = outcome_index(outcome) {
        span.record("otel.status_code", "error")
            .record("error.type", OUTCOMES[failure]);
    }
}
