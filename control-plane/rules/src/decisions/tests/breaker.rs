//! The breaker.

use super::world::*;
use crate::decisions::Command;
use crate::decisions::waiting::WaitingOn;
use crate::decisions::weight::WINDOW_ROWS;
use crate::domain::*;
use crate::simulation::Response;

const COOLDOWN: u64 = 5 * MINUTE;

/// A policy whose breaker opens after two failures.
fn guarded(mode: Waiting) -> Policy {
    let breaker = Some(BreakerPolicy {
        failures: 2,
        cooldown_ms: COOLDOWN,
        mode,
        notify: true,
    });
    Policy {
        breaker,
        ordering: Some(mode),
        give_up_on: vec![422],
        honor_retry_after: true,
        ..plain()
    }
}

/// A world whose breaker has just opened, and the two deliveries that opened it.
fn opened(mode: Waiting) -> (World, [DeliveryId; 2]) {
    let mut world = World::new(guarded(mode));
    let ids = world.answer(500).publish(["a", "b"]);
    world.leases.clear();
    (world, ids)
}

fn retry_at(world: &World) -> Option<u64> {
    world.state().breaker.retry_at.map(since_start)
}

#[test]
fn after_enough_failures_in_a_row_nothing_is_sent_for_the_cooldown_and_the_webhook_stays_active() {
    let (mut world, _) = opened(Waiting::Hold);
    let [id] = world.answer(200).publish([""]);
    assert_eq!(
        (world.waiting(id, 0), world.state().paused),
        ((WaitingOn::Breaker, Some(COOLDOWN)), None)
    );
    assert_eq!(world.run(HOUR).times(), [COOLDOWN; 3]);
}

#[test]
fn a_success_ends_the_row_of_failures() {
    let mut world = World::new(guarded(Waiting::Spend));
    for status in [500, 200, 500] {
        world.answer(status).publish([""]);
    }
    assert_eq!(retry_at(&world), None);
}

#[test]
fn outcomes_of_requests_already_in_flight_are_recorded_and_do_not_move_the_cooldown() {
    for (status, recorded) in [(500, "http_status"), (200, "ok")] {
        let mut world = World::new(guarded(Waiting::Hold));
        let [slow] = world.answer(Response::after(SECOND, status)).publish([""]);
        world.answer(500).publish_many(2);
        assert_eq!(world.run(SECOND).attempts(slow), [(0, recorded)]);
        assert_eq!(retry_at(&world), Some(COOLDOWN));
    }
}

#[test]
fn exactly_one_delivery_goes_as_the_probe_and_its_success_closes_the_breaker() {
    for mode in [Waiting::Hold, Waiting::Spend] {
        let (mut world, openers) = opened(mode);
        for id in openers {
            world.command(Command::Cancel(id));
        }
        let [probe, follower, other] = world
            .run(COOLDOWN)
            .answer(Response::after(SECOND, 200))
            .publish(["c", "c", "d"]);
        assert_eq!(
            (world.order(), world.waiting(other, 0)),
            (vec![probe], (WaitingOn::Breaker, None))
        );
        assert_eq!(retry_at(world.run(HOUR)), None);
        assert!(
            [follower, other]
                .iter()
                .all(|&id| world.attempts(id) == [(COOLDOWN + SECOND, "ok")])
        );
    }
}

#[test]
fn the_probe_is_the_oldest_never_sent_else_the_one_due_longest_and_never_a_follower() {
    let (mut world, [first, second]) = opened(Waiting::Hold);
    let [_follower, older, newer] = world.publish(["a", "c", ""]);
    assert_eq!(
        world.run(5 * COOLDOWN).order(),
        [older, newer, first, second, older]
    );
}

#[test]
fn a_probe_that_fails_opens_the_breaker_for_another_cooldown() {
    let (mut world, _) = opened(Waiting::Hold);
    world.answer(Response::after(SECOND, 500)).run(4 * COOLDOWN);
    assert_eq!(
        world.times(),
        [COOLDOWN, 2 * COOLDOWN + SECOND, 3 * COOLDOWN + 2 * SECOND]
    );
}

#[test]
fn after_a_status_to_give_up_on_the_next_probe_goes_at_once() {
    let (mut world, _) = opened(Waiting::Hold);
    world.publish_many(2);
    world.answer(Response::after(SECOND, 422)).run(HOUR);
    assert_eq!(world.times(), [0, 1, 2, 3].map(|at| COOLDOWN + at * SECOND));
}

#[test]
fn under_spend_each_attempt_due_during_a_cooldown_is_spent_unsent_a_followers_too() {
    let (mut world, [head, _]) = opened(Waiting::Spend);
    let [follower, fresh] = world.run(SECOND).publish(["a", ""]);
    world.run(HOUR);
    assert_eq!(
        world.attempts(head),
        [
            (0, "http_status"),
            (MINUTE, "breaker_open"),
            (2 * MINUTE, "breaker_open")
        ]
    );
    for id in [follower, fresh] {
        assert_eq!(
            world.attempts(id),
            [1, 61, 121].map(|at| (at * SECOND, "breaker_open"))
        );
        assert_eq!((world.status(id), world.leases.len()), ("failed", 0));
    }
}

#[test]
fn under_hold_waiting_for_the_breaker_costs_nothing() {
    let (mut world, _) = opened(Waiting::Hold);
    let [follower] = world.publish(["a"]);
    world.run(10 * COOLDOWN).answer(200).run(HOUR);
    assert_eq!(world.attempts(follower), [(11 * COOLDOWN, "ok")]);
}

#[test]
fn under_hold_a_retry_that_fails_with_no_success_since_spends_nothing_and_comes_again_after_the_cooldown()
 {
    let mut world = World::new(exact(Policy::durable()));
    let [id] = world.answer(500).publish([""]);
    assert_eq!(
        world.run(3 * MINUTE).sent(id),
        [0, 5, 65, 125].map(|at| at * SECOND)
    );
    assert_eq!((world.state().breaker.streak, retry_at(&world)), (4, None));
    assert_eq!(
        (
            world.run(HOUR).status(id),
            world.history(id).attempts_count()
        ),
        ("pending", 64)
    );
}

#[test]
fn under_hold_such_a_retry_waits_for_a_later_retry_after() {
    let mut world = World::new(exact(Policy::durable()));
    let [id] = world.answer(500).publish([""]);
    world
        .answer(Response::Status {
            code: 503,
            after_ms: 0,
            retry_after_ms: 10 * MINUTE,
        })
        .run(11 * MINUTE);
    assert_eq!(world.sent(id), [0, 5 * SECOND, 10 * MINUTE + 5 * SECOND]);
}

#[test]
fn under_hold_a_retry_that_fails_while_others_succeed_is_spent_and_does_not_count_toward_the_breaker()
 {
    let mut world = World::new(guarded(Waiting::Hold));
    let [bad] = world.answer(500).publish([""]);
    assert_eq!(
        world.state().breaker.streak,
        1,
        "a failed first attempt counts"
    );
    world.answer(200).answer_to(bad, 500);
    for _ in 0..2 {
        world.publish([""]);
        assert_eq!(world.run(MINUTE).state().breaker.streak, 0);
    }
    assert_eq!(
        (world.status(bad), world.sent(bad)),
        ("failed", vec![0, MINUTE, 2 * MINUTE])
    );
}

#[test]
fn with_notify_the_tenant_is_told_once_of_an_outage_and_once_of_the_recovery() {
    for (notify, notices) in [
        (true, &[Notice::Failing, Notice::Recovered][..]),
        (false, &[]),
    ] {
        let breaker = guarded(Waiting::Hold)
            .breaker
            .map(|breaker| BreakerPolicy { notify, ..breaker });
        let mut world = World::new(Policy { breaker, ..plain() });
        world.answer(500).publish_many(5);
        assert_eq!(world.run(HOUR).answer(200).run(HOUR).notices, notices);
    }
}

fn new_url(world: &mut World) {
    world.edit(|config| config.webhooks.get_mut(&WEBHOOK).unwrap().url_version += 1);
}

fn reactivation(world: &mut World) {
    world.edit(|config| config.policy.while_paused = WhilePaused::Hold);
    world.command(Command::Pause(WEBHOOK));
    world.command(Command::Reactivate(WEBHOOK));
}

#[test]
fn a_new_url_or_a_reactivation_closes_the_breaker() {
    for change in [new_url, reactivation] {
        let (mut world, _) = opened(Waiting::Hold);
        let [waiting] = world.answer(200).publish([""]);
        change(world.run(SECOND));
        assert_eq!(
            (world.sent(waiting), retry_at(&world)),
            (vec![SECOND], None)
        );
    }
}

#[test]
fn outcomes_from_before_a_new_url_or_a_reactivation_move_no_state_of_the_webhook() {
    for change in [new_url, reactivation] {
        let mut world = World::new(Policy {
            retry_delays_ms: vec![],
            pause_on_gone: true,
            ..guarded(Waiting::Hold)
        });
        let ids = world.answer(Response::after(SECOND, 410)).publish_many(3);
        change(&mut world);
        assert_eq!(world.run(SECOND).status(ids[0]), "failed");
        let WebhookState {
            paused,
            breaker,
            health,
            ..
        } = world.state();
        assert_eq!(
            (*paused, breaker, health.consecutive_failures),
            (None, &Breaker::default(), 0)
        );
    }
}

#[test]
fn a_new_url_or_a_reactivation_lets_go_the_retries_that_an_outage_put_off() {
    for change in [new_url, reactivation] {
        let mut world = World::new(exact(Policy::durable()));
        let ids = world.answer(500).publish_many(3 * WINDOW_ROWS);
        change(world.run(10 * MINUTE + SECOND).answer(200));
        assert!(ids.iter().all(|id| world.status(*id) == "succeeded"));
    }
}

#[test]
fn a_reactivation_ends_the_delay_of_a_retry_and_a_new_url_alone_does_not() {
    for (change, again) in [(new_url as fn(&mut World), MINUTE), (reactivation, SECOND)] {
        let mut world = World::new(plain());
        let [id] = world.answer(500).publish([""]);
        change(world.run(SECOND).answer(200));
        assert_eq!(world.run(HOUR).sent(id), [0, again]);
    }
}
