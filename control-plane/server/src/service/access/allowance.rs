//! Per-tenant rate limits on changes, redeliveries and tests. Each replica counts for itself.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use malote_rules::domain::TenantId;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;

use crate::service::Error;

/// The most redeliveries and tests that a replica accepts from one tenant within
/// [`SENDS_BY_HAND_WINDOW`].
pub const SENDS_BY_HAND: usize = 1_000;
/// The period over which redeliveries and tests are counted.
pub const SENDS_BY_HAND_WINDOW: Duration = Duration::from_secs(60);
/// How long a tenant takes to regain one of the changes that `--change-burst` allows.
const CHANGE_INTERVAL: Duration = Duration::from_secs(1);
/// The most memory that one [`Allowance`] takes for its counts.
const ALLOWANCE_BYTES: u64 = 32 << 20;

/// Roughly the size of a tenant's entry, not counting the times in it.
const ENTRY_BYTES: usize = 512;

/// The times at which a tenant will regain the uses that it has spent, earliest first.
type Uses = Arc<Mutex<VecDeque<Instant>>>;

/// How often each tenant may do one kind of thing.
pub struct Allowance {
    terms: Terms,
    /// Each tenant's uses, and the size in bytes that the cache last recorded for them. When memory
    /// runs out, the tenant that has been quiet longest is evicted, which only gives it its full
    /// allowance back.
    tenants: Cache<TenantId, (Uses, usize)>,
}

/// The parameters of a rate limit. With no `gap` they make a sliding window. With a `gap` as long
/// as the `wait`, they make a token bucket.
struct Terms {
    /// How many uses a tenant has after it has been quiet.
    most: usize,
    /// The least time between spending a use and regaining it.
    wait: Duration,
    /// The least time between regaining one use and regaining the next.
    gap: Duration,
    refusal: String,
}

impl Allowance {
    /// The limit on redeliveries and tests, which bypass the pace and the breaker.
    pub fn sends_by_hand() -> Self {
        let most = SENDS_BY_HAND;
        let wait = SENDS_BY_HAND_WINDOW;
        let refusal =
            format!("a tenant gets {most} redeliveries and tests a minute; wait, or use a replay");
        Self::new(Terms {
            most,
            wait,
            gap: Duration::ZERO,
            refusal,
        })
    }

    /// The limit on all other calls that leave an entry in the audit: `burst` at once, and then one
    /// per [`CHANGE_INTERVAL`].
    pub fn changes(burst: u32) -> Self {
        let most = burst as usize;
        let gap = CHANGE_INTERVAL;
        let refusal =
            format!("a tenant can make {most} changes at once, and then one a second; slow down");
        Self::new(Terms {
            most,
            wait: gap,
            gap,
            refusal,
        })
    }

    fn new(terms: Terms) -> Self {
        Self::within(terms, ALLOWANCE_BYTES)
    }

    fn within(terms: Terms, bytes: u64) -> Self {
        let cache = Cache::builder()
            .max_capacity(bytes)
            .weigher(|_, (_, bytes): &(_, usize)| *bytes as u32);
        let all_regained = terms.wait + terms.gap * terms.most as u32;
        Self {
            terms,
            tenants: cache
                .eviction_policy(EvictionPolicy::lru())
                .time_to_idle(all_regained)
                .build(),
        }
    }

    /// Counts one more use, or refuses it with the time until there is room.
    pub fn admit(&self, tenant: &TenantId, now: Instant) -> Result<(), Error> {
        self.admit_many(tenant, 1, now)
    }

    /// Counts `count` uses, or refuses them with the time until there is room. Room for one is
    /// enough: the tenant goes into debt for the others.
    pub fn admit_many(&self, tenant: &TenantId, count: usize, now: Instant) -> Result<(), Error> {
        let Terms {
            most,
            wait,
            gap,
            refusal,
        } = &self.terms;
        let (entry, weighed) = self
            .tenants
            .get_with_by_ref(tenant, || (Uses::default(), ENTRY_BYTES));
        let mut uses = entry.lock();
        while uses
            .pop_front_if(|regained_at| *regained_at <= now)
            .is_some()
        {}
        if uses.len() >= *most {
            return Err(Error::rate_limited(refusal, uses[uses.len() - most] - now));
        }
        for _ in 0..count {
            let after_last = uses.back().map_or(now, |last| *last + *gap);
            uses.push_back(after_last.max(now + *wait));
        }
        let bytes = ENTRY_BYTES + uses.capacity() * size_of::<Instant>();
        if bytes != weighed {
            self.tenants.insert(tenant.clone(), (entry.clone(), bytes));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_admits_more_than_the_limit_of_one_tenant() {
        let limit = Allowance::sends_by_hand();
        let acme = TenantId::from("acme");
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        limit.admit(&acme, at(0)).unwrap();
        (1..SENDS_BY_HAND).for_each(|_| limit.admit(&acme, at(20)).unwrap());

        assert_eq!(
            limit.admit(&acme, at(45)).unwrap_err().retry_after,
            Some(Duration::from_secs(15))
        );
        assert!(limit.admit(&"globex".into(), at(45)).is_ok());
        assert!(limit.admit(&acme, at(60)).is_ok());
        assert_eq!(
            limit.admit(&acme, at(60)).unwrap_err().retry_after,
            Some(Duration::from_secs(20))
        );
    }

    #[test]
    fn after_a_burst_of_changes_a_tenant_regains_one_a_second() {
        let limit = Allowance::changes(500);
        let acme = TenantId::from("acme");
        let start = Instant::now();
        let admitted_at = |seconds| {
            let now = start + Duration::from_secs(seconds);
            std::iter::from_fn(|| limit.admit(&acme, now).ok()).count()
        };
        assert_eq!([0, 1, 11, 1_000_000].map(admitted_at), [500, 1, 10, 500]);
        let later = start + Duration::from_secs(1_000_001);
        limit.admit_many(&acme, 8, later).unwrap();
        assert_eq!(
            limit.admit(&acme, later).unwrap_err().retry_after,
            Some(Duration::from_secs(8))
        );
    }

    #[test]
    fn many_tenants_neither_outgrow_the_memory_nor_free_one_that_keeps_asking() {
        const ROOM: u64 = 256 << 10;
        let limit = Allowance::within(Allowance::sends_by_hand().terms, ROOM);
        let acme = TenantId::from("acme");
        let now = Instant::now();
        (0..SENDS_BY_HAND).for_each(|_| limit.admit(&acme, now).unwrap());
        for number in 0..2000 {
            limit
                .admit(&format!("t{number}").as_str().into(), now)
                .unwrap();
            assert!(limit.admit(&acme, now).is_err());
        }
        limit.tenants.run_pending_tasks();
        assert!(limit.tenants.entry_count() < ROOM / ENTRY_BYTES as u64);
    }
}
