//! Checks the policy page against what a receiver would see. Each test measures simulated requests,
//! and looks for the measured figures in the page's text.

use malote_rules::domain::{DAY, HOUR, Locale, MINUTE, NewEvent, Policy, SECOND, TenantNo};
use malote_rules::simulation::Simulation;
use malote_server::service::policy_message;

use super::Language;

const ENGLISH: Language = Language(Locale::En);

#[track_caller]
fn assert_says(policy: &Policy, words: String) {
    let topics = ENGLISH.policy(&policy_message::show("", policy), 15 * DAY);
    let text = topics
        .into_iter()
        .flat_map(|topic| topic.sentences)
        .collect::<Vec<_>>()
        .join(" ");
    assert!(text.contains(&words), "{words:?} is not in {text:?}");
}

fn exact(policy: Policy) -> Policy {
    Policy {
        jitter: 0.0,
        ..policy
    }
}

/// Simulates a receiver, and returns when it got each request and whether that request was for the
/// first event. Events are published in batches of `(when, how many)`. `status` gives the
/// receiver's answer, and is told whether the request is for the first event.
fn log(
    policy: &Policy,
    batches: &[(u64, usize)],
    status: fn(bool) -> u16,
    for_ms: u64,
) -> Vec<(u64, bool)> {
    let mut simulation = Simulation::new(1);
    simulation.add_tenant(policy.clone(), &[32]);
    let tenant = simulation.tenant(TenantNo(0)).id.clone();
    for &(at, count) in batches {
        simulation.publish(at, TenantNo(0), vec![NewEvent::default(); count]);
    }
    let mut log = vec![];
    let mut first = None;
    while let Some(turn) = simulation.step(Simulation::START.plus(for_ms)) {
        for grant in turn.changes.iter().flat_map(|changes| &changes.grants) {
            let is_first = *first.get_or_insert(grant.delivery) == grant.delivery;
            log.push((simulation.now().since(Simulation::START), is_first));
            simulation.respond(&tenant, grant, status(is_first).into());
        }
    }
    log
}

fn times(log: &[(u64, bool)]) -> Vec<u64> {
    log.iter().map(|(at, _)| *at).collect()
}

#[test]
fn a_bad_event_among_good_ones_gets_the_stated_attempts_in_the_stated_time() {
    for policy in [Policy::paced(), Policy::ordered(), Policy::durable()].map(exact) {
        let within_each_wait = policy
            .retry_delays_ms
            .iter()
            .scan(0, |at, delay| Some(std::mem::replace(at, *at + delay)));
        let batches: Vec<_> = [(0, 1)]
            .into_iter()
            .chain(within_each_wait.map(|at| (at + SECOND, 1)))
            .collect();
        let mut log = log(
            &policy,
            &batches,
            |first| if first { 500 } else { 200 },
            10 * DAY,
        );
        log.retain(|(_, first)| *first);
        let attempts = log.len();
        let last = log[log.len() - 1].0;
        assert_says(
            &policy,
            format!(
                "up to {attempts} attempts, over about {}.",
                ENGLISH.roughly(last)
            ),
        );
    }
}

#[test]
fn a_dead_receiver_under_a_breaker_that_holds_gets_the_stated_retries_until_the_stated_pause() {
    let policy = exact(Policy::durable());
    let times = times(&log(&policy, &[(0, 1)], |_| 500, 10 * DAY));
    let first = times[1];
    let wait = times[2] - times[1];
    let last = times[times.len() - 1];
    assert!(times[1..].windows(2).all(|pair| pair[1] - pair[0] == wait));
    let [first, wait, last] = [first, wait, last / HOUR * HOUR].map(|ms| ENGLISH.duration(ms));
    assert_says(
        &policy,
        format!("retried after about {first}, and then with {wait} between attempts"),
    );
    assert_says(
        &policy,
        format!("when every attempt has failed for {last} with deliveries pending"),
    );
}

#[test]
fn a_breaker_opens_after_the_stated_failures_for_the_stated_time() {
    for policy in [Policy::ordered(), Policy::durable()].map(exact) {
        // Publish an event every 100 ms until the breaker opens, and then one a second, so that a
        // delivery is due whenever the cooldown ends.
        let batches: Vec<_> = (0..20)
            .map(|n| n * 100)
            .chain((2..400).map(|n| n * SECOND - 100))
            .map(|at| (at, 1))
            .collect();
        let times = times(&log(&policy, &batches, |_| 500, 6 * MINUTE));
        let failures = times
            .windows(2)
            .position(|pair| pair[1] - pair[0] > SECOND)
            .unwrap()
            + 1;
        let rest = ENGLISH.duration(times[failures] - times[failures - 1]);
        assert_says(
            &policy,
            format!(
                "After {failures} failed requests in a row, no new request is started for {rest},"
            ),
        );
    }
}

#[test]
fn the_pace_keeps_to_each_window_and_to_twice_that_across_two() {
    let policy = Policy::paced();
    let most_within = |times: &[u64], ms| {
        (0..times.len())
            .map(|from| times[from..].partition_point(|at| *at < times[from] + ms))
            .max()
            .unwrap()
    };
    let burst = times(&log(&policy, &[(0, 1000)], |_| 200, HOUR));
    assert_says(
        &policy,
        format!(
            "at most {} deliveries in each window of 1 minute",
            most_within(&burst, MINUTE)
        ),
    );

    // The first event opens a window, which the next ones fill as it ends.
    let across = times(&log(
        &policy,
        &[(0, 1), (MINUTE - SECOND, 99), (MINUTE + SECOND, 1000)],
        |_| 200,
        HOUR,
    ));
    assert_eq!(
        (
            most_within(&across, 3 * SECOND),
            most_within(&across, MINUTE)
        ),
        (199, 199)
    );
    assert_says(&policy, "up to 200 can arrive within moments".into());
}
