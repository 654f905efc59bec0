//! What the requests to one webhook share. TLS settings and OAuth2 tokens are costly to make, so
//! they are cached.

use std::sync::Arc;
use std::time::Duration;

use malote_addresses::Allowed;
use malote_proto::lease::{Header, OAuth2, Target};
use malote_tls::Trust;
use moka::sync::Cache;

use super::Egress;
use super::oauth2::Tokens;
use super::route::{Request, Route};
use super::tls::{TlsProfile, TlsSettings};
use crate::failure::Failure;

/// The memory for webhooks' own TLS settings, and again for their OAuth2 clients and tokens.
const CACHE_BYTES: u64 = 64 << 20;
/// Cached TLS settings and OAuth2 tokens that go unused for this long are dropped.
const CACHE_AGE: Duration = Duration::from_secs(600);

/// How to reach a webhook.
pub struct Destination {
    pub route: Route,
    pub tls: Arc<TlsProfile>,
    pub tokens: Option<Arc<Tokens>>,
    /// The credentials that its requests carry.
    pub secrets: Vec<String>,
}

impl Destination {
    /// A request with the webhook's headers, then the lease's.
    pub fn request(&self, shared: &[Header], own: &[Header], body: &[u8]) -> Request {
        let replaced = |header: &Header| {
            self.tokens.is_some() && header.name.eq_ignore_ascii_case(b"authorization")
        };
        let headers = shared.iter().filter(|header| !replaced(header)).chain(own);
        self.route
            .request(headers.map(|header| (&*header.name, &*header.value)), body)
    }
}

/// Turns targets into destinations.
///
/// When a cache is full it keeps what is used most, so webhooks that pass through once push out no
/// busy one.
pub struct Destinations {
    allowed: Allowed,
    trust: Trust,
    common_tls: Arc<TlsProfile>,
    tls_profiles: Cache<Arc<TlsSettings>, Arc<TlsProfile>>,
    /// By grant and TLS profile, each with the bytes that it was last weighed at.
    tokens: Cache<(OAuth2, u64), (Arc<Tokens>, usize)>,
}

impl Destinations {
    /// Destinations under the address check and the roots of `egress`.
    pub fn new(egress: &Egress) -> Self {
        Self::with(
            egress.connector.allowed.clone(),
            egress.trust.clone(),
            CACHE_BYTES,
        )
    }

    fn with(allowed: Allowed, trust: Trust, cache_bytes: u64) -> Self {
        let tls_profiles =
            Cache::builder().weigher(|settings: &Arc<TlsSettings>, _| settings.bytes() as u32);
        let tokens = Cache::builder().weigher(|_, (_, bytes): &(_, usize)| *bytes as u32);
        Self {
            allowed,
            common_tls: Arc::new(TlsProfile::common(trust.clone())),
            trust,
            tls_profiles: tls_profiles
                .max_capacity(cache_bytes)
                .time_to_idle(CACHE_AGE)
                .build(),
            tokens: tokens
                .max_capacity(cache_bytes)
                .time_to_idle(CACHE_AGE)
                .build(),
        }
    }

    /// The destination of `target`, or why every request to it fails.
    pub fn get(&self, target: &Target) -> Result<Arc<Destination>, Failure> {
        let route = Route::new(&target.url, &self.allowed)?;
        let tls = match TlsSettings::of(target).map(Arc::new) {
            None => self.common_tls.clone(),
            Some(own) => self.tls_profiles.get_with(own.clone(), || {
                TlsProfile::new(self.trust.clone(), own).into()
            }),
        };
        let tokens = target
            .oauth2
            .as_ref()
            .map(|grant| self.tokens(grant, &tls))
            .transpose()?;
        Ok(Arc::new(Destination {
            route,
            tokens,
            tls,
            secrets: target.secrets.clone(),
        }))
    }

    /// Forgets the keys and tokens of webhooks that have gone quiet.
    pub fn forget_unused(&self) {
        self.tls_profiles.run_pending_tasks();
        self.tokens.run_pending_tasks();
    }

    fn tokens(&self, grant: &OAuth2, tls: &TlsProfile) -> Result<Arc<Tokens>, Failure> {
        let key = (grant.clone(), tls.id);
        let (tokens, weighed) = match self.tokens.get(&key) {
            Some(known) => known,
            None => (Arc::new(Tokens::new(grant.clone(), &self.allowed)?), 0),
        };
        // A token's size is known only after it was fetched.
        let bytes = tokens.bytes();
        if bytes != weighed {
            self.tokens.insert(key, (tokens.clone(), bytes));
        }
        Ok(tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn webhooks_with_large_settings_neither_outgrow_the_caches_nor_push_out_a_busy_one() {
        const ROOM: u64 = 1 << 20;
        let destinations = Destinations::with(Allowed::default(), Trust::default(), ROOM);
        let get = |text: String| {
            let url = String::from("https://example.com/");
            let oauth2 = Some(OAuth2 {
                token_url: url.clone(),
                scope: text.clone(),
                ..OAuth2::default()
            });
            destinations
                .get(&Target {
                    url,
                    ca_certificate: text,
                    oauth2,
                    ..Target::default()
                })
                .unwrap()
        };
        let busy = get("busy".into()).tokens.clone().unwrap();
        for number in 0..1000 {
            get(format!("{number:4000}"));
            if number % 10 == 0 {
                assert!(Arc::ptr_eq(
                    &busy,
                    get("busy".into()).tokens.as_ref().unwrap()
                ));
                destinations.forget_unused();
            }
        }
        destinations.forget_unused();
        for entries in [
            destinations.tls_profiles.entry_count(),
            destinations.tokens.entry_count(),
        ] {
            assert!((10..ROOM / 8000).contains(&entries), "{entries}");
        }
    }
}
