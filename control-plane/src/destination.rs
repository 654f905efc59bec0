//! A webhook's credentials, made ready for building requests.

use std::sync::Arc;

use bytes::Bytes;
use malote_proto::lease::{Header, OAuth2, Target};
use url::form_urlencoded;

use crate::domain::{Credentials, Event, Policy, Template, TemplateError, TenantId, Time};
use crate::signature::Signer;

/// Headers that a webhook's own may replace.
const DEFAULT_HEADERS: [(&str, &str); 4] = [
    ("Content-Type", "application/json"),
    // Older firewall rules refuse a request without it.
    ("Accept", "*/*"),
    ("Accept-Encoding", "identity"),
    ("User-Agent", concat!("Malote/", env!("CARGO_PKG_VERSION"))),
];

/// Marks a test. A webhook's own header of this name, which can no longer be given, is sent beside it.
const TEST_HEADER: &str = "Malote-Test";

/// Where a webhook's requests go, and how they are signed.
pub struct Destination {
    /// What all its requests share.
    pub target: Target,
    pub template: Option<Template>,
    signer: Signer,
    policy: Arc<Policy>,
}

impl Destination {
    /// Prepares a webhook's credentials, under its tenant's policy.
    pub fn new(credentials: Credentials, policy: Arc<Policy>) -> Result<Self, TemplateError> {
        let Credentials { mut url, signing, secrets, headers, oauth2, client_certificate, ca_certificate, template } =
            credentials;
        let mut defaults = DEFAULT_HEADERS.map(|(name, value)| header(name, value)).to_vec();
        if let Ok(mut parsed) = malote_addresses::parse_url(&url) {
            let login = malote_addresses::Credentials::take(&mut parsed);
            defaults.extend(login.map(|login| header("Authorization", login.basic_authorization())));
            url = parsed.into();
        }
        let has_name = |header: &Header, name: &str| header.name.eq_ignore_ascii_case(name.as_bytes());
        defaults.retain(|default| !headers.iter().any(|(own, _)| has_name(default, own)));
        let of_policy = || policy.headers.keys().chain(policy.legacy_signature.as_ref().map(|legacy| &legacy.header));
        let headers = defaults.into_iter().chain(headers.into_iter().map(|(name, value)| header(name, value)));
        let headers = headers.filter(|header| !of_policy().any(|other| has_name(header, other))).collect();

        let (client_certificate, client_key) =
            client_certificate.map(|pair| (pair.certificate, pair.key)).unwrap_or_default();
        let target = Target {
            url,
            headers,
            ca_certificate: ca_certificate.unwrap_or_default(),
            client_certificate,
            client_key,
            oauth2: oauth2.map(|grant| OAuth2 {
                token_url: grant.token_url,
                client_id: grant.client_id,
                client_secret: grant.client_secret,
                scope: grant.scope,
                audience: grant.audience,
                parameters: form_urlencoded::Serializer::new(String::new()).extend_pairs(grant.parameters).finish(),
            }),
        };
        let template = template.map(|text| Template::parse(&text)).transpose()?;
        Ok(Self { target, template, signer: Signer::new(signing, &secrets), policy })
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + prost::Message::encoded_len(&self.target)
            + self.signer.bytes()
            + self.template.as_ref().map_or(0, Template::bytes)
    }

    /// The headers of one attempt.
    pub fn headers(&self, tenant: &TenantId, event: &Event, body: &[u8], now: Time) -> Vec<Header> {
        let timestamp = (now.0 / 1000).to_string();
        let signature = self.signer.standard(&event.id, &timestamp, body, now);
        let legacy = self.policy.legacy_signature.as_ref();
        let legacy = legacy.and_then(|it| Some(header(it.header.clone(), self.signer.legacy(it, &timestamp, body)?)));
        // A request has one `Authorization`, and an OAuth2 token takes the place of any other.
        let is_sent = |name: &str| self.target.oauth2.is_none() || !name.eq_ignore_ascii_case("authorization");
        let values = [&*event.id, &event.event_type, &tenant.0, &timestamp, &signature];
        let of_policy = self.policy.headers.iter().filter(|(name, _)| is_sent(name));
        let of_policy = Vec::from_iter(of_policy.map(|(name, value)| header(name.clone(), fill(value, values))));
        let standard = [
            header("Malote-Event-Type", event.event_type.to_string()),
            header("webhook-id", event.id.to_string()),
            header("webhook-timestamp", timestamp),
            header("webhook-signature", signature),
        ];
        let test = event.test.then(|| header(TEST_HEADER, "true"));
        standard.into_iter().chain(test).chain(legacy).chain(of_policy).collect()
    }
}

/// Puts values in the place of [`Policy::PLACEHOLDERS`]. None of them can hold a brace, so none is filled in again.
fn fill(template: &str, values: [&str; Policy::PLACEHOLDERS.len()]) -> String {
    let used = Policy::PLACEHOLDERS.into_iter().zip(values).filter(|(placeholder, _)| template.contains(placeholder));
    used.fold(template.to_owned(), |text, (placeholder, value)| text.replace(placeholder, value))
}

fn header(name: impl Into<Bytes>, value: impl Into<Bytes>) -> Header {
    Header { name: name.into(), value: value.into() }
}
