//! The span of a publish, which joins the publisher's trace to the attempts that follow.

use std::collections::HashMap;
use std::sync::Arc;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const HEADER: &str = "traceparent";

/// Opens the span of a publish. If the span is sampled, this also returns the `traceparent` to
/// store with the events. While no traces are exported, the span is disabled and costs nothing.
pub fn publish_span(parent: Option<&str>, events: usize) -> (Span, Option<Arc<str>>) {
    let span =
        tracing::info_span!(target: "malote::trace", "publish", otel.kind = "server", events);
    if span.is_disabled() {
        return (span, None);
    }
    let propagator = TraceContextPropagator::new();
    let mut carrier: HashMap<_, _> = parent
        .map(|parent| (HEADER.to_owned(), parent.to_owned()))
        .into_iter()
        .collect();
    if span.set_parent(propagator.extract(&carrier)).is_err() {
        return (span, None);
    }
    let context = span.context();
    if !context.span().span_context().is_sampled() {
        return (span, None);
    }
    propagator.inject_context(&context, &mut carrier);
    (span, carrier.remove(HEADER).map(Arc::from))
}
