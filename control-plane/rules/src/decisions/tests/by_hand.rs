//! Redeliveries, tests, replays, retries and cancellations.

use super::world::*;
use crate::decisions::{Command, Reply};
use crate::domain::*;
use crate::simulation::Response;

fn ordered() -> Policy {
    Policy {
        ordering: Some(Waiting::Hold),
        ..plain()
    }
}

#[test]
fn a_redelivery_is_a_new_delivery_of_the_same_event_with_a_full_cycle() {
    let mut world = World::new(plain());
    let [original] = world.answer(500).publish([""]);
    let again = world.run(HOUR).resend(original, Origin::Redelivery);
    let again = world.create(again);
    assert_eq!(
        world.run(HOUR).sent(again),
        [HOUR, HOUR + MINUTE, HOUR + 2 * MINUTE]
    );
    assert_eq!(
        world.history(again).origin,
        Origin::Redelivery(original.seq)
    );
    assert_eq!(
        world.event(again).body(BodyFormat::Event),
        world.event(original).body(BodyFormat::Event)
    );
}

#[test]
fn a_redeliverys_first_attempt_leaves_at_once_past_pace_and_breaker() {
    let breaker = Some(BreakerPolicy {
        failures: 1,
        cooldown_ms: HOUR,
        mode: Waiting::Hold,
        notify: false,
    });
    let mut world = World::new(Policy {
        breaker,
        pace: Some(Pace {
            deliveries: 1,
            per_ms: HOUR,
        }),
        ..plain()
    });
    let [original] = world.answer(500).publish([""]);
    let again = world.create(world.resend(original, Origin::Redelivery));
    assert_eq!(world.run(30 * MINUTE).sent(again), [0]);
}

#[test]
fn a_redelivery_neither_waits_for_its_key_nor_holds_it() {
    let mut world = World::new(ordered());
    let [first, second] = world.answer(500).publish(["a", "a"]);
    let again = world.create(world.resend(second, Origin::Redelivery));
    let [third] = world.answer(200).answer_to(again, 500).publish(["a"]);
    assert_eq!(world.sent(again), [0]);
    world.command(Command::Cancel(first));
    assert_eq!(
        [third, again].map(|id| world.status(id)),
        ["succeeded", "pending"]
    );
}

#[test]
fn a_paused_webhook_refuses_a_redelivery() {
    let mut world = World::new(Policy::durable());
    let [original] = world.publish([""]);
    world.command(Command::Pause(WEBHOOK));
    assert_eq!(
        world.command(world.resend(original, Origin::Redelivery)),
        Reply::Paused
    );
}

#[test]
fn a_test_goes_to_a_paused_webhook_too() {
    let mut world = World::new(plain());
    world.command(Command::Pause(WEBHOOK));
    let test = world.create(Command::Test(WEBHOOK, keyed("")));
    assert_eq!(
        (world.status(test), world.state().paused),
        ("succeeded", Some(PauseReason::Manual))
    );
}

#[test]
fn a_test_is_logged_is_not_retried_and_moves_no_counter() {
    for (response, status) in [
        (200.into(), "succeeded"),
        (410.into(), "failed"),
        (Response::Lost, "failed"),
    ] {
        let mut world = World::new(Policy::durable());
        let test = world
            .answer(response)
            .create(Command::Test(WEBHOOK, keyed("")));
        assert_eq!(
            (world.run(DAY).status(test), world.sent(test)),
            (status, vec![0])
        );
        assert_eq!(*world.state(), WebhookState::default());
    }
}

#[test]
fn replayed_events_join_the_back_of_the_queue_and_keep_to_pace_and_order() {
    let mut world = World::new(Policy {
        pace: Some(Pace {
            deliveries: 2,
            per_ms: MINUTE,
        }),
        ..ordered()
    });
    let [old, waiting] = world
        .publish(["a", "b"])
        .map(|id| world.resend(id, Origin::Replay));
    let [ahead] = world.answer(500).publish(["a"]);
    let [behind_its_key, free] = [old, waiting].map(|command| world.create(command));
    world.answer(200).answer_to(ahead, 500).run(HOUR);
    assert_eq!(
        [ahead, free, behind_its_key].map(|id| world.sent(id)[0]),
        [60 * SECOND, 90 * SECOND, 180 * SECOND]
    );
}

#[test]
fn retry_makes_the_next_attempt_due_now() {
    let mut world = World::new(plain());
    let [id] = world.answer(500).publish([""]);
    assert_eq!(world.run(SECOND).command(Command::Retry(id)), Reply::Done);
    assert_eq!(world.run(HOUR).sent(id), [0, SECOND, SECOND + MINUTE]);
    assert_eq!(world.command(Command::Retry(id)), Reply::NotPending);
}

#[test]
fn cancel_ends_a_delivery_and_frees_its_key() {
    let mut world = World::new(ordered());
    let [first, second, third] = world.answer(500).publish(["a"; 3]);
    world.answer(200).command(Command::Cancel(second));
    assert_eq!(world.status(third), "pending");
    world.command(Command::Cancel(first));
    assert_eq!(
        [first, second, third].map(|id| world.status(id)),
        ["cancelled", "cancelled", "succeeded"]
    );
    assert_eq!(world.command(Command::Cancel(first)), Reply::NotPending);
}
