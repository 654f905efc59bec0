//! Order per webhook and key.

use super::world::*;
use crate::decisions::Command;
use crate::decisions::waiting::WaitingOn;
use crate::domain::*;
use crate::simulation::Response;

fn ordered(waiting: Waiting) -> Policy {
    Policy {
        ordering: Some(waiting),
        ..plain()
    }
}

#[test]
fn first_attempts_that_are_free_to_go_are_leased_in_the_order_of_publishing() {
    let mut world = World::with_webhooks(ordered(Waiting::Hold), &[1]);
    let ids = world
        .answer(Response::after(SECOND, 200))
        .publish(["a", "a", "", "b", "a", ""]);
    assert_eq!(world.run(HOUR).order(), ids);
}

#[test]
fn without_ordering_or_without_a_key_nothing_waits_for_a_failing_delivery() {
    for (policy, key) in [(plain(), "a"), (ordered(Waiting::Hold), "")] {
        let mut world = World::new(policy);
        world.answer(500).publish([key, key]);
        assert_eq!(world.times(), [0, 0]);
    }
}

#[test]
fn a_delivery_is_not_sent_until_every_one_before_it_in_its_key_has_finished() {
    for waiting in [Waiting::Hold, Waiting::Spend] {
        let mut world = World::new(ordered(waiting));
        let [first, second] = world
            .answer(Response::after(SECOND, 200))
            .publish(["a", "a"]);
        let [third] = world.publish(["a"]);
        assert_eq!(world.waiting(third, 0), (WaitingOn::Order, None));
        assert_eq!(world.run(HOUR).order(), [first, second, third]);
        assert_eq!(world.times(), [0, SECOND, 2 * SECOND]);
    }
}

#[test]
fn other_keys_and_other_webhooks_go_on_in_parallel() {
    let mut world = World::with_webhooks(ordered(Waiting::Hold), &[32, 32]);
    let [first] = world.answer(500).publish(["a"]);
    world.answer(200).answer_to(first, 500).run(MINUTE);
    let [follower, other_key] = world.publish(["a", "b"]);
    let other_webhook = DeliveryId {
        webhook: WebhookNo(1),
        ..follower
    };
    assert_eq!(
        [follower, other_key, other_webhook].map(|id| world.status(id)),
        ["pending", "succeeded", "succeeded"]
    );
}

#[test]
fn under_hold_followers_wait_at_no_cost() {
    let mut world = World::new(ordered(Waiting::Hold));
    let [_, follower] = world.answer(500).publish(["a", "a"]);
    world.answer_to(follower, 200).run(DAY);
    assert_eq!(world.attempts(follower), [(2 * MINUTE, "ok")]);
}

#[test]
fn under_spend_each_attempt_of_a_follower_that_is_due_during_a_stall_is_spent_unsent() {
    let mut world = World::new(ordered(Waiting::Spend));
    world.answer(500).publish(["a"]);
    let [follower] = world.run(10 * SECOND).publish(["a"]);
    assert_eq!(
        world.waiting(follower, 0),
        (WaitingOn::Order, Some(70 * SECOND))
    );
    world.answer_to(follower, 200).run(DAY);
    let unsent = "waiting_for_order";
    assert_eq!(
        world.attempts(follower),
        [
            (10 * SECOND, unsent),
            (70 * SECOND, unsent),
            (2 * MINUTE, "ok")
        ]
    );
}

#[test]
fn under_spend_a_follower_can_fail_without_ever_being_sent() {
    let mut world = World::new(ordered(Waiting::Spend));
    let [first, follower] = world.answer(Response::Timeout).publish(["a", "a"]);
    world.run(DAY);
    assert_eq!(
        world.attempts(follower),
        [10, 70, 130].map(|at| (at * SECOND, "waiting_for_order"))
    );
    assert_eq!(
        (world.status(follower), world.order()),
        ("failed", vec![first; 3])
    );
}

#[test]
fn under_spend_waiting_behind_a_delivery_that_has_not_failed_costs_nothing() {
    let mut world = World::new(ordered(Waiting::Spend));
    world.simulation.concurrency = 0;
    let [first, follower] = world.publish(["a", "a"]);
    assert_eq!(
        world.run(HOUR).waiting(first, 0),
        (WaitingOn::Dispatcher, Some(0))
    );
    world.simulation.concurrency = 1;
    world.answer(Response::Lost).run(0).answer(200).run(HOUR);
    assert_eq!(world.attempts(follower), [(HOUR + 20 * SECOND, "ok")]);
}

#[test]
fn when_the_first_finishes_in_any_way_the_next_is_due_at_once() {
    for waiting in [Waiting::Hold, Waiting::Spend] {
        for (status, command) in [
            (200, Command::Retry as fn(_) -> _),
            (422, Command::Retry),
            (500, Command::Cancel),
        ] {
            let mut world = World::new(Policy {
                give_up_on: vec![422],
                ..ordered(waiting)
            });
            let [first, next] = world.answer(500).publish(["a", "a"]);
            world.run(SECOND).answer(status).command(command(first));
            assert_eq!(world.sent(next), [SECOND]);
        }
    }
}

#[test]
fn while_the_breaker_is_open_the_next_keeps_its_own_schedule() {
    let breaker = Some(BreakerPolicy {
        failures: 1,
        cooldown_ms: 30 * SECOND,
        mode: Waiting::Spend,
        notify: false,
    });
    let mut world = World::new(Policy {
        breaker,
        ..ordered(Waiting::Spend)
    });
    let [first, next] = world.answer(500).publish(["a", "a"]);
    world
        .run(SECOND)
        .answer(200)
        .command(Command::Cancel(first));
    assert_eq!(
        world.run(HOUR).attempts(next),
        [(0, "breaker_open"), (MINUTE, "ok")]
    );
}
