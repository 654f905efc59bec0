//! The one place that decides what a caller sees of a webhook's URL and template, and of any text
//! that may repeat them.
//!
//! Either can be a credential: Slack has a token in its URL's path, and PagerDuty one in the body.
//! Both are stored sealed, and a use case opens them for a caller only through a [`Sight`], so
//! pages and notices have nothing to hide.

use std::collections::BTreeMap;

use malote_addresses::UrlParts;
use malote_proto::v1;
use malote_rules::domain::{Attempt, Credentials, TenantNo};
use malote_store::webhooks::sealed::SealedText;

use crate::keyring::{Keyring, Purpose};
use crate::service::fields::input;
use crate::service::sealing::{self, origin};
use crate::service::{Caller, Error, MASK, Service};

/// The most bytes that a receiver's answer may grow to when the masked parts of the URL are put
/// back into it.
const SHOWN_ANSWER_BYTES: usize = 1024;

/// What one caller may see of one tenant's secrets.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    keyring: &'a Keyring,
    tenant: TenantNo,
    /// Whether the caller sees URLs and templates whole. If not, it gets only a URL's origin, no
    /// template, and an event's data in place of a body that a template made.
    pub is_whole: bool,
}

/// A URL that has been opened for a caller.
pub struct SeenUrl {
    /// As much of the URL as the caller may see.
    pub shown: String,
    parts: UrlParts,
    has_query_or_fragment: bool,
}

impl Service {
    /// What a caller sees of this tenant's secrets. The caller must already be authorized for the
    /// tenant.
    pub(in crate::service) fn sight(&self, caller: &Caller, tenant: TenantNo) -> Sight<'_> {
        Sight {
            keyring: &self.keyring,
            tenant,
            is_whole: caller.sees_secrets(),
        }
    }
}

impl Sight<'_> {
    /// Opens a webhook's URL, or a former one.
    pub fn url(self, stored: &SealedText) -> Result<SeenUrl, Error> {
        let url = sealing::open(self.keyring, Purpose::Url(self.tenant), stored)?;
        let parts = UrlParts::of(&url);
        let has_query_or_fragment = url.contains(['?', '#']);
        Ok(SeenUrl {
            shown: if self.is_whole { url } else { origin(&url) },
            parts,
            has_query_or_fragment,
        })
    }

    /// Opens a webhook's credentials, and hides what this caller may not see. Values that are
    /// masked for every caller stay in clear here, and are masked when the webhook's message is
    /// built.
    pub fn credentials(self, sealed: &[u8]) -> Result<Credentials, Error> {
        let mut credentials: Credentials = self
            .keyring
            .open(Purpose::Credentials(self.tenant), sealed)?;
        if !self.is_whole {
            credentials.url = origin(&credentials.url);
            credentials.template = credentials.template.map(|_| format!("\"{MASK}\""));
            if let Some(client) = &mut credentials.oauth2 {
                client.token_url = origin(&client.token_url);
                mask_values(&mut client.parameters);
            }
        }
        Ok(credentials)
    }

    /// Masks a policy's headers unless the caller sees secrets, since they can hold a credential of
    /// the platform's.
    pub fn policy(self, mut policy: v1::Policy) -> v1::Policy {
        if !self.is_whole {
            mask_values(&mut policy.headers);
        }
        policy
    }

    /// Adds to an attempt's message as much of the receiver's answer as the caller may see. A
    /// receiver may repeat a query or a templated body in any encoding, so those cannot be masked
    /// reliably. If the request had either, a caller who may not see secrets gets none of the
    /// answer.
    pub fn with_answer(
        self,
        message: v1::Attempt,
        made: &Attempt,
        url: &SeenUrl,
        was_templated: bool,
    ) -> v1::Attempt {
        let as_said = |text: &str| url.parts.put_back(text, SHOWN_ANSWER_BYTES);
        let excerpt = input::given(&made.response_excerpt);
        let location = input::given(&made.location);
        let (response_excerpt, location, answer_hidden) = if self.is_whole {
            (excerpt.map(as_said), location.map(as_said), None)
        } else if url.has_query_or_fragment || was_templated || !made.is_masked {
            (None, None, excerpt.or(location).map(|_| true))
        } else {
            let location = location
                .map(|location| origin(&as_said(location)))
                .filter(|origin| origin.contains("://"));
            (excerpt.map(|text| url.parts.mask(text)), location, None)
        };
        v1::Attempt {
            response_excerpt,
            location,
            answer_hidden,
            ..message
        }
    }
}

fn mask_values(values: &mut BTreeMap<String, String>) {
    values.values_mut().for_each(|value| *value = MASK.into());
}
