//! The lease protocol, against a control plane that each test plays itself.

mod fake;

use std::sync::atomic::Ordering;

use fake::{FakeControlPlane, LEASE_BYTES, SLOTS};
use malote_harness::{Gate, Receiver, Reply};
use malote_proto::lease::{LeaseRequest, OutcomeKind};

use crate::control::CAPACITY_BYTES;
use tokio::net::TcpListener;

fn outcomes(report: &LeaseRequest) -> Vec<(&str, OutcomeKind)> {
    report
        .outcomes
        .iter()
        .map(|outcome| (str::from_utf8(&outcome.lease_id).unwrap(), outcome.kind()))
        .collect()
}

async fn held_receiver() -> (Receiver, Gate) {
    let gate = Gate::closed();
    (
        Receiver::script([Reply::status(200).behind(&gate)]).await,
        gate,
    )
}

#[tokio::test]
async fn an_outcome_comes_with_its_slot() {
    let (_control_plane, _dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    let receiver =
        Receiver::script([Reply::status(503).header("Retry-After", "3").body("busy")]).await;
    stream.lease("a", &receiver);
    let report = stream.report().await;
    assert_eq!((report.credit_slots, report.in_flight), (1, 0));
    let outcome = &report.outcomes[0];
    assert_eq!(
        (
            outcome.status_code,
            outcome.retry_after_ms,
            &*outcome.response_excerpt
        ),
        (503, 3000, "busy")
    );
}

#[tokio::test]
async fn a_leases_bytes_come_back_once_when_it_is_written_and_its_slot_when_it_ends() {
    let (_control_plane, _dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    for bytes in [1 << 20, LEASE_BYTES] {
        let (receiver, gate) = held_receiver().await;
        stream.lease_body(bytes, receiver.url());
        let written = stream.next(|message| message.credit_bytes > 0).await;
        assert_eq!(
            (
                written.credit_bytes,
                written.credit_slots,
                written.in_flight
            ),
            (bytes.into(), 0, 1)
        );
        gate.open();
        let report = stream.report().await;
        assert_eq!((report.credit_bytes, report.credit_slots), (0, 1));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_body_that_its_receiver_does_not_read_keeps_its_bytes() {
    let (_control_plane, _dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    let deaf = TcpListener::bind("127.0.0.1:0").await.unwrap();
    stream.lease_body(1 << 20, format!("http://{}", deaf.local_addr().unwrap()));
    let connection = deaf.accept().await.unwrap();
    for _heartbeat in 0..2 {
        assert_eq!(
            stream
                .next(|message| message.in_flight == 1)
                .await
                .credit_bytes,
            0
        );
    }
    drop(connection);
    assert_eq!(stream.report().await.credit_bytes, 1 << 20);
}

#[tokio::test]
async fn only_an_unacknowledged_outcome_is_repeated_on_the_next_stream() {
    let (mut control_plane, _dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    let receiver = Receiver::start().await;
    stream.lease("acknowledged", &receiver);
    let report = stream.report().await;
    stream.acknowledge(&report);
    stream.lease("unacknowledged", &receiver);
    stream.report().await;
    drop(stream);
    let repeated = control_plane.accept().await.report().await;
    assert_eq!(
        outcomes(&repeated),
        [("unacknowledged", OutcomeKind::Answered)]
    );
    assert_eq!(receiver.count(), 2);
}

#[tokio::test]
async fn a_closing_stream_is_replaced_by_one_that_gets_what_is_free_and_then_what_ends() {
    let (mut control_plane, dispatcher, old) = FakeControlPlane::with_dispatcher().await;
    let (receiver, gate) = held_receiver().await;
    old.lease("a", &receiver);
    old.close();
    let mut new = control_plane.accept().await;
    assert!(dispatcher.readiness().load(Ordering::Relaxed));
    let (slots, bytes) = new.credit().await;
    assert_eq!(slots, SLOTS - 1);
    assert!((CAPACITY_BYTES - u64::from(LEASE_BYTES)..=CAPACITY_BYTES).contains(&bytes));
    gate.open();
    let report = new.report().await;
    assert_eq!(
        (outcomes(&report), report.credit_slots),
        (vec![("a", OutcomeKind::Answered)], 1)
    );
}

#[tokio::test]
async fn a_silent_stream_is_replaced() {
    let (mut control_plane, _dispatcher, mut silent) = FakeControlPlane::with_dispatcher().await;
    silent.heartbeats = false;
    let receiver = Receiver::start().await;
    silent.lease("a", &receiver);
    silent.report().await;
    let repeated = control_plane.accept().await.report().await;
    assert_eq!(outcomes(&repeated), [("a", OutcomeKind::Answered)]);
    assert!(repeated.outcomes[0].age_ms >= 1000);
}

#[tokio::test]
async fn a_replica_that_says_nothing_is_passed_over() {
    let frozen = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut live = FakeControlPlane::start().await;
    let _dispatcher =
        fake::dispatcher(&[&frozen.local_addr().unwrap().to_string(), &live.url]).await;
    // Whichever it starts with, its second stream is the frozen one's turn.
    drop(live.accept().await);
    assert_eq!(live.accept().await.credit().await.0, SLOTS);
}

#[tokio::test]
async fn a_lease_too_short_for_its_deadline_is_handed_back_unsent_and_its_credit_rests() {
    let (_control_plane, _dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    let receiver = Receiver::start().await;
    stream.lease_until(59_000, "late", &receiver);
    let report = stream.report().await;
    assert_eq!(
        (outcomes(&report), report.credit_slots),
        (vec![("late", OutcomeKind::HandedBack)], 0)
    );
    assert_eq!(stream.credit().await, (1, LEASE_BYTES.into()));
    assert_eq!(receiver.count(), 0);
}

#[tokio::test]
async fn a_drain_finishes_what_has_started_hands_back_the_rest_and_waits_for_the_acknowledgement() {
    let (mut control_plane, dispatcher, mut stream) = FakeControlPlane::with_dispatcher().await;
    let (receiver, gate) = held_receiver().await;
    stream.lease("started", &receiver);
    receiver.received(1).await;

    let ready = dispatcher.readiness();
    let drain = tokio::spawn(dispatcher.drain());
    stream.next(|message| message.draining).await;
    stream.lease("on its way", &receiver);
    stream.close();
    let report = stream.report().await;
    assert_eq!(outcomes(&report), [("on its way", OutcomeKind::HandedBack)]);
    assert!(!ready.load(Ordering::Relaxed));
    stream.acknowledge(&report);

    // The request outlasts the stream, so its outcome needs another.
    drop(stream);
    gate.open();
    let mut last = control_plane.accept().await;
    last.close();
    let report = last.report().await;
    assert_eq!(outcomes(&report), [("started", OutcomeKind::Answered)]);
    assert!(report.draining && report.credit_slots == 0 && !drain.is_finished());
    last.acknowledge(&report);
    drain.await.unwrap();
    assert_eq!(receiver.count(), 1);
}
