//! What the log keeps, expiry and erasure.

use super::world::*;
use crate::decisions::{Command, Fate, Input};
use crate::domain::*;
use crate::simulation::Response;

#[test]
fn a_delivery_keeps_its_newest_50_attempts_and_counts_all() {
    let mut world = World::new(exact(Policy::durable()));
    let [id] = world.answer(500).publish([""]);
    world.run(HOUR);
    assert_eq!(world.history(id).attempts_count(), 61);
    assert_eq!(
        Vec::from_iter(world.attempts(id).iter().map(|(at, _)| *at)),
        world.sent(id)[11..]
    );
}

#[test]
fn deliveries_still_pending_at_the_end_of_the_retention_are_ended_and_the_tenant_is_told_how_many()
{
    let mut world = World::new(Policy::durable());
    world.simulation.settings.share = 2;
    world.command(Command::Pause(WEBHOOK));
    let old = world.publish(["a", "a", "a", "b", ""]);
    let [young] = world.run(DAY).publish(["a"]);
    world.run(14 * DAY + 1).command(Command::Expire);
    assert!(
        old.iter()
            .all(|&id| world.history(id).cancel_reason == Some(CancelReason::Expired))
    );
    assert_eq!(world.notices, [Notice::Expired(5)]);
    world.command(Command::Reactivate(WEBHOOK));
    assert_eq!(world.order(), [young]);
}

#[test]
fn an_expired_delivery_is_not_sent_even_if_no_sweep_has_found_it() {
    let mut world = World::new(Policy {
        retry_delays_ms: vec![16 * DAY],
        ..plain()
    });
    let [id] = world.answer(500).publish([""]);
    assert_eq!(
        (world.run(20 * DAY).status(id), world.sent(id)),
        ("cancelled", vec![0])
    );
}

#[test]
fn erasure_cancels_a_pending_delivery_and_keeps_its_history_without_the_excerpts() {
    for erased_in_flight in [false, true] {
        let mut world = World::new(plain());
        let [id] = world.answer(Response::Lost).publish([""]);
        let mut outcome = Response::from(500).outcome(&world.leases[0]).1.unwrap();
        let Fate::Attempted(report) = &mut outcome.fate else {
            panic!("the receiver answered")
        };
        report.attempt.response_excerpt = "no such person: Ana".into();
        let tenant = world.simulation.tenant(TENANT).id.clone();
        let mut inputs = [
            Input::Outcomes(tenant.clone(), vec![outcome]),
            Input::Command(tenant, Command::Erase(id).into()),
        ];
        inputs.rotate_left(erased_in_flight.into());
        for input in inputs {
            world.submit(input);
        }
        let History {
            attempts,
            cancel_reason,
            ..
        } = world.history(id);
        assert_eq!(
            (world.status(id), *cancel_reason),
            ("cancelled", Some(CancelReason::Erased))
        );
        assert_eq!(
            (attempts[0].status_code, &*attempts[0].response_excerpt),
            (Some(500), "")
        );
    }
}
