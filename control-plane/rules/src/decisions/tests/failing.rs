//! When a webhook counts as failing, and what is kept about its failures.

use super::world::*;
use crate::decisions::Command;
use crate::domain::*;

#[test]
fn a_webhook_is_failing_from_its_third_failed_request_in_a_row_to_its_next_success_under_any_policy()
 {
    for policy in [Policy::paced, Policy::ordered, Policy::durable] {
        for status in [500, 422] {
            let mut world = World::new(policy());
            let failing =
                [status, status, 200, status, status, status, status, 200].map(|status| {
                    world.answer(status).publish([""]);
                    world.state().health.is_failing()
                });
            assert_eq!(
                failing,
                [false, false, false, false, false, true, true, false]
            );
        }
    }
}

#[test]
fn a_new_url_starts_with_no_failed_requests() {
    let mut world = World::new(plain());
    world.answer(500).publish_many(3);
    world.edit(|config| config.webhooks.get_mut(&WEBHOOK).unwrap().url_version += 1);
    assert!(!world.state().health.is_failing());
}

#[test]
fn a_run_of_statuses_to_give_up_on_tells_the_tenant_once_and_so_does_its_end() {
    let mut world = World::new(Policy::durable());
    for (status, count) in [(422, 9), (200, 1), (422, 9)] {
        world.answer(status).publish_many(count);
    }
    assert_eq!(world.notices, []);
    world.publish_many(1);
    assert_eq!(world.notices, [Notice::Rejecting(422)]);
    world.publish_many(200);
    world.answer(200).publish_many(2);
    assert_eq!(world.notices, [Notice::Rejecting(422), Notice::Recovered]);
}

#[test]
fn without_notify_such_a_run_tells_nobody() {
    let mut world = World::new(Policy {
        give_up_on: vec![422],
        ..Policy::ordered()
    });
    world.answer(422).publish_many(20);
    assert_eq!(world.notices, []);
}

#[test]
fn a_status_to_give_up_on_leads_to_no_pause_by_time() {
    let mut world = World::new(Policy::durable());
    for status in [422, 422, 503] {
        world.run(5 * DAY).answer(status).publish([""]);
        assert_eq!(world.state().paused, None);
    }
}

#[test]
fn time_in_which_nothing_is_pending_does_not_count_toward_a_pause() {
    // Each delivery is pending for two minutes.
    let mut world = World::new(Policy {
        pause_after_failing_ms: Some(5 * MINUTE),
        ..plain()
    });
    for _ in 0..3 {
        world.run(5 * DAY).answer(503).publish([""]);
    }
    assert_eq!(world.run(MINUTE - 1).state().paused, None);
    assert_eq!(world.run(1).state().paused, Some(PauseReason::Failures));
}

#[test]
fn each_attempt_remembers_which_url_it_went_to() {
    let mut world = World::new(plain());
    let [id] = world.answer(500).publish([""]);
    world.edit(|config| config.webhooks.get_mut(&WEBHOOK).unwrap().url_version += 1);
    let history = world.run(HOUR).history(id);
    let versions = history
        .attempts
        .iter()
        .map(|attempt| attempt.url_version.unwrap_or(history.url_version));
    assert_eq!(Vec::from_iter(versions), [0, 1, 1]);
}

#[test]
fn a_delivery_that_did_not_arrive_remembers_when_it_ended() {
    let mut world = World::new(plain());
    let [failed, cancelled] = world.answer(500).publish(["", ""]);
    world.run(SECOND).command(Command::Cancel(cancelled));
    let ends = [failed, cancelled].map(|id| world.run(HOUR).history(id).ended_at.map(since_start));
    assert_eq!(ends, [Some(2 * MINUTE), Some(SECOND)]);
}

#[test]
fn requests_that_fail_after_a_pause_tell_of_no_outage() {
    let mut world = World::new(Policy::durable());
    world.answer(410).publish_many(20);
    assert_eq!(world.notices, [Notice::Paused(PauseReason::Gone)]);
}
