//! Everything that an operator who was just paged needs to know. Only the console asks for it.

use malote_proto::v1;
use malote_rules::domain::Time;

use super::traffic::Traffic;
use super::verdict::Verdict;
use crate::service::{Caller, Error, PAGE_ROWS, Service};

/// The state of the fleet, and whose fault any trouble is.
pub struct Diagnosis {
    pub fleet: v1::Fleet,
    pub verdict: Verdict,
    pub traffic: Traffic,
    /// The failing webhooks with the biggest backlogs. `None` while a shard is down.
    pub failing: Option<Vec<v1::FailingWebhook>>,
}

impl Service {
    /// Judges the fleet, and adds up the traffic of the `hours` before `now`. `hours` must be at
    /// least 1.
    pub async fn diagnose_fleet(
        &self,
        caller: &Caller,
        hours: u64,
        now: Time,
    ) -> Result<Diagnosis, Error> {
        let first_page = v1::ListFailingRequest {
            limit: Some(PAGE_ROWS),
            cursor: String::new(),
        };
        let (fleet, activity, failing) = tokio::join!(
            self.get_fleet(caller, Default::default()),
            self.get_activity(caller, Default::default()),
            self.list_failing(caller, first_page),
        );
        let fleet = fleet?.fleet.unwrap_or_default();
        let minutes = activity?.data;
        // Listing the failing webhooks needs every shard, and a diagnosis is needed most when a
        // shard is down. So in that case the list is left out, and its error is ignored.
        let all_shards_up = fleet.shards.iter().all(|shard| !shard.down);
        let failing = if all_shards_up {
            failing?
        } else {
            v1::ListFailingResponse::default()
        };
        Ok(Diagnosis {
            verdict: Verdict::new(&fleet, &minutes, &failing, now),
            traffic: Traffic::new(&minutes, hours, now),
            failing: all_shards_up.then_some(failing.data),
            fleet,
        })
    }
}
