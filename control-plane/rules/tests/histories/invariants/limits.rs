//! A tenant's pace and its webhooks' rate limits are never exceeded.

use std::collections::BTreeMap;

use malote_rules::decisions::Changes;
use malote_rules::domain::*;
use malote_rules::simulation::StoredTenant;

use super::sending::is_by_hand;
use crate::generator::Request;

/// What one tenant has used of its limits since each was last changed.
#[derive(Default)]
pub struct Limits {
    pace: Option<Pace>,
    /// The start of the pace's latest window, and the first attempts leased in it.
    window: Option<(Time, u32)>,
    /// Each webhook's rate limit, and the sorted times at which requests started under it.
    starts: BTreeMap<WebhookNo, (RateLimit, Vec<Time>)>,
}

impl Limits {
    /// No span of a rate limit's length has more requests start than the limit allows. This goes by
    /// when receivers see the requests, which the rules do not know. Tests do not count.
    pub fn check_rates(&mut self, requests: &[Request], tenant: &StoredTenant) {
        let limit_of = |webhook: &WebhookNo| tenant.setup.webhooks[webhook].options.rate_limit;
        self.starts
            .retain(|webhook, (limit, _)| limit_of(webhook) == Some(*limit));
        for request in requests.iter().filter(|it| it.tenant == tenant.no) {
            let webhook = request.delivery.webhook;
            let is_test = tenant.row(request.delivery).is_some_and(Pending::is_test);
            let Some(limit) = limit_of(&webhook).filter(|_| !is_test) else {
                continue;
            };
            let (_, starts) = self.starts.entry(webhook).or_insert((limit, vec![]));
            starts.push(request.starts_at);
            starts.sort_unstable();
            for run in starts.windows(limit.requests as usize + 1) {
                let span_ms = run[run.len() - 1].since(run[0]);
                assert!(span_ms >= limit.per_ms, "{limit:?} was exceeded by {run:?}");
            }
        }
    }

    /// No window of the pace gets more than its share, and windows do not overlap.
    pub fn check_pace(&mut self, changes: &Changes, tenant: &StoredTenant, now: Time) {
        let pace = tenant.config.policy.pace;
        if std::mem::replace(&mut self.pace, pace) != pace {
            self.window = None;
        }
        let Some(Pace { deliveries, per_ms }) = pace else {
            return;
        };
        let rows = changes
            .grants
            .iter()
            .filter_map(|grant| tenant.row(grant.delivery));
        for _ in rows.filter(|row| row.is_untried() && !is_by_hand(row)) {
            let start = tenant
                .state
                .pace
                .expect("a first attempt starts a window")
                .start;
            assert!(start <= now && now < start.plus(per_ms));
            let (previous, used) = self.window.unwrap_or((start, 0));
            assert!(
                start == previous || start >= previous.plus(per_ms),
                "windows overlap"
            );
            let used = if start == previous { used + 1 } else { 1 };
            assert!(used <= deliveries, "the pace was exceeded");
            self.window = Some((start, used));
        }
    }
}
