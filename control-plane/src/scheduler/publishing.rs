//! The way of a batch of events: matched outside any transaction, and then stored by a turn that checks the match.

use std::collections::{BTreeSet, HashMap};

use tokio::sync::oneshot;

use super::driver::Waiter;
use super::{Error, Scheduler};
use crate::domain::{NewEvent, Published, TenantId};
use crate::limits;
use crate::rules::{Answer, Input, Publication};

impl Scheduler {
    /// Publishes a batch, all or nothing, and answers once it is committed.
    pub async fn publish(&self, events: Vec<(TenantId, NewEvent)>) -> Result<Vec<Published>, Error> {
        if events.is_empty() {
            return Ok(vec![]);
        }
        let unmatched = |(tenant, event)| Publication { tenant, event, subscribers: vec![], matched: None };
        let mut batch: Vec<_> = events.into_iter().map(unmatched).collect();
        let mut outdated = HashMap::new();
        for _ in 0..limits::MATCHES_WITHOUT_LOCK {
            batch = self.0.matcher.run(batch, |tenant, version| outdated.get(tenant) == Some(&version)).await?;
            let (answer, answered) = oneshot::channel();
            self.submit([(Input::Publish(batch), Waiter::Publisher(answer))])
                .inspect_err(|_| metrics::counter!("malote_publishes_refused_total").increment(1))?;
            let (Input::Publish(returned), answer) = answered.await.map_err(|_| Error::Overloaded)? else {
                unreachable!("a publisher gets its own input back")
            };
            let tenants = match answer? {
                Answer::Outdated(tenants) => BTreeSet::from_iter(tenants),
                answer => return published(answer),
            };
            let stale = returned.iter().filter(|publication| tenants.contains(&publication.tenant));
            outdated = stale.map(|publication| (publication.tenant.clone(), publication.matched)).collect();
            batch = returned;
        }
        self.publish_under_lock(batch).await
    }

    /// For tenants whose webhooks change faster than a match can reach its turn, as during an import.
    async fn publish_under_lock(&self, batch: Vec<Publication>) -> Result<Vec<Published>, Error> {
        let tenants = BTreeSet::from_iter(batch.iter().map(|publication| publication.tenant.clone()));
        let solo = self.solo_turn(&Vec::from_iter(tenants), limits::LOCK_TIMEOUT).await?;
        let current: HashMap<_, _> = solo.turn.locked().iter().map(|it| (it.id.clone(), it.webhooks_version)).collect();
        let batch = self.0.matcher.run(batch, |tenant, version| current.get(tenant).copied() != version).await?;
        solo.play(vec![Input::Publish(batch)]).await?.0.pop().map_or(Err(Error::Busy), published)
    }
}

fn published(answer: Answer) -> Result<Vec<Published>, Error> {
    match answer {
        Answer::Published(results) => Ok(results),
        Answer::Refused(refusal) => Err(Error::Refused(refusal)),
        Answer::Outdated(_) | Answer::Reply(_) => Err(Error::Busy),
    }
}
