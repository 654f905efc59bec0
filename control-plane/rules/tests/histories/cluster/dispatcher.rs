//! The state of a dispatcher.

use std::collections::BTreeMap;
use std::sync::Arc;

use malote_rules::decisions::Outcome;
use malote_rules::decisions::fleet::Offer;
use malote_rules::domain::*;
use malote_rules::simulation::Response;

pub struct Dispatcher {
    pub tag: DispatcherTag,
    pub sickness: Option<Sickness>,
    /// How many leases the dispatcher has been given.
    pub leased: usize,
    pub capacity: Amount,
    /// The replica that it is connected to, and its offer there.
    pub stream: Option<(usize, Arc<Offer>)>,
    /// Whether it has given that stream up, and has no other yet.
    pub closed: bool,
    pub in_flight: BTreeMap<u64, Request>,
    pub unacknowledged: BTreeMap<u64, Request>,
}

/// What a sick dispatcher does instead of reaching a receiver, and which tenants that affects.
#[derive(Clone, Copy, Debug)]
pub struct Sickness {
    pub response: Response,
    pub every_nth_tenant: i32,
}

pub struct Request {
    pub tenant: TenantNo,
    pub bytes: u32,
    pub outcome: Outcome,
}

impl Dispatcher {
    pub fn new(tag: DispatcherTag, capacity: Amount) -> Self {
        Self {
            tag,
            sickness: None,
            leased: 0,
            capacity,
            stream: None,
            closed: false,
            in_flight: BTreeMap::new(),
            unacknowledged: BTreeMap::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        !self.closed && self.in_flight.is_empty() && self.unacknowledged.is_empty()
    }

    /// How many requests the dispatcher has in flight for a tenant.
    pub fn held_by(&self, tenant: usize) -> u64 {
        self.in_flight
            .values()
            .filter(|request| request.tenant.0 as usize == tenant)
            .count() as u64
    }

    /// An idle dispatcher has all its credit back: none was lost or made up.
    pub fn check_credit(&self) {
        assert_eq!(self.stream.as_ref().unwrap().1.free(), self.capacity);
    }
}
