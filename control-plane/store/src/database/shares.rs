//! Each tenant's share of a pool's connections.
//!
//! A tenant may take another connection only while it holds fewer than half as many as are free. Of
//! twelve connections, one tenant gets four and the next three, and it takes six tenants to leave
//! none. A call that has to wait does so in memory, and a connection that comes free goes to the
//! waiting tenant that holds fewest.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use malote_rules::domain::TenantId;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Counts how many connections each tenant holds, and queues the calls that wait for one.
pub struct Shares(Mutex<State>);

/// The right to one connection, given back when dropped.
pub struct Permit {
    shares: Arc<Shares>,
    tenant: TenantId,
}

struct State {
    free: usize,
    /// Only the tenants that hold a connection or wait for one.
    tenants: HashMap<TenantId, Tenant>,
    /// The tenants that wait, in round-robin order.
    line: VecDeque<TenantId>,
}

#[derive(Default)]
struct Tenant {
    held: usize,
    waiting: VecDeque<oneshot::Sender<Permit>>,
}

impl Shares {
    /// Shares out this many connections.
    pub fn new(connections: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            free: connections,
            tenants: HashMap::new(),
            line: VecDeque::new(),
        })))
    }

    /// Waits until the tenant may take a connection. Nothing is lost if the wait is given up.
    pub async fn acquire(self: &Arc<Self>, id: &TenantId) -> Permit {
        let (sender, permit) = oneshot::channel();
        {
            let mut state = self.0.lock();
            let waiting = &mut state.tenants.entry(id.clone()).or_default().waiting;
            let in_line = !waiting.is_empty();
            while waiting.pop_front_if(|waiter| waiter.is_closed()).is_some() {}
            waiting.push_back(sender);
            if !in_line {
                state.line.push_back(id.clone());
            }
        }
        self.hand_out();
        permit
            .await
            .expect("a sender is dropped only after its receiver")
    }

    fn hand_out(self: &Arc<Self>) {
        loop {
            let Some((tenant, waiter)) = self.0.lock().next() else {
                return;
            };
            // The lock must be free here: a permit that nobody takes is dropped, and dropping takes
            // the lock.
            waiter
                .send(Permit {
                    shares: self.clone(),
                    tenant,
                })
                .ok();
        }
    }
}

impl State {
    /// Charges a connection to the next waiter that may have one.
    fn next(&mut self) -> Option<(TenantId, oneshot::Sender<Permit>)> {
        loop {
            // Few tenants can hold connections at once, so this soon finds one that holds none,
            // even in a long line.
            let held = || self.line.iter().map(|id| self.tenants[id].held).enumerate();
            let (place, held) = held()
                .find(|(_, held)| *held == 0)
                .or_else(|| held().min_by_key(|(_, held)| *held))?;
            if 2 * held >= self.free {
                return None;
            }
            let id = self.line.remove(place)?;
            let tenant = self.tenants.get_mut(&id)?;
            let waiter = std::iter::from_fn(|| tenant.waiting.pop_front())
                .find(|waiter| !waiter.is_closed());
            if !tenant.waiting.is_empty() {
                self.line.push_back(id.clone());
            }
            if let Some(waiter) = waiter {
                tenant.held += 1;
                self.free -= 1;
                return Some((id, waiter));
            }
            self.forget_if_idle(&id);
        }
    }

    fn forget_if_idle(&mut self, id: &TenantId) {
        if self
            .tenants
            .get(id)
            .is_some_and(|tenant| tenant.held == 0 && tenant.waiting.is_empty())
        {
            self.tenants.remove(id);
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        {
            let mut state = self.shares.0.lock();
            state.free += 1;
            state
                .tenants
                .entry(self.tenant.clone())
                .and_modify(|tenant| tenant.held -= 1);
            state.forget_if_idle(&self.tenant);
        }
        self.shares.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn all_it_may(shares: &Arc<Shares>, tenant: &str) -> Vec<Permit> {
        std::iter::from_fn(|| shares.acquire(&tenant.into()).now_or_never()).collect()
    }

    #[test]
    fn each_tenant_that_takes_all_it_may_leaves_some_to_the_next() {
        let shares = Shares::new(12);
        let held = ["a", "b", "c", "d", "e", "f", "g"].map(|tenant| all_it_may(&shares, tenant));
        assert_eq!(held.each_ref().map(Vec::len), [4, 3, 2, 1, 1, 1, 0]);
        drop(held);
        let state = shares.0.lock();
        assert_eq!(
            (state.free, state.tenants.len(), state.line.len()),
            (12, 0, 0)
        );
    }

    #[test]
    fn tenants_take_turns_however_many_calls_each_has_waiting() {
        let shares = Shares::new(1);
        let loud = TenantId::from("loud");
        let quiet = TenantId::from("quiet");
        let first = all_it_may(&shares, "loud");
        let mut waiting =
            [&loud, &loud, &loud, &quiet].map(|tenant| Box::pin(shares.acquire(tenant)));
        assert!(
            waiting
                .iter_mut()
                .all(|waiter| waiter.now_or_never().is_none())
        );
        drop(first);
        for place in [0, 3, 1, 2] {
            assert!((&mut waiting[place]).now_or_never().is_some(), "{place}");
        }
    }
}
