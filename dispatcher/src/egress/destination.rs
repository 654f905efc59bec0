//! What the requests to one webhook share, worked out once and remembered.

use std::sync::Arc;

use malote_addresses::Allowed;
use malote_proto::lease::{Header, OAuth2, Target};
use malote_tls::Trust;
use tokio::time::Instant;

use super::Egress;
use super::cache::Cache;
use super::oauth2::Tokens;
use super::route::{Request, Route};
use super::tls::{TlsProfile, TlsSettings};
use crate::failure::Failure;
use crate::limits::CACHE_AGE;

/// How to reach a webhook.
pub struct Destination {
    pub route: Arc<Route>,
    pub tls: Arc<TlsProfile>,
    pub tokens: Option<Arc<Tokens>>,
}

impl Destination {
    /// A request with the webhook's headers, then the lease's.
    pub fn request(&self, shared: &[Header], own: &[Header], body: &[u8]) -> Request {
        let replaced = |header: &Header| self.tokens.is_some() && header.name.eq_ignore_ascii_case(b"authorization");
        let headers = shared.iter().filter(|header| !replaced(header)).chain(own);
        self.route.request(headers.map(|header| (&*header.name, &*header.value)), body)
    }
}

type Made<T> = Result<Arc<T>, Failure>;

/// Turns targets into destinations.
pub struct Destinations {
    allowed: Allowed,
    trust: Trust,
    common_tls: Arc<TlsProfile>,
    routes: Cache<String, Made<Route>>,
    tls_profiles: Cache<TlsSettings, Made<TlsProfile>>,
    tokens: Cache<(OAuth2, u64), Made<Tokens>>,
    aged_at: Instant,
}

impl Destinations {
    /// Destinations under the address check and the roots of `egress`.
    pub fn new(egress: &Egress) -> Self {
        Self {
            allowed: egress.connector.allowed.clone(),
            trust: egress.trust.clone(),
            common_tls: Arc::new(TlsProfile::common(egress.trust.clone())),
            routes: Cache::default(),
            tls_profiles: Cache::default(),
            tokens: Cache::default(),
            aged_at: Instant::now(),
        }
    }

    /// The destination of `target`, or why every request to it fails.
    pub fn get(&mut self, target: &Target) -> Made<Destination> {
        let route = self.routes.get_or_make(&target.url, || Route::new(&target.url, &self.allowed).map(Arc::new))?;
        let tls = match TlsSettings::of(target) {
            None => self.common_tls.clone(),
            Some(own) => self.tls_profiles.get_or_make(&own, || TlsProfile::new(&self.trust, &own).map(Arc::new))?,
        };
        let tokens = target.oauth2.as_ref().map(|grant| {
            let make = || Tokens::new(grant.clone(), tls.clone(), &self.allowed).map(Arc::new);
            self.tokens.get_or_make(&(grant.clone(), tls.id), make)
        });
        Ok(Arc::new(Destination { route, tokens: tokens.transpose()?, tls }))
    }

    /// Forgets the URLs, keys and tokens of webhooks that have gone quiet.
    pub fn forget_unused(&mut self) {
        if self.aged_at.elapsed() >= CACHE_AGE {
            self.aged_at = Instant::now();
            self.routes.age();
            self.tls_profiles.age();
            self.tokens.age();
        }
    }
}
