//! The dispatchers that are connected to this replica: the credit that they offer, the channels
//! from turns to their streams, and the evidence on their health.

use std::collections::HashMap;
use std::sync::Arc;

use malote_rules::decisions::Grant;
use malote_rules::decisions::fleet::{Credit, Evidence, Offer, Roster};
use malote_rules::domain::{Amount, DispatcherTag};
use tokio::sync::mpsc;

use super::leases::Leased;

/// The streams that have credit on offer.
#[derive(Default)]
pub struct Streams {
    outlets: Outlets,
    /// How many streams have been opened. It gives each its number.
    opened: u64,
    /// The dispatchers of all replicas, as of the last heartbeat.
    roster: Roster,
    /// The evidence that turns have gathered since the last heartbeat, by dispatcher and by whether
    /// the attempts were probes.
    evidence: HashMap<(DispatcherTag, bool), Evidence>,
}

/// A snapshot of the streams. A turn works with its own copy, and so needs no lock while it
/// decides.
#[derive(Clone, Default)]
pub struct Outlets {
    offers: Arc<[Arc<Offer>]>,
    /// The channel to each offer's stream, in the order of `offers`. The channels need no bound,
    /// since a stream's credit limits what is sent to it.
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

    /// Adds a stream that has no credit yet, and whose leases go to `sender`.
    pub fn open(
        &mut self,
        dispatcher: DispatcherTag,
        capacity: Amount,
        sender: mpsc::UnboundedSender<Vec<Leased>>,
    ) -> Arc<Offer> {
        self.opened += 1;
        let offer = Arc::new(Offer::new(self.opened, dispatcher, capacity));
        offer.set_suspect(self.roster.is_suspect(dispatcher));
        self.replace(|_| true, Some((offer.clone(), sender)));
        offer
    }

    /// Removes the stream that made this offer.
    pub fn remove(&mut self, offer: &Offer) {
        self.replace(|other| other.stream != offer.stream, None);
    }

    /// Keeps evidence for the next heartbeat.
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

    /// Takes the evidence that was gathered since the last heartbeat.
    pub fn take_evidence(&mut self) -> Vec<Evidence> {
        self.evidence
            .drain()
            .map(|(_, evidence)| evidence)
            .collect()
    }

    /// Adopts the roster that a heartbeat has read, and marks the streams of suspect dispatchers.
    pub fn follow(&mut self, roster: Roster) {
        self.outlets
            .offers
            .iter()
            .for_each(|offer| offer.set_suspect(roster.is_suspect(offer.dispatcher)));
        self.roster = roster;
        self.replace(|_| true, None);
    }

    /// Makes a new snapshot of the streams that `keeps` accepts, and the `new` one if there is one.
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
    /// The credit that these streams offer.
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
                // A stream that closes empties its channel first, so this fails only if its task is
                // gone.
                sender.send(own).ok();
            }
        }
        leases
    }
}
