//! Rates at which one tenant may do things. Each replica counts for itself.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use malote_rules::domain::TenantId;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;

use crate::service::Error;

/// The redeliveries and tests of one tenant that a replica takes within [`SENDS_BY_HAND_WINDOW`].
pub const SENDS_BY_HAND: usize = 1_000;
/// The period over which redeliveries and tests are counted.
pub const SENDS_BY_HAND_WINDOW: Duration = Duration::from_secs(60);
/// The time in which a tenant regains one change of those that `--change-burst` allows.
const CHANGE_INTERVAL: Duration = Duration::from_secs(1);
/// The memory in which a replica counts either of the two.
const ALLOWANCE_BYTES: u64 = 32 << 20;

/// About what a tenant's entry takes beside its times.
const ENTRY_BYTES: usize = 512;

/// For each use that a tenant has made and not yet regained: when it will, earliest first.
type Uses = Arc<Mutex<VecDeque<Instant>>>;

/// How often each tenant may do one kind of thing.
pub struct Allowance {
    terms: Terms,
    /// Each tenant's uses, and the bytes that they were last weighed at. When memory runs out, the tenant that has been
    /// quiet longest is forgotten, which refuses nobody.
    tenants: Cache<TenantId, (Uses, usize)>,
}

/// With no `gap` these make a sliding window. With a `gap` as long as the `wait`, they make a token bucket.
struct Terms {
    /// The uses that a tenant has when it has been quiet.
    most: usize,
    /// A use is regained this long after it was made at the earliest,
    wait: Duration,
    /// and at least this long after the one before.
    gap: Duration,
    refusal: String,
}

impl Allowance {
    /// The limit on redeliveries and tests, which pass the pace and the breaker.
    pub fn sends_by_hand() -> Self {
        let (most, wait) = (SENDS_BY_HAND, SENDS_BY_HAND_WINDOW);
        let refusal =
            format!("a tenant gets {most} redeliveries and tests a minute; wait, or use a replay");
        Self::new(Terms {
            most,
            wait,
            gap: Duration::ZERO,
            refusal,
        })
    }

    /// The limit on all else that leaves an entry in the audit: a `burst` at once, and then a steady few.
    pub fn changes(burst: u32) -> Self {
        let (most, gap) = (burst as usize, CHANGE_INTERVAL);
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

    /// The same for something that counts as several uses. It needs room for one, and the tenant owes the others.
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
        let (limit, acme, start) = (
            Allowance::sends_by_hand(),
            TenantId::from("acme"),
            Instant::now(),
        );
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
        let (limit, acme, start) = (
            Allowance::changes(500),
            TenantId::from("acme"),
            Instant::now(),
        );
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
        let (limit, acme, now) = (
            Allowance::within(Allowance::sends_by_hand().terms, ROOM),
            TenantId::from("acme"),
            Instant::now(),
        );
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
