//! Which first attempts count toward the objective on latency.

use super::world::*;
use crate::domain::*;
use crate::simulation::Response;

#[test]
fn a_first_attempt_counts_only_if_nothing_but_malote_made_it_wait() {
    let ordered = Some(Waiting::Hold);
    let paced = Some(Pace {
        deliveries: 1,
        per_ms: MINUTE,
    });
    for (why, policy, max_concurrency, counted) in [
        ("nothing", plain(), 32, 3),
        (
            "the key",
            Policy {
                ordering: ordered,
                ..plain()
            },
            32,
            1,
        ),
        (
            "the pace",
            Policy {
                pace: paced,
                ..plain()
            },
            32,
            1,
        ),
        ("the concurrency", plain(), 2, 2),
    ] {
        let mut world = World::with_webhooks(policy, &[max_concurrency]);
        world.answer(Response::after(SECOND, 200)).publish(["k"; 3]);
        assert_eq!(world.run(HOUR).leases.len(), 3);
        assert_eq!(
            world.first_attempt_delays_ms,
            vec![0; counted],
            "waiting for {why}"
        );
    }
}

#[test]
fn a_hold_of_the_fleet_counts_and_a_pause_does_not() {
    let mut world = World::new(Policy {
        while_paused: WhilePaused::Hold,
        ..plain()
    });
    world.command(crate::decisions::Command::Pause(WEBHOOK));
    world.publish([""]);
    world
        .run(MINUTE)
        .command(crate::decisions::Command::Reactivate(WEBHOOK));
    world.simulation.held = true;
    world.publish([""]);
    world.run(MINUTE).simulation.held = false;
    assert_eq!(world.run(MINUTE).first_attempt_delays_ms, [MINUTE]);
}
