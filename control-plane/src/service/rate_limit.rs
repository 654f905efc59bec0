//! The limit on redeliveries and tests, which pass the pace and the breaker. Each replica counts for itself.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::{Code, Error};
use crate::domain::TenantId;
use crate::limits::{SENDS_BY_HAND, SENDS_BY_HAND_WINDOW};

/// When each tenant sent something by hand within the window, oldest first.
#[derive(Default)]
pub struct RateLimit(Mutex<HashMap<TenantId, VecDeque<Instant>>>);

impl RateLimit {
    /// Counts one more, or refuses it with the time until there is room.
    pub fn admit(&self, tenant: &TenantId, now: Instant) -> Result<(), Error> {
        let recent = |at: &Instant| now.duration_since(*at) < SENDS_BY_HAND_WINDOW;
        let mut tenants = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if tenants.len() == tenants.capacity() && !tenants.contains_key(tenant) {
            tenants.retain(|_, sends| sends.back().is_some_and(recent));
        }
        let sends = tenants.entry(tenant.clone()).or_default();
        while sends.pop_front_if(|at| !recent(at)).is_some() {}
        if sends.len() >= SENDS_BY_HAND {
            let message =
                format!("a tenant gets {SENDS_BY_HAND} redeliveries and tests a minute; wait, or use a replay");
            let wait = (sends[0] + SENDS_BY_HAND_WINDOW).duration_since(now);
            return Err(Error { retry_after: Some(wait), ..Error::new(Code::RateLimited, message) });
        }
        sends.push_back(now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_minute_admits_more_than_the_limit_of_one_tenant() {
        let (limit, acme, start) = (RateLimit::default(), TenantId::from("acme"), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        limit.admit(&acme, at(0)).unwrap();
        (1..SENDS_BY_HAND).for_each(|_| limit.admit(&acme, at(20)).unwrap());

        assert_eq!(limit.admit(&acme, at(45)).unwrap_err().retry_after, Some(Duration::from_secs(15)));
        assert!(limit.admit(&"globex".into(), at(45)).is_ok());
        assert!(limit.admit(&acme, at(60)).is_ok());
        assert_eq!(limit.admit(&acme, at(60)).unwrap_err().retry_after, Some(Duration::from_secs(20)));
    }
}
