//! What a dispatcher does: it offers credit, makes requests, and keeps each outcome until a replica
//! acknowledges it.

use std::sync::Arc;

use malote_rules::decisions::fleet::Offer;
use malote_rules::decisions::{Fate, Grant, Input, Outcome};
use malote_rules::domain::*;
use malote_rules::simulation::Response;

use super::dispatcher::{Dispatcher, Request};
use super::replica::Waiter;
use super::world::{Happening, World};

impl World {
    /// Adds a healthy dispatcher to a replica.
    pub fn add_dispatcher(&mut self, replica: usize, slots: u64) {
        let tag = DispatcherTag(self.dispatchers.len() as u32);
        self.dispatchers.push(Dispatcher::new(
            tag,
            Amount {
                slots,
                bytes: 64 << 20,
            },
        ));
        self.connect(self.dispatchers.len() - 1, replica);
    }

    /// Opens a stream to a replica in place of the dispatcher's last one, and repeats the outcomes
    /// that are not acknowledged.
    pub fn connect(&mut self, at: usize, replica: usize) {
        let stream = self.next_number();
        let dispatcher = &mut self.dispatchers[at];
        dispatcher.closed = false;
        let offer = Arc::new(Offer::new(stream, dispatcher.tag, dispatcher.capacity));
        offer.add(
            dispatcher
                .in_flight
                .values()
                .fold(dispatcher.capacity, |free, it| {
                    free - Amount::of_lease(it.bytes)
                }),
        );
        if let Some((left, old)) = dispatcher.stream.replace((replica, offer.clone())) {
            old.withdraw();
            let others = self.replicas[left]
                .offers
                .iter()
                .filter(|offer| offer.stream != old.stream);
            self.replicas[left].offers = others.cloned().collect();
        }
        self.replicas[replica].offers = self.replicas[replica]
            .offers
            .iter()
            .cloned()
            .chain([offer])
            .collect();
        for request in Vec::from_iter(dispatcher.unacknowledged.keys().copied()) {
            self.report(at, request);
        }
    }

    /// Leaves a frozen replica for one that is awake, or tries again in a second.
    pub fn reconnect(&mut self, at: usize) {
        let current = self.dispatchers[at].stream.as_ref().unwrap().0;
        let is_awake = |replica: &usize| self.replicas[*replica].frozen_until <= self.now;
        if is_awake(&current) && !self.dispatchers[at].closed {
            return;
        }
        match (0..self.replicas.len()).find(is_awake) {
            Some(replica) => self.connect(at, replica),
            None => {
                self.dispatchers[at].closed = true;
                self.after(SECOND, Happening::Reconnect(at));
            }
        }
    }

    /// Gives a committed lease to the dispatcher of its stream, if that is still open.
    pub fn send(&mut self, replica: usize, tenant: TenantNo, grant: &Grant) {
        let has_stream = |it: &Dispatcher| {
            it.stream
                .as_ref()
                .is_some_and(|(_, offer)| offer.stream == grant.stream)
        };
        let Some(at) = self
            .dispatchers
            .iter()
            .position(|it| has_stream(it) && !it.closed)
        else {
            let id = self.tenants[tenant.0 as usize].id.clone();
            let outcomes = Input::Outcomes(id, vec![Outcome::of(grant, Fate::Withdrawn)]);
            return self.after(0, Happening::Submit(replica, outcomes, Waiter::Nobody));
        };
        // The dispatcher hands back a lease that is so late that it might run out mid-request.
        let is_late = self.time() > grant.lease.at.plus(10 * SECOND);
        let sickness = self.dispatchers[at]
            .sickness
            .filter(|sickness| tenant.0 % sickness.every_nth_tenant == 0);
        let response = sickness.map_or(self.receivers[tenant.0 as usize], |sickness| {
            sickness.response
        });
        let response = if is_late {
            Response::HandBack
        } else {
            response
        };
        let (took_ms, outcome) = response.outcome(grant);
        if response != Response::HandBack {
            self.record.request(tenant, grant, response, self.now);
        }

        let number = self.next_number();
        let dispatcher = &mut self.dispatchers[at];
        dispatcher.leased += 1;
        dispatcher.in_flight.insert(
            number,
            Request {
                tenant,
                bytes: grant.bytes,
                outcome: outcome.unwrap(),
            },
        );
        assert!(
            dispatcher.in_flight.len() as u64 <= dispatcher.capacity.slots,
            "a lease without credit"
        );
        // A lease that is handed back is kept for a moment, since it may come straight back.
        self.after(
            if response == Response::HandBack {
                250
            } else {
                took_ms
            },
            Happening::Answer(at, number),
        );
    }

    pub fn end_request(&mut self, at: usize, number: u64) {
        let dispatcher = &mut self.dispatchers[at];
        let request = dispatcher.in_flight.remove(&number).unwrap();
        dispatcher
            .stream
            .as_ref()
            .unwrap()
            .1
            .add(Amount::of_lease(request.bytes));
        dispatcher.unacknowledged.insert(number, request);
        self.report(at, number);
    }

    /// Only what is committed is acknowledged.
    pub fn acknowledge(&mut self, at: usize, number: u64) {
        let Some(Request {
            tenant, outcome, ..
        }) = self.dispatchers[at].unacknowledged.remove(&number)
        else {
            return;
        };
        let lease = self.tenants[tenant.0 as usize]
            .row(outcome.delivery)
            .and_then(|row| row.progress.lease);
        assert!(
            lease.is_none_or(|lease| lease.token != outcome.token),
            "an outcome was acknowledged, not recorded"
        );
    }

    fn report(&mut self, at: usize, number: u64) {
        let dispatcher = &self.dispatchers[at];
        let request = &dispatcher.unacknowledged[&number];
        let replica = dispatcher.stream.as_ref().unwrap().0;
        if !dispatcher.closed {
            let input = Input::Outcomes(
                self.tenants[request.tenant.0 as usize].id.clone(),
                vec![request.outcome.clone()],
            );
            self.after(
                0,
                Happening::Submit(replica, input, Waiter::Reporter(at, number)),
            );
        }
    }
}
