//! Decides which tenant and which webhook go first when slots or the pace are scarce.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::fleet::Credit;
use super::tenant::Tenant;
use super::webhook::{Next, Step};
use crate::domain::{Lane, PaceRank, Seq, WebhookNo};

/// Makes attempts one at a time, until their total weight reaches `most`. Each goes to the tenant
/// with the fewest requests in flight.
pub fn serve(tenants: &mut [Tenant], credit: &mut Credit, most: usize) {
    let in_flight = tenants
        .iter_mut()
        .map(|tenant| tenant.count_in_flight().slots);
    let mut order: BinaryHeap<_> = in_flight.zip(0..).map(Reverse).collect();
    let mut ready: Vec<_> = tenants
        .iter()
        .map(|tenant| ReadyWebhooks::new(tenant, credit))
        .collect();
    let mut served = 0;
    while served < most
        && let Some(Reverse((in_flight, at))) = order.pop()
    {
        if let Some(weight) = ReadyWebhooks::serve(&mut ready[at], &mut tenants[at], credit) {
            served += weight;
            order.push(Reverse((in_flight + 1, at)));
        }
    }
}

/// A priority queue of one tenant's webhooks that have an attempt to make.
struct ReadyWebhooks {
    waiting: BinaryHeap<Reverse<(Rank, WebhookNo)>>,
    /// Set when the delivery that is next in the pace turns out not to be loaded. No other delivery
    /// may then make its first attempt in this turn.
    pace_closed: bool,
}

/// The priority of a webhook's next attempt; the lowest goes first. Tests and redeliveries go
/// first, and bulk goes last. Among the rest, the webhook with the fewest requests in flight goes
/// first, unless the tenant has a pace.
///
/// Under a pace the order of publishing decides, and retries go before first attempts. A webhook
/// sends its own retries first, so a young retry would otherwise hide an old first attempt behind
/// it, and other webhooks would take the pace out of order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    bulk: bool,
    regular: bool,
    in_flight: u64,
    paced: bool,
    seq: Seq,
}

impl ReadyWebhooks {
    fn new(tenant: &Tenant, credit: &Credit) -> Self {
        let entry = |no| Some(Reverse((next(tenant, no, credit)?.1, no)));
        Self {
            waiting: tenant.webhook_numbers().filter_map(entry).collect(),
            pace_closed: false,
        }
    }

    /// Makes the tenant's next attempt, if it has one, and returns its weight.
    fn serve(&mut self, tenant: &mut Tenant, credit: &mut Credit) -> Option<usize> {
        loop {
            let Reverse((ranked, no)) = self.waiting.pop()?;
            let Some((next, rank)) = next(tenant, no, credit) else {
                continue;
            };
            let is_late = || {
                tenant
                    .pace_barrier()
                    .is_some_and(|barrier| PaceRank::new(next.lane, next.seq) > barrier)
            };
            // The heap is updated lazily. A rank only ever gets worse, so it is enough to correct
            // an entry when it reaches the top.
            if rank > ranked {
                self.waiting.push(Reverse((rank, no)));
            } else if rank.paced && (self.pace_closed || next.step == Step::Wait || is_late()) {
                self.pace_closed = true;
            } else if let Some(weight) = tenant.attempt(no, next, credit) {
                self.waiting.push(Reverse((rank, no)));
                return Some(weight);
            }
        }
    }
}

/// A webhook's next attempt, and its rank.
fn next(tenant: &Tenant, no: WebhookNo, credit: &Credit) -> Option<(Next, Rank)> {
    let (next, in_flight) = tenant.next(no, credit)?;
    let rank = Rank {
        bulk: next.lane.is_bulk(),
        regular: !matches!(next.lane, Lane::Test | Lane::Redelivery),
        in_flight: if tenant.has_pace() { 0 } else { in_flight },
        paced: next.lane.is_paced() && tenant.has_pace(),
        seq: next.seq,
    };
    Some((next, rank))
}
