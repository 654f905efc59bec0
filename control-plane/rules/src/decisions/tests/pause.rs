//! Pauses, deletion, and the hold of the fleet.

use super::world::*;
use crate::decisions::waiting::WaitingOn;
use crate::decisions::{Answer, Command, Input, Reply};
use crate::domain::*;
use crate::simulation::Response;

fn pausing(while_paused: WhilePaused) -> Policy {
    let ordering = Some(Waiting::Hold);
    Policy {
        while_paused,
        ordering,
        pause_on_gone: true,
        pause_after_failed_deliveries: Some(2),
        ..plain()
    }
}

/// Makes the webhook pause for this reason, and leaves its receiver healthy.
fn pause(world: &mut World, reason: PauseReason) {
    match reason {
        PauseReason::Manual => drop(world.command(Command::Pause(WEBHOOK))),
        PauseReason::Plan => drop(world.edit(|config| config.plan_has_webhooks = false)),
        PauseReason::Gone => drop(world.answer(410).publish_many(3)),
        PauseReason::Failures => drop(
            world
                .edit(|config| config.policy.give_up_on = vec![422])
                .answer(422)
                .publish_many(3),
        ),
    }
    assert_eq!(world.answer(200).state().paused, Some(reason));
}

fn reactivate(world: &mut World) {
    assert_eq!(
        world
            .edit(|config| config.plan_has_webhooks = true)
            .command(Command::Reactivate(WEBHOOK)),
        Reply::Done
    );
}

const REASONS: [PauseReason; 4] = [
    PauseReason::Failures,
    PauseReason::Gone,
    PauseReason::Plan,
    PauseReason::Manual,
];

#[test]
fn consecutive_failures_counts_the_deliveries_that_failed_since_the_last_success() {
    let mut world = World::new(plain());
    let health = |world: &World| {
        let health = &world.state().health;
        (
            health.consecutive_failures,
            health.last_failure_at.map(since_start),
            health.last_delivery_at.map(since_start),
        )
    };
    world.answer(500).publish_many(2);
    assert_eq!(health(world.run(MINUTE)), (0, None, None));
    assert_eq!(health(world.run(2 * MINUTE)), (2, Some(2 * MINUTE), None));
    world.answer(200).publish([""]);
    assert_eq!(health(&world), (0, Some(2 * MINUTE), Some(3 * MINUTE)));
}

#[test]
fn a_webhook_is_paused_when_that_count_reaches_the_limit() {
    let mut world = World::new(Policy::paced());
    world.answer(500).publish_many(9);
    assert_eq!(world.run(HOUR).state().paused, None);
    world.publish([""]);
    assert_eq!(world.run(HOUR).state().paused, Some(PauseReason::Failures));
}

#[test]
fn a_webhook_is_paused_when_every_attempt_has_failed_for_long_enough() {
    let mut world = World::new(Policy {
        pause_after_failing_ms: Some(HOUR),
        ..Policy::durable()
    });
    let [bad] = world.answer(500).publish([""]);
    world
        .answer(200)
        .answer_to(bad, 500)
        .run(50 * MINUTE)
        .publish([""]);
    assert_eq!(
        world.run(59 * MINUTE).state().paused,
        None,
        "a success starts the time over"
    );
    assert_eq!(
        world.run(3 * MINUTE).state().paused,
        Some(PauseReason::Failures)
    );
}

#[test]
fn a_410_pauses_a_webhook_only_under_pause_on_gone() {
    for (pause_on_gone, paused) in [(true, Some(PauseReason::Gone)), (false, None)] {
        let mut world = World::new(Policy {
            pause_on_gone,
            ..plain()
        });
        world.answer(410).publish([""]);
        assert_eq!(world.state().paused, paused);
    }
}

#[test]
fn a_410_is_the_reason_even_if_it_also_completes_the_count() {
    let mut world = World::new(Policy {
        retry_delays_ms: vec![],
        ..pausing(WhilePaused::Drop)
    });
    world.answer(500).publish([""]);
    let [id] = world.answer(410).publish([""]);
    assert_eq!(
        (world.status(id), &world.notices[..]),
        ("failed", &[Notice::Paused(PauseReason::Gone)][..])
    );
}

#[test]
fn each_pause_but_a_manual_one_gives_exactly_one_notification() {
    for reason in REASONS {
        let mut world = World::new(pausing(WhilePaused::Hold));
        pause(&mut world, reason);
        world.command(Command::Pause(WEBHOOK));
        let expected =
            Vec::from_iter((reason != PauseReason::Manual).then_some(Notice::Paused(reason)));
        assert_eq!(world.run(DAY).notices, expected);
    }
}

#[test]
fn a_pause_says_how_many_deliveries_it_dropped() {
    for (while_paused, dropped) in [(WhilePaused::Drop, 3), (WhilePaused::Hold, 0)] {
        let mut world = World::new(pausing(while_paused));
        world.answer(500).publish(["a", "a", "b"]);
        assert_eq!(
            world.command(Command::Pause(WEBHOOK)),
            Reply::Dropped(dropped)
        );
        assert_eq!(world.command(Command::Pause(WEBHOOK)), Reply::Dropped(0));
    }
    let mut world = World::new(pausing(WhilePaused::Drop));
    world.answer(500).publish(["a", "a", "b"]);
    pause(&mut world, PauseReason::Plan);
    assert_eq!(
        world.notices,
        [Notice::PausedAndDropped(PauseReason::Plan, 3)]
    );
}

#[test]
fn under_hold_deliveries_are_kept_new_ones_join_them_and_all_go_on_in_order_at_reactivation() {
    let mut world = World::new(pausing(WhilePaused::Hold));
    let [first, second] = world.answer(500).publish(["a", "a"]);
    pause(&mut world, PauseReason::Manual);
    let [third] = world.publish(["a"]);
    assert_eq!(world.run(DAY).waiting(third, 0), (WaitingOn::Pause, None));
    reactivate(&mut world);
    assert_eq!(
        (world.order(), world.times()),
        (vec![first, first, second, third], vec![0, DAY, DAY, DAY])
    );
}

#[test]
fn under_hold_a_lost_plan_keeps_what_was_pending_and_takes_nothing_new() {
    for reason in [PauseReason::Plan, PauseReason::Manual] {
        let mut world = World::new(pausing(WhilePaused::Hold));
        let ids = world.answer(500).publish(["a", "a"]);
        pause(&mut world, reason);
        world
            .edit(|config| config.plan_has_webhooks = false)
            .publish_many(1);
        reactivate(&mut world);
        assert_eq!(
            ids.map(|id| world.run(DAY).status(id)),
            ["succeeded"; 2],
            "{reason:?}"
        );
        assert_eq!(world.order(), [ids[0], ids[0], ids[1]]);
    }
}

#[test]
fn a_new_policy_that_drops_what_a_pause_has_held_says_how_many_once() {
    let mut world = World::new(pausing(WhilePaused::Hold));
    world.answer(500).publish(["a", "a", "b"]);
    pause(&mut world, PauseReason::Manual);
    world
        .edit(|config| config.policy.while_paused = WhilePaused::Drop)
        .run(DAY)
        .publish_many(1);
    assert_eq!(world.notices, [Notice::Dropped(3)]);
}

#[test]
fn under_drop_unfinished_deliveries_end_cancelled() {
    for reason in REASONS {
        let mut world = World::new(pausing(WhilePaused::Drop));
        let ids = world.answer(500).publish(["a", "a"]);
        pause(&mut world, reason);
        reactivate(&mut world);
        assert_eq!(
            ids.map(|id| world.run(DAY).status(id)),
            ["cancelled"; 2],
            "{reason:?}"
        );
    }
}

#[test]
fn what_is_published_during_such_a_pause_is_logged_as_cancelled_only_if_the_receiver_caused_it() {
    for (reason, logged) in REASONS.into_iter().zip([true, true, false, false]) {
        let mut world = World::new(pausing(WhilePaused::Drop));
        pause(&mut world, reason);
        let answer = world.submit(Input::Publish(vec![
            world.simulation.tenant(TENANT).publication(keyed("")),
        ]));
        let Answer::Published(results) = answer else {
            panic!("{answer:?}")
        };
        assert_eq!(
            (results[0].deliveries, results[0].reason),
            if logged {
                (1, None)
            } else {
                (0, Some(Undelivered::Paused))
            }
        );
        let ids = world.publish_many(1);
        world.leases.clear();
        reactivate(&mut world);
        assert!(
            world.run(DAY).leases.is_empty()
                && ids.iter().all(|&id| world.status(id) == "cancelled")
        );
    }
}

#[test]
fn dropping_a_backlog_takes_no_larger_turn_for_its_size_and_does_not_wait_for_requests_in_flight() {
    let mut world = World::with_webhooks(pausing(WhilePaused::Drop), &[4]);
    let ids = world.answer(Response::Timeout).publish_many(100);
    world.simulation.settings.share = 2;
    let pause = Input::Command(
        world.simulation.tenant(TENANT).id.clone(),
        Command::Pause(WEBHOOK).into(),
    );
    world.simulation.submit(0, pause);
    let now = world.simulation.now();
    let turns = std::iter::from_fn(|| world.simulation.step(now)).take(ids.len());
    let ended: Vec<_> = turns.map(|turn| turn.changes[0].finished.len()).collect();
    assert_eq!(
        (ended.iter().sum::<usize>(), ended.iter().max()),
        (96, Some(&2))
    );
}

#[test]
fn reactivation_zeroes_the_count_and_the_streaks() {
    let mut world = World::new(pausing(WhilePaused::Drop));
    pause(&mut world, PauseReason::Failures);
    reactivate(&mut world);
    assert_eq!(
        (
            world.state().health.consecutive_failures,
            world.state().health.failing_since
        ),
        (0, None)
    );
    world.answer(422).publish([""]);
    assert_eq!(world.state().paused, None);
}

#[test]
fn a_restored_plan_reactivates_nothing_by_itself() {
    let mut world = World::new(plain());
    pause(&mut world, PauseReason::Plan);
    assert_eq!(world.command(Command::Reactivate(WEBHOOK)), Reply::Paused);
    assert_eq!(
        world
            .edit(|config| config.plan_has_webhooks = true)
            .run(DAY)
            .state()
            .paused,
        Some(PauseReason::Plan)
    );
}

#[test]
fn after_a_deletion_nothing_is_leased_and_nothing_is_left() {
    let mut world = World::new(plain());
    let [id] = world.answer(500).publish([""]);
    world
        .edit(|config| config.webhooks.get_mut(&WEBHOOK).unwrap().deleted = true)
        .run(DAY);
    assert_eq!(
        (world.sent(id), world.history(id).cancel_reason),
        (vec![0], Some(CancelReason::Deleted))
    );
    assert_eq!(world.state().backlog, Backlog::default());
}

#[test]
fn while_the_fleet_is_held_events_are_accepted_and_nothing_is_leased_or_spent() {
    let mut world = World::new(exact(Policy::ordered()));
    world.answer(500).publish(["a"]);
    world.publish_many(10);
    world.simulation.held = true;
    let ids = world.answer(200).publish(["a", "b"]);
    assert!(
        world.run(DAY).leases.len() == 11 && ids.iter().all(|&id| world.attempts(id).is_empty())
    );
    world.simulation.held = false;
    assert_eq!(ids.map(|id| world.run(HOUR).status(id)), ["succeeded"; 2]);
}
