//! Answers "is it us or them?" from the state of the fleet, the last minutes of traffic and the
//! failing webhooks. The console puts the answer into words.

use std::collections::{BTreeMap, BTreeSet};

use malote_proto::v1::{FailingWebhook, Fleet, ListFailingResponse, Minute};
use malote_rules::domain::{HOUR, MINUTE, Time};

use super::traffic::{TrafficCounts, age_ms};

/// The fleet is behind once a due delivery has waited longer than this for a dispatcher. The alert
/// has the same threshold.
const BEHIND_MS: u64 = MINUTE;

/// Whose fault any trouble is, and the evidence.
pub struct Verdict {
    pub blame: Blame,
    /// The traffic of the last [`Verdict::RECENT_MS`].
    pub recent: TrafficCounts,
    /// The number of connected dispatchers.
    pub dispatchers: usize,
}

/// The possible verdicts. The first one that applies is given: problems on our side come before the
/// receivers', because they also make webhooks fail.
#[derive(Debug, PartialEq)]
pub enum Blame {
    /// An operator has stopped all sending. The fleet may have problems besides.
    Held(Vec<FleetProblem>),
    /// The fleet has at least one problem.
    Us(Vec<FleetProblem>, Option<Outbreak>),
    /// The fleet looks healthy, but unrelated receivers have begun to fail together.
    ProbablyUs(Outbreak),
    /// The fleet is healthy, and some receivers are failing.
    Them(FailingSummary),
    /// Nothing is failing.
    Nobody,
}

/// Something that is plainly wrong on our side.
#[derive(Debug, PartialEq)]
pub enum FleetProblem {
    /// A database node is down, and with it the shards of this many tenants.
    NodeDown {
        node: String,
        tenants: u64,
    },
    NoDispatcher,
    /// Due deliveries wait too long. `desired` and `connected` count dispatchers.
    Behind {
        waited_ms: u64,
        desired: u32,
        connected: usize,
    },
    /// This many dispatchers can't reach receivers that other dispatchers reach.
    SuspectDispatchers(usize),
}

/// Most attempts fail, and the webhooks of many tenants, on many hosts, began to fail recently.
///
/// Unrelated receivers seldom fail at once, so the cause is probably ours. When every dispatcher
/// has the same fault, none stands out as suspect, and an outbreak is the only sign.
#[derive(Debug, PartialEq)]
pub struct Outbreak {
    pub tenants: usize,
    pub hosts: usize,
}

/// A summary of the first page of failing webhooks.
#[derive(Debug, PartialEq)]
pub struct FailingSummary {
    pub webhooks: usize,
    /// Whether more webhooks are failing than were counted.
    pub has_more: bool,
    pub tenants: usize,
    /// The host that more than half of the webhooks share, if any, and how many share it.
    pub main_host: Option<(String, usize)>,
}

impl Verdict {
    /// How far back a verdict looks at the traffic.
    pub const RECENT_MS: u64 = 5 * MINUTE;

    pub(super) fn new(
        fleet: &Fleet,
        minutes: &[Minute],
        failing: &ListFailingResponse,
        now: Time,
    ) -> Self {
        let mut recent = TrafficCounts::default();
        for minute in minutes {
            if age_ms(minute.start, now) <= Self::RECENT_MS {
                recent.include(minute);
            }
        }
        let problems = problems(fleet);
        let blame = match Outbreak::detect(&recent, &failing.data, now) {
            _ if fleet.held => Blame::Held(problems),
            outbreak if !problems.is_empty() => Blame::Us(problems, outbreak),
            Some(outbreak) => Blame::ProbablyUs(outbreak),
            None if failing.data.is_empty() => Blame::Nobody,
            None => Blame::Them(FailingSummary::of(failing)),
        };
        Self {
            blame,
            recent,
            dispatchers: fleet.dispatchers.len(),
        }
    }
}

fn problems(fleet: &Fleet) -> Vec<FleetProblem> {
    let mut tenants_by_node = BTreeMap::<_, u64>::new();
    for shard in fleet.shards.iter().filter(|shard| shard.down) {
        *tenants_by_node.entry(shard.node().to_owned()).or_default() += shard.tenants;
    }
    let mut problems = Vec::from_iter(
        tenants_by_node
            .into_iter()
            .map(|(node, tenants)| FleetProblem::NodeDown { node, tenants }),
    );
    if fleet.dispatchers.is_empty() {
        problems.push(FleetProblem::NoDispatcher);
    } else if !fleet.held && fleet.oldest_due_ms > BEHIND_MS {
        problems.push(FleetProblem::Behind {
            waited_ms: fleet.oldest_due_ms,
            desired: fleet.desired_dispatchers,
            connected: fleet.dispatchers.len(),
        });
    }
    let suspects = fleet.dispatchers.iter().filter(|it| it.suspect).count();
    if suspects > 0 {
        problems.push(FleetProblem::SuspectDispatchers(suspects));
    }
    problems
}

impl Outbreak {
    /// A webhook is part of an outbreak only if it began to fail at most this long ago.
    pub const WINDOW_MS: u64 = HOUR;
    /// An outbreak takes at least this many hosts, and at least this many tenants.
    const MIN_SPREAD: usize = 5;

    fn detect(recent: &TrafficCounts, failing: &[FailingWebhook], now: Time) -> Option<Self> {
        let newly_failing = failing
            .iter()
            .filter(|webhook| age_ms(webhook.since, now) <= Self::WINDOW_MS);
        let hosts = BTreeSet::from_iter(newly_failing.clone().map(host)).len();
        let tenants = BTreeSet::from_iter(newly_failing.map(|webhook| &webhook.tenant_id)).len();
        let most_attempts_fail = recent.failed_attempts * 2 > recent.attempts;
        (most_attempts_fail && hosts.min(tenants) >= Self::MIN_SPREAD)
            .then_some(Self { tenants, hosts })
    }
}

impl FailingSummary {
    fn of(failing: &ListFailingResponse) -> Self {
        let webhooks = failing.data.len();
        let mut by_host = BTreeMap::<_, usize>::new();
        for webhook in &failing.data {
            *by_host.entry(host(webhook)).or_default() += 1;
        }
        Self {
            webhooks,
            has_more: failing.next_cursor.is_some(),
            tenants: BTreeSet::from_iter(failing.data.iter().map(|it| &it.tenant_id)).len(),
            main_host: by_host
                .into_iter()
                .find(|(_, count)| *count > 1 && count * 2 > webhooks),
        }
    }
}

fn host(webhook: &FailingWebhook) -> String {
    url::Url::parse(&webhook.url)
        .ok()
        .and_then(|url| url.host_str().map(String::from))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use malote_proto::v1::Dispatcher;
    use malote_rules::domain::DAY;

    use super::*;
    use crate::service::timestamp;

    const NOW: Time = Time(1_800_000_000_000);

    /// Nine webhooks, spread over `tenants` and `hosts`, that began to fail `age` ago.
    fn failing(tenants: usize, hosts: usize, age: u64) -> ListFailingResponse {
        let webhook = |n| FailingWebhook {
            tenant_id: format!("tenant-{}", n % tenants),
            url: format!("https://host-{}.example/hooks", n % hosts),
            since: Some(timestamp(NOW.minus(age))),
            ..Default::default()
        };
        ListFailingResponse {
            data: (0..9).map(webhook).collect(),
            next_cursor: None,
        }
    }

    fn healthy() -> Fleet {
        Fleet {
            dispatchers: vec![Dispatcher::default()],
            ..Default::default()
        }
    }

    /// The verdict when `failed` of the last minute's 100 attempts failed. All of yesterday's
    /// failed too, which must not count.
    fn blame(fleet: &Fleet, failed: u64, failing: ListFailingResponse) -> Blame {
        let minute = |age, failed_attempts| Minute {
            start: Some(timestamp(NOW.minus(age))),
            attempts: 100,
            failed_attempts,
            ..Default::default()
        };
        let verdict = Verdict::new(
            fleet,
            &[minute(DAY, 100), minute(MINUTE, failed)],
            &failing,
            NOW,
        );
        assert_eq!(verdict.recent.failed_attempts, failed);
        verdict.blame
    }

    #[test]
    fn the_fleet_is_blamed_for_its_own_problems_unless_it_is_held() {
        let none = ListFailingResponse::default;
        let us = |problem| Blame::Us(vec![problem], None);
        assert_eq!(blame(&healthy(), 1, none()), Blame::Nobody);
        assert_eq!(
            blame(&Fleet::default(), 0, none()),
            us(FleetProblem::NoDispatcher)
        );

        let mut fleet = healthy();
        fleet.dispatchers[0].suspect = true;
        assert_eq!(
            blame(&fleet, 0, none()),
            us(FleetProblem::SuspectDispatchers(1))
        );

        let mut fleet = healthy();
        fleet.oldest_due_ms = 2 * MINUTE;
        let behind = FleetProblem::Behind {
            waited_ms: 2 * MINUTE,
            desired: 0,
            connected: 1,
        };
        assert_eq!(blame(&fleet, 0, failing(1, 1, DAY)), us(behind));
        fleet.held = true;
        assert_eq!(blame(&fleet, 0, none()), Blame::Held(vec![]));
    }

    #[test]
    fn receivers_are_blamed_unless_many_unrelated_ones_begin_to_fail_together() {
        let fleet = healthy();
        let them = |tenants, main_host| {
            Blame::Them(FailingSummary {
                webhooks: 9,
                has_more: false,
                tenants,
                main_host,
            })
        };
        let outbreak = Outbreak {
            tenants: 9,
            hosts: 9,
        };
        assert_eq!(
            blame(&fleet, 90, failing(9, 9, MINUTE)),
            Blame::ProbablyUs(outbreak)
        );
        assert_eq!(blame(&fleet, 10, failing(9, 9, MINUTE)), them(9, None));
        assert_eq!(blame(&fleet, 90, failing(9, 9, DAY)), them(9, None));
        assert_eq!(blame(&fleet, 90, failing(1, 9, MINUTE)), them(1, None));
        let one_host = Some(("host-0.example".into(), 9));
        assert_eq!(blame(&fleet, 90, failing(9, 1, MINUTE)), them(9, one_host));
    }
}
