//! The answer to "is it us or them?", from the fleet, the last minutes of traffic and the failing webhooks.

use std::collections::{BTreeMap, BTreeSet};

use malote_proto::v1::{FailingWebhook, Fleet, ListFailingResponse, Minute};
use malote_rules::domain::{HOUR, MINUTE, Time};

use super::operator::{ENGLISH, time};
use super::words::counted;

/// The traffic that the verdict goes by.
const VERDICT_TRAFFIC_MS: u64 = 5 * MINUTE;
/// The wait for a dispatcher from which the fleet is falling behind, as in the alert.
const VERDICT_BEHIND_MS: u64 = MINUTE;
/// The hosts, and the tenants, that must have begun to fail together before the verdict looks for the cause on our
/// side.
const VERDICT_HOSTS: usize = 5;
/// How recently they must have begun.
const VERDICT_TOGETHER_MS: u64 = HOUR;

/// Whose trouble it is, if anybody's.
pub struct Verdict {
    /// `good`, `warn` or `bad`.
    pub tone: &'static str,
    pub title: &'static str,
    /// The evidence, and what to do about it.
    pub reasons: Vec<String>,
}

impl Verdict {
    /// Trouble on our side comes first, since it also makes webhooks fail.
    pub fn new(
        fleet: &Fleet,
        minutes: &[Minute],
        failing: &ListFailingResponse,
        now: Time,
    ) -> Self {
        let traffic = Traffic::recent(minutes, now);
        let (ours, together) = (ours(fleet), failing_together(&traffic, &failing.data, now));
        let (tone, title, reasons) = match together {
            _ if fleet.held => {
                let held = "Events are accepted, nothing is sent, and no attempt is spent, until it is released.";
                (
                    "warn",
                    "The fleet is held",
                    [vec![held.into()], ours].concat(),
                )
            }
            _ if !ours.is_empty() => ("bad", "It’s us", ours.into_iter().chain(together).collect()),
            Some(together) => ("bad", "It’s probably us", vec![together]),
            None if failing.data.is_empty() => (
                "good",
                "All is well",
                vec![keeping_up(fleet), traffic.sentence()],
            ),
            None => (
                "warn",
                "It’s them",
                vec![theirs(failing), keeping_up(fleet), traffic.sentence()],
            ),
        };
        Self {
            tone,
            title,
            reasons,
        }
    }
}

/// The attempts of the last minutes.
struct Traffic {
    attempts: u64,
    failed: u64,
}

impl Traffic {
    fn recent(minutes: &[Minute], now: Time) -> Self {
        let recent = minutes
            .iter()
            .filter(|minute| now.since(time(minute.start)) <= VERDICT_TRAFFIC_MS);
        let (attempts, failed) = recent.fold((0, 0), |sum, it| {
            (sum.0 + it.attempts, sum.1 + it.failed_attempts)
        });
        Self { attempts, failed }
    }

    fn sentence(&self) -> String {
        let period = ENGLISH.duration(VERDICT_TRAFFIC_MS);
        if self.attempts == 0 {
            return format!("Nothing was sent in the last {period}.");
        }
        let share = ENGLISH.percent(self.failed as f64 / self.attempts as f64);
        format!(
            "In the last {period}, {share} of {} failed.",
            counted(self.attempts, "attempt")
        )
    }
}

/// What is plainly wrong on our side.
fn ours(fleet: &Fleet) -> Vec<String> {
    let mut down = BTreeMap::<_, u64>::new();
    fleet
        .shards
        .iter()
        .filter(|shard| shard.down)
        .for_each(|shard| *down.entry(shard.node()).or_default() += shard.tenants);
    let mut reasons = Vec::from_iter(down.into_iter().map(|(node, tenants)| {
        format!(
            "The database node {node} is down. Nothing is accepted or sent for its {}.",
            counted(tenants, "tenant")
        )
    }));
    if fleet.dispatchers.is_empty() {
        reasons.push(
            "No dispatcher is connected. Read one’s log for a wrong token, URL or certificate."
                .into(),
        );
    } else if !fleet.held && fleet.oldest_due_ms > VERDICT_BEHIND_MS {
        reasons.push(format!(
            "Deliveries have waited {} for a dispatcher. The work needs {}, and has {}. If slots are free, look at the database.",
            ENGLISH.roughly(fleet.oldest_due_ms),
            counted(fleet.desired_dispatchers, "dispatcher"),
            fleet.dispatchers.len()
        ));
    }
    if let suspects @ 1.. = fleet
        .dispatchers
        .iter()
        .filter(|dispatcher| dispatcher.suspect)
        .count()
    {
        let suspects = counted(suspects, "suspect dispatcher");
        reasons.push(format!(
            "Receivers that others reach can’t be reached by {suspects}. Check its network, or replace it."
        ));
    }
    reasons
}

/// Unrelated receivers seldom fail at once. When every dispatcher has the same fault none is suspect, and this is the sign.
fn failing_together(traffic: &Traffic, failing: &[FailingWebhook], now: Time) -> Option<String> {
    let recent = failing
        .iter()
        .filter(|webhook| now.since(time(webhook.since)) <= VERDICT_TOGETHER_MS);
    let hosts = BTreeSet::from_iter(recent.clone().map(host)).len();
    let tenants = BTreeSet::from_iter(recent.map(|webhook| &webhook.tenant_id)).len();
    (traffic.failed * 2 > traffic.attempts && hosts.min(tenants) >= VERDICT_HOSTS).then(|| {
        format!(
            "{} Webhooks of {tenants} tenants, on {hosts} different hosts, began to fail within {}. Check DNS, egress \
             and your last deploy, and hold the fleet meanwhile.",
            traffic.sentence(),
            ENGLISH.duration(VERDICT_TOGETHER_MS)
        )
    })
}

/// Who is failing, and the host that most of them share, if they do.
fn theirs(failing: &ListFailingResponse) -> String {
    let mut by_host = BTreeMap::<_, usize>::new();
    for webhook in &failing.data {
        *by_host.entry(host(webhook)).or_default() += 1;
    }
    let shared = by_host
        .into_iter()
        .find(|(_, count)| *count > 1 && count * 2 > failing.data.len());
    let tenants = BTreeSet::from_iter(failing.data.iter().map(|webhook| &webhook.tenant_id)).len();
    format!(
        "{}{} of {} {} failing{}.",
        if failing.next_cursor.is_some() {
            "At least "
        } else {
            ""
        },
        counted(failing.data.len(), "webhook"),
        counted(tenants, "tenant"),
        if failing.data.len() == 1 { "is" } else { "are" },
        shared
            .map(|(host, count)| format!(", {count} of them at {host}"))
            .unwrap_or_default()
    )
}

fn keeping_up(fleet: &Fleet) -> String {
    format!(
        "Malote is keeping up, with {}.",
        counted(fleet.dispatchers.len(), "dispatcher")
    )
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

    use super::*;
    use malote_rules::domain::{DAY, MINUTE};
    use malote_server::service::timestamp;

    const NOW: Time = Time(1_800_000_000_000);

    /// Nine webhooks, spread over so many tenants and hosts, that began to fail so long ago.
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

    #[test]
    fn the_verdict_blames_us_only_on_evidence() {
        let healthy = Fleet {
            dispatchers: vec![Dispatcher::default()],
            ..Default::default()
        };
        let behind = Fleet {
            oldest_due_ms: 2 * MINUTE,
            ..healthy.clone()
        };
        let suspect = Fleet {
            dispatchers: vec![Dispatcher {
                suspect: true,
                ..Default::default()
            }],
            ..healthy.clone()
        };
        let none = ListFailingResponse::default;
        for (fleet, failed_attempts, failing, title, reason) in [
            (
                &healthy,
                1,
                none(),
                "All is well",
                "1% of 100 attempts failed",
            ),
            (&Fleet::default(), 0, none(), "It’s us", "No dispatcher"),
            (
                &behind,
                0,
                failing(1, 1, DAY),
                "It’s us",
                "waited 2 minutes",
            ),
            (&suspect, 0, none(), "It’s us", "1 suspect dispatcher"),
            (
                &Fleet {
                    held: true,
                    ..behind.clone()
                },
                0,
                none(),
                "The fleet is held",
                "until it is released",
            ),
            (
                &healthy,
                90,
                failing(9, 9, MINUTE),
                "It’s probably us",
                "on 9 different hosts",
            ),
            (
                &healthy,
                10,
                failing(9, 9, MINUTE),
                "It’s them",
                "9 webhooks of 9 tenants are failing.",
            ),
            (
                &healthy,
                90,
                failing(9, 9, DAY),
                "It’s them",
                "90% of 100 attempts",
            ),
            (
                &healthy,
                90,
                failing(1, 9, MINUTE),
                "It’s them",
                "of 1 tenant are",
            ),
            (
                &healthy,
                90,
                failing(9, 1, MINUTE),
                "It’s them",
                "9 of them at host-0.example",
            ),
        ] {
            let minute = |age, failed_attempts| Minute {
                start: Some(timestamp(NOW.minus(age))),
                attempts: 100,
                failed_attempts,
                ..Default::default()
            };
            let verdict = Verdict::new(
                fleet,
                &[minute(DAY, 100), minute(MINUTE, failed_attempts)],
                &failing,
                NOW,
            );
            assert_eq!(verdict.title, title, "{reason}");
            assert!(
                verdict.reasons.concat().contains(reason),
                "{reason} is not in {:?}",
                verdict.reasons
            );
        }
    }
}
