//! This replica's dispatchers: their offers, the way from a turn to their streams, and the evidence on their health.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use malote_rules::decisions::fleet::{Credit, Evidence, Offer, Roster};
use malote_rules::decisions::{Fate, Grant, Outcome};
use malote_rules::domain::{Amount, DispatcherTag};
use tokio::sync::mpsc;

use super::{Leased, Placed, Scheduler, lock};

/// The streams that have credit on offer.
#[derive(Default)]
pub struct Streams {
    outlets: Outlets,
    opened: u64,
    /// As of the last roll call.
    roster: Roster,
    /// What turns have learned since, by dispatcher and by whether it is of probes.
    evidence: HashMap<(DispatcherTag, bool), Evidence>,
}

/// The streams at one moment. A turn works with a copy, and so needs no lock while it decides.
#[derive(Clone, Default)]
pub struct Outlets {
    offers: Arc<[Arc<Offer>]>,
    /// One for each offer. Credit bounds what is in such a channel.
    senders: Arc<[mpsc::UnboundedSender<Vec<Leased>>]>,
    roster: Roster,
}

impl Streams {
    /// The streams as they are now.
    pub fn outlets(&self) -> Outlets {
        self.outlets.clone()
    }

    /// Whether no dispatcher takes leases here.
    pub fn is_empty(&self) -> bool {
        self.outlets.offers.is_empty()
    }

    /// Keeps evidence for the next roll call.
    pub fn add_evidence<'a>(&mut self, evidence: impl IntoIterator<Item = &'a Evidence>) {
        for new in evidence {
            let none = Evidence {
                reached: 0,
                missed: 0,
                ..*new
            };
            let sum = self
                .evidence
                .entry((new.dispatcher, new.of_probe))
                .or_insert(none);
            sum.reached = sum.reached.saturating_add(new.reached);
            sum.missed = sum.missed.saturating_add(new.missed);
        }
    }

    /// The evidence since the last roll call.
    pub fn take_evidence(&mut self) -> Vec<Evidence> {
        self.evidence
            .drain()
            .map(|(_, evidence)| evidence)
            .collect()
    }

    /// Follows the verdicts of a roll call.
    pub fn follow(&mut self, roster: Roster) {
        self.outlets
            .offers
            .iter()
            .for_each(|offer| offer.set_suspect(roster.is_suspect(offer.dispatcher)));
        self.roster = roster;
        self.replace(|_| true, None);
    }

    /// Keeps some of the streams, and perhaps adds one.
    fn replace(
        &mut self,
        keeps: impl Fn(&Offer) -> bool,
        new: Option<(Arc<Offer>, mpsc::UnboundedSender<Vec<Leased>>)>,
    ) {
        let all = self
            .outlets
            .offers
            .iter()
            .cloned()
            .zip(self.outlets.senders.iter().cloned());
        let (offers, senders): (Vec<_>, Vec<_>) =
            all.filter(|(offer, _)| keeps(offer)).chain(new).unzip();
        let roster = self
            .roster
            .with(offers.iter().map(|offer| offer.dispatcher));
        self.outlets = Outlets {
            offers: offers.into(),
            senders: senders.into(),
            roster,
        };
    }
}

impl Outlets {
    /// Their credit.
    pub fn credit(&self) -> Credit {
        Credit::new(self.offers.clone())
    }

    /// The dispatchers of all replicas.
    pub fn roster(&self) -> Roster {
        self.roster.clone()
    }

    /// Gives back the credit of a lease that its dispatcher will never see.
    pub fn refund(&self, grant: &Grant) {
        self.offers
            .iter()
            .filter(|it| it.stream == grant.stream)
            .for_each(|it| it.add(Amount::of_lease(grant.bytes)));
    }

    /// Sends committed leases to their streams, and returns those that are for a consumer.
    pub fn send(self, mut leases: Vec<Leased>) -> Vec<Leased> {
        for (offer, sender) in self.offers.iter().zip(self.senders.iter()) {
            let own: Vec<_> = leases
                .extract_if(.., |lease| lease.grant.stream == offer.stream)
                .collect();
            if !own.is_empty() {
                // The stream's end takes what is left in its channel, so this fails only if its task is gone.
                sender.send(own).ok();
            }
        }
        leases
    }
}

/// A dispatcher's stream, as the scheduler knows it.
pub struct Stream {
    offer: Arc<Offer>,
    leases: mpsc::UnboundedReceiver<Vec<Leased>>,
    scheduler: Scheduler,
}

impl Scheduler {
    /// Takes on a dispatcher of this size, with no credit yet.
    pub fn open_stream(&self, dispatcher: DispatcherTag, capacity: Amount) -> Stream {
        let (sender, leases) = mpsc::unbounded_channel();
        let mut streams = lock(&self.0.streams);
        streams.opened += 1;
        let offer = Arc::new(Offer::new(streams.opened, dispatcher, capacity));
        offer.set_suspect(streams.roster.is_suspect(dispatcher));
        streams.replace(|_| true, Some((offer.clone(), sender)));
        Stream {
            offer,
            leases,
            scheduler: self.clone(),
        }
    }

    /// Whether it has had no use of any shard for some seconds, so that dispatchers are better off elsewhere.
    pub fn is_cut_off(&self) -> bool {
        let shards = self.shards();
        !shards.is_empty()
            && shards
                .iter()
                .all(|shard| lock(&shard.planner).is_cut_off(Instant::now()))
    }

    /// How much longer than its timeout a lease lasts.
    pub fn lease_margin_ms(&self) -> u64 {
        self.0.settings.lease_margin_ms
    }

    /// Ends leases that nobody got. If even that fails, they run out.
    pub(super) fn withdraw(&self, outcomes: Vec<(Placed, Outcome)>) {
        self.report(outcomes, || ()).ok();
    }
}

impl Stream {
    /// Adds to its credit.
    pub fn offer(&self, credit: Amount) {
        if credit != Amount::default() {
            self.offer.add(credit);
            self.scheduler.0.wake.notify_one();
        }
    }

    /// Whether its dispatcher gets only probes.
    pub fn is_suspect(&self) -> bool {
        self.offer.is_suspect()
    }

    /// Voids its credit, for good. Turns that are under way may still send leases.
    pub fn withdraw(&self) {
        self.offer.withdraw();
        lock(&self.scheduler.0.streams).replace(|offer| offer.stream != self.offer.stream, None);
    }

    /// The next leases, or `None` once its credit is withdrawn and no more can come.
    pub async fn next(&mut self) -> Option<Vec<Leased>> {
        self.leases.recv().await
    }

    /// Ends these leases, which were taken from it but not sent, and those that were not taken.
    pub async fn close(mut self, unsent: Vec<Leased>) {
        self.withdraw();
        let mut next = Some(unsent);
        while let Some(leases) = next {
            let outcomes = leases.into_iter().map(|it| {
                (
                    (it.shard, it.tenant),
                    Outcome::of(&it.grant, Fate::Withdrawn),
                )
            });
            self.scheduler.withdraw(outcomes.collect());
            next = self.next().await;
        }
    }
}
