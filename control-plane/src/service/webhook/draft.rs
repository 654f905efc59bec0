//! A webhook's configuration in the clear, while a request changes it.

use std::collections::{BTreeMap, HashSet};

use malote_addresses::Allowed;
use malote_proto::{lease, v1};

use super::{filter, receiver, secret};
use crate::domain::{Credentials, TenantNo};
use crate::keyring::{Keyring, Purpose};
use crate::limits;
use crate::service::audit::Facts;
use crate::service::caller::origin;
use crate::service::error::quoted;
use crate::service::fault::Checks;
use crate::service::input::{self, Mask};
use crate::service::{Error, Flaw};
use crate::store::webhooks::Config;

/// A valid configuration.
#[derive(Clone, PartialEq)]
pub struct Draft {
    /// Its own `credentials` are left empty.
    config: Config,
    pub credentials: Credentials,
}

impl Draft {
    /// The defaults, which still lack a URL, event types and a secret.
    pub fn new() -> Self {
        Self {
            config: Config { max_concurrency: limits::DEFAULT_MAX_CONCURRENCY as i32, ..Config::default() },
            credentials: Credentials::default(),
        }
    }

    /// Decrypts a stored configuration.
    pub fn open(keyring: &Keyring, tenant: TenantNo, stored: &Config) -> Result<Self, Error> {
        let credentials = keyring.open(Purpose::Credentials(tenant), &stored.credentials)?;
        Ok(Self { config: Config { credentials: vec![], ..stored.clone() }, credentials })
    }

    /// The configuration to store.
    pub fn seal(&self, keyring: &Keyring, tenant: TenantNo) -> Config {
        Config { credentials: keyring.seal(Purpose::Credentials(tenant), &self.credentials), ..self.config.clone() }
    }

    /// What the audit says of it. A filter or the metadata may name a person, who may have to be erased.
    pub fn facts(&self, paused: bool) -> Facts {
        let Config { name, url, events, filter, max_concurrency, metadata, url_version: _, needs: _, credentials: _ } =
            &self.config;
        let Credentials { url: whole_url, signing, secrets, headers, oauth2, client_certificate, ca_certificate } =
            &self.credentials;
        Facts::default()
            .shown("name", name)
            .partly("url", whole_url, &origin(url))
            .shown("events", events)
            .masked("filter", filter)
            .shown("max_concurrency", max_concurrency)
            .shown("status", &if paused { "paused" } else { "active" })
            .names_only("headers", &headers.iter().cloned().collect())
            .names_only("metadata", metadata)
            .shown("signing", signing)
            .masked("secret", secrets)
            .masked("oauth2", oauth2)
            .masked("client_certificate", client_certificate)
            .masked("ca_certificate", ca_certificate)
    }

    /// Checks the masked changes and applies them. What is sent back as it was read stays as it is. A refusal has the
    /// faults of all the fields.
    pub fn changed(mut self, changes: &v1::Webhook, mask: &Mask, allowed: &Allowed) -> Result<Self, Error> {
        let Self { config, credentials } = &mut self;
        let (is_new, mut checks) = (config.url.is_empty(), Checks::default());
        if (is_new || mask.has("url", !changes.url.is_empty()))
            && let Some(url) = checks.take(receiver::url("url", &changes.url, &credentials.url, allowed).map(Some))
        {
            config.url_version += i32::from(!is_new && url.to_string() != credentials.url);
            config.url = malote_addresses::mask(&url).into();
            credentials.url = url.into();
        }
        if is_new || mask.has("events", !changes.events.is_empty()) {
            config.events = checks.take(patterns(&changes.events));
        }
        if mask.has("name", changes.name.is_some()) {
            config.name = checks.take(input::name(&changes.name));
        }
        if mask.has("max_concurrency", changes.max_concurrency.is_some()) {
            let most = changes.max_concurrency.unwrap_or(limits::DEFAULT_MAX_CONCURRENCY);
            config.max_concurrency =
                checks.take(input::number("max_concurrency", most, limits::MAX_CONCURRENCY)) as i32;
        }
        if mask.has("filter", changes.filter.is_some()) {
            config.filter = checks.take(filter::text(changes.filter(), config.filter.take()));
        }
        if mask.has("metadata", !changes.metadata.is_empty()) {
            config.metadata = checks.take(metadata(&changes.metadata));
        }
        if is_new || mask.has("signing", true) {
            checks.take(secret::choose_signing(credentials, changes.signing));
        }
        if mask.has("secret", changes.secret.is_some()) {
            checks.take(secret::replace(credentials, changes.secret(), is_new));
        }
        if mask.has("headers", !changes.headers.is_empty()) {
            credentials.headers = checks.take(receiver::headers(&changes.headers, &credentials.headers));
        }
        if mask.has("oauth2", changes.oauth2.is_some()) {
            let (given, stored) = (changes.oauth2.as_ref(), credentials.oauth2.take());
            credentials.oauth2 = checks.take(given.map(|given| receiver::oauth2(given, stored, allowed)).transpose());
        }
        if mask.has("client_certificate", changes.client_certificate.is_some()) {
            let (given, stored) = (changes.client_certificate.as_ref(), credentials.client_certificate.take());
            credentials.client_certificate =
                checks.take(given.map(|given| receiver::client_certificate(given, stored)).transpose());
        }
        if mask.has("ca_certificate", changes.ca_certificate.is_some()) {
            credentials.ca_certificate = checks.take(receiver::ca_certificate(changes.ca_certificate()));
        }
        config.needs = needs(credentials);
        checks.finish(self)
    }
}

/// The dispatcher features without which a request would go out wrong.
fn needs(credentials: &Credentials) -> Vec<String> {
    let has_parameters = credentials.oauth2.as_ref().is_some_and(|client| !client.parameters.is_empty());
    Vec::from_iter(has_parameters.then(|| lease::OAUTH2_PARAMETERS.into()))
}

/// Event types and wildcards, trimmed, each once.
fn patterns(given: &[String]) -> Result<Vec<String>, Error> {
    if !(1..=limits::EVENT_TYPES).contains(&given.len()) {
        let problem =
            format!("takes 1 to {} event types, not {}; \"*\" stands for all", limits::EVENT_TYPES, given.len());
        let flaw = if given.is_empty() { Flaw::Missing } else { Flaw::TooMany(limits::EVENT_TYPES) };
        return Err(Error::field("events", problem).because(flaw));
    }
    let mut seen = HashSet::new();
    let patterns = given.iter().map(|pattern| pattern.trim()).filter(|pattern| seen.insert(*pattern));
    patterns.map(|pattern| input::pattern("events", pattern).map(String::from)).collect()
}

fn metadata(given: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>, Error> {
    let refuse = |problem| Err(Error::field("metadata", problem));
    if given.len() > limits::METADATA_NAMES {
        return refuse(format!("has {} names; the most is {}", given.len(), limits::METADATA_NAMES));
    }
    for (name, value) in given {
        if !(1..=limits::ID_BYTES).contains(&name.len()) {
            return refuse(format!("has a name of {} bytes; one takes 1 to {}", name.len(), limits::ID_BYTES));
        }
        if value.len() > limits::METADATA_VALUE_BYTES {
            let most = limits::METADATA_VALUE_BYTES;
            return refuse(format!("has {} bytes under {}; the most is {most}", value.len(), quoted(name)));
        }
        if name.contains('\0') || value.contains('\0') {
            return refuse(format!("has a NUL character at {}; remove it", quoted(name)));
        }
    }
    Ok(given.clone())
}
