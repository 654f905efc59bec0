//! Who goes first when slots or the pace are scarce.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::credit::Credit;
use super::sending::{Next, Step};
use super::tenant::{Context, Tenant};
use super::webhook::Webhook;
use crate::domain::{Lane, Seq, WebhookNo};
use crate::limits;

/// Makes up to `most` attempts, one at a time, each for the tenant with the fewest requests in flight.
pub fn serve(tenants: &mut [Tenant], credit: &mut Credit, most: usize) {
    let mut lines: Vec<_> = tenants.iter().map(|tenant| Line::new(tenant, credit)).collect();
    let mut order: BinaryHeap<_> = (0..tenants.len()).map(|at| Reverse((tenants[at].in_flight(), at))).collect();
    let (mut attempts, mut bytes) = (0, 0);
    while attempts < most
        && bytes < limits::TURN_BYTES
        && let Some(Reverse((in_flight, at))) = order.pop()
    {
        if let Some(leased) = lines[at].serve(&mut tenants[at], credit) {
            attempts += 1;
            bytes += leased as usize;
            order.push(Reverse((in_flight + 1, at)));
        }
    }
}

/// A tenant's webhooks that have an attempt to make, the most deserving first.
struct Line {
    waiting: BinaryHeap<Reverse<(Rank, WebhookNo)>>,
    /// Set when the first attempt that the pace would take next is not loaded, so that none passes it.
    pace_closed: bool,
}

/// Tests and redeliveries go first and bulk last. Under a pace the order of publishing decides the rest; otherwise the
/// webhook with the fewest in flight goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    bulk: bool,
    regular: bool,
    in_flight: u32,
    seq: Seq,
}

impl Rank {
    fn of(next: Next, webhook: &Webhook, cx: &Context) -> Self {
        Self {
            bulk: next.lane.is_bulk(),
            regular: !matches!(next.lane, Lane::Test | Lane::Redelivery),
            in_flight: if cx.policy().pace.is_some() { 0 } else { webhook.in_flight() },
            seq: next.seq,
        }
    }
}

impl Line {
    fn new(Tenant { webhooks, cx, .. }: &Tenant, credit: &Credit) -> Self {
        let entry = |webhook: &Webhook| Some(Reverse((Rank::of(webhook.next(credit, cx)?, webhook, cx), webhook.no)));
        Self { waiting: webhooks.values().filter_map(|webhook| entry(webhook)).collect(), pace_closed: false }
    }

    /// Makes the tenant's next attempt, if it has one, and returns the bytes that it leased.
    fn serve(&mut self, Tenant { webhooks, cx, .. }: &mut Tenant, credit: &mut Credit) -> Option<u32> {
        loop {
            let Reverse((ranked, no)) = self.waiting.pop()?;
            let webhook = webhooks.get_mut(&no)?;
            let Some(next) = webhook.next(credit, cx) else { continue };
            // A rank only worsens, so the heap is put right as its entries come up.
            let rank = Rank::of(next, webhook, cx);
            if rank > ranked {
                self.waiting.push(Reverse((rank, no)));
            } else if next.step == Step::Wait {
                self.pace_closed |= next.lane.is_paced() && cx.policy().pace.is_some();
            } else if !(self.pace_closed && next.lane.is_paced()) {
                self.waiting.push(Reverse((rank, no)));
                return Some(webhook.attempt(next, credit, cx));
            }
        }
    }
}
