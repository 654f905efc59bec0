//! A webhook's rate limit.

use super::world::*;
use crate::decisions::Command;
use crate::decisions::waiting::WaitingOn;
use crate::domain::*;
use crate::simulation::Response;

fn limit(world: &mut World, limit: Option<(u32, u64)>) -> &mut World {
    let limit = limit.map(|(requests, per_ms)| RateLimit { requests, per_ms });
    world.edit(|setup| setup.webhooks.get_mut(&WEBHOOK).unwrap().options.rate_limit = limit)
}

/// The most of these times that fall within any one span.
fn busiest(times: &[u64], per_ms: u64) -> usize {
    (0..times.len())
        .map(|first| times[first..].partition_point(|at| *at <= times[first] + per_ms))
        .max()
        .unwrap_or(0)
}

#[test]
fn no_span_has_more_requests_than_the_limit_whatever_the_receiver_does() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let requests = random.u32(1..12);
        let per_ms = [10, 250, SECOND, MINUTE][random.usize(..4)];
        let policy = [
            plain(),
            Policy::paced(),
            Policy::ordered(),
            Policy::durable(),
        ][random.usize(..4)]
        .clone();
        let mut world = World::new(policy);
        limit(&mut world, Some((requests, per_ms)));
        for _ in 0..12 {
            let answers = [
                200.into(),
                503.into(),
                Response::after(700, 200),
                Response::Timeout,
                Response::Lost,
            ];
            world.answer(answers[random.usize(..answers.len())]);
            let events = Vec::from_iter(
                (0..random.usize(1..15)).map(|_| keyed(["", "a", "b"][random.usize(..3)])),
            );
            if let Some(id) = world.publish_to(TENANT, events).first() {
                world.command(world.resend(*id, Origin::Redelivery));
            }
            world.run(random.u64(..3 * per_ms.max(SECOND)));
        }
        let most = busiest(&world.answer(200).run(HOUR).times(), per_ms);
        assert!(
            (1..=requests as usize).contains(&most),
            "seed {seed}: {most} of {requests}"
        );
    }
}

#[test]
fn a_backlog_drains_at_nine_tenths_of_the_limit_or_more() {
    for (requests, per_ms, answer_ms) in [
        (1, SECOND, 0),
        (5, SECOND, 3 * SECOND),
        (200, SECOND, 80),
        (1, 100, 5),
        (10, 200, 20),
        (30, MINUTE, 500),
    ] {
        let mut world = World::new(plain());
        limit(&mut world, Some((requests, per_ms))).answer(Response::after(answer_ms, 200));
        let ids = world.publish_many(11 * requests as usize);
        let took = *world.run(HOUR).times().last().unwrap();
        assert!(
            (10 * per_ms..=10 * per_ms * 10 / 9).contains(&took),
            "{requests} per {per_ms}: {took}"
        );
        assert_eq!(world.order(), ids);
    }
}

#[test]
fn waiting_for_it_costs_no_attempt_holds_no_slot_and_says_so() {
    let mut world = World::new(plain());
    let [_, second] = limit(&mut world, Some((1, HOUR))).publish(["", ""]);
    assert_eq!(world.run(MINUTE).waiting(second, 0).0, WaitingOn::RateLimit);
    assert_eq!(
        (world.attempts(second), world.state().backlog.in_flight()),
        (vec![], 0)
    );
    assert_eq!(limit(&mut world, None).attempts(second), [(MINUTE, "ok")]);
}

#[test]
fn a_test_passes_it_and_uses_none_of_it() {
    let mut world = World::new(plain());
    let before = limit(&mut world, Some((1, HOUR))).create(Command::Test(WEBHOOK, keyed("")));
    let [event] = world.publish([""]);
    let after = world.create(Command::Test(WEBHOOK, keyed("")));
    assert_eq!(world.order(), [before, event, after]);
}

#[test]
fn a_lease_that_is_handed_back_uses_none_of_it() {
    let mut world = World::new(plain());
    let [id] = limit(&mut world, Some((1, HOUR)))
        .answer(Response::HandBack)
        .publish([""]);
    assert_eq!(world.answer(200).run(SECOND).attempts(id), [(1, "ok")]);
}
