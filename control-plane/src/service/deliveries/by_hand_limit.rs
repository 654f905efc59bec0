//! The limit on redeliveries and tests, which pass the pace and the breaker. Each replica counts for itself.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::domain::TenantId;
use crate::limits::{RATE_LIMIT_BYTES, SENDS_BY_HAND, SENDS_BY_HAND_WINDOW};
use crate::service::{Code, Error};

/// About what a tenant's entry takes beside its times.
const ENTRY_BYTES: usize = 512;

/// When a tenant sent something by hand within the window, oldest first.
type Sends = Arc<Mutex<VecDeque<Instant>>>;

/// Each tenant's sends, and the bytes that they were last weighed at. When memory runs out, the tenant that has been
/// quiet longest is forgotten, which refuses nobody.
pub struct ByHandLimit(Cache<TenantId, (Sends, usize)>);

impl Default for ByHandLimit {
    fn default() -> Self {
        Self::within(RATE_LIMIT_BYTES)
    }
}

impl ByHandLimit {
    fn within(bytes: u64) -> Self {
        let cache = Cache::builder().max_capacity(bytes).weigher(|_, (_, bytes): &(_, usize)| *bytes as u32);
        Self(cache.eviction_policy(EvictionPolicy::lru()).time_to_idle(SENDS_BY_HAND_WINDOW).build())
    }

    /// Counts one more, or refuses it with the time until there is room.
    pub fn admit(&self, tenant: &TenantId, now: Instant) -> Result<(), Error> {
        let recent = |at: &Instant| now.duration_since(*at) < SENDS_BY_HAND_WINDOW;
        let (entry, weighed) = self.0.get_with_by_ref(tenant, || (Sends::default(), ENTRY_BYTES));
        let mut sends = entry.lock().unwrap_or_else(PoisonError::into_inner);
        while sends.pop_front_if(|at| !recent(at)).is_some() {}
        if sends.len() >= SENDS_BY_HAND {
            let message =
                format!("a tenant gets {SENDS_BY_HAND} redeliveries and tests a minute; wait, or use a replay");
            let wait = (sends[0] + SENDS_BY_HAND_WINDOW).duration_since(now);
            return Err(Error { retry_after: Some(wait), ..Error::new(Code::RateLimited, message) });
        }
        sends.push_back(now);
        let bytes = ENTRY_BYTES + sends.capacity() * size_of::<Instant>();
        if bytes != weighed {
            self.0.insert(tenant.clone(), (entry.clone(), bytes));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_minute_admits_more_than_the_limit_of_one_tenant() {
        let (limit, acme, start) = (ByHandLimit::default(), TenantId::from("acme"), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        limit.admit(&acme, at(0)).unwrap();
        (1..SENDS_BY_HAND).for_each(|_| limit.admit(&acme, at(20)).unwrap());

        assert_eq!(limit.admit(&acme, at(45)).unwrap_err().retry_after, Some(Duration::from_secs(15)));
        assert!(limit.admit(&"globex".into(), at(45)).is_ok());
        assert!(limit.admit(&acme, at(60)).is_ok());
        assert_eq!(limit.admit(&acme, at(60)).unwrap_err().retry_after, Some(Duration::from_secs(20)));
    }

    #[test]
    fn many_tenants_neither_outgrow_the_memory_nor_free_one_that_keeps_asking() {
        const ROOM: u64 = 256 << 10;
        let (limit, acme, now) = (ByHandLimit::within(ROOM), TenantId::from("acme"), Instant::now());
        (0..SENDS_BY_HAND).for_each(|_| limit.admit(&acme, now).unwrap());
        for number in 0..2000 {
            limit.admit(&format!("t{number}").as_str().into(), now).unwrap();
            assert!(limit.admit(&acme, now).is_err());
        }
        limit.0.run_pending_tasks();
        assert!(limit.0.entry_count() < ROOM / ENTRY_BYTES as u64);
    }
}
