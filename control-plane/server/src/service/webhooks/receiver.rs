//! Checks on the fields by which a webhook reaches its receiver. A check is also given the stored
//! value, which it keeps where the caller sends the mask back.

use std::collections::BTreeMap;

use malote_addresses::{Allowed, HttpUrl, check_new_url, parse_url, unmask};
use malote_proto::v1;
use malote_rules::domain::{ClientCertificate, OAuth2};
use malote_tls::{Identity, PemError, Trust};

use crate::service::error::quoted;
use crate::service::fields::checks::Checks;
use crate::service::fields::{header, input};
use crate::service::{Error, Flaw, MASK};

/// The most bytes in each of an OAuth2 client's values, and in its extra parameters together.
const OAUTH2_BYTES: usize = 4 << 10;
/// The most extra parameters that an OAuth2 client can have.
const OAUTH2_PARAMETERS: usize = 16;
/// The most bytes in a certificate chain or a private key.
const PEM_BYTES: usize = 64 << 10;

/// Checks that a URL may be sent to. The stored URL passes even if the operator has since allowed
/// less.
pub fn url(field: &str, given: &str, stored: &str, allowed: &Allowed) -> Result<HttpUrl, Error> {
    if given.trim().is_empty() {
        return Err(Error::field(
            field,
            "is missing; give one such as https://example.com/webhooks",
        )
        .because(Flaw::Missing));
    }
    let refused =
        |refusal| Error::invalid(field, format!("{field}: {refusal}")).because(Flaw::Url(refusal));
    let mut url = parse_url(given).map_err(refused)?;
    if let Ok(stored) = parse_url(stored) {
        unmask(&mut url, &stored);
        if url == stored {
            return Ok(url);
        }
    }
    check_new_url(given).map_err(refused)?;
    if url.parts().password().unwrap_or(url.parts().username()) == MASK {
        return Err(nothing_to_keep(field, "the URL's password"));
    }
    allowed.check_url(&url).map_err(refused)?;
    Ok(url)
}

/// Checks a webhook's headers, and returns them trimmed and sorted.
pub fn headers(
    given: &BTreeMap<String, String>,
    stored: &[(String, String)],
) -> Result<Vec<(String, String)>, Error> {
    header::all(given, |name, value| {
        let value = unmasked("headers", &quoted(name), value, value_of(stored, name));
        value
            .map(String::from)
            .map_err(|error| error.at(header::part(name), Flaw::NothingToKeep))
    })
}

/// Checks an OAuth2 client.
pub fn oauth2(
    given: &v1::Oauth2,
    stored: Option<OAuth2>,
    allowed: &Allowed,
) -> Result<OAuth2, Error> {
    let text = |field, text: &str| {
        Ok::<_, Error>(input::text_up_to(OAUTH2_BYTES, field, text.trim())?.map(String::from))
    };
    let required = |field, given| {
        text(field, given)?.ok_or_else(|| Error::field(field, "is missing").because(Flaw::Missing))
    };
    let (stored_url, stored_secret) = stored
        .map(|stored| (stored.token_url, stored.client_secret))
        .unzip();
    let secret = unmasked(
        "oauth2.client_secret",
        "the secret",
        &given.client_secret,
        stored_secret.as_deref(),
    );
    let token_url = url(
        "oauth2.token_url",
        &given.token_url,
        &stored_url.unwrap_or_default(),
        allowed,
    );
    let mut checks = Checks::default();
    let client = OAuth2 {
        token_url: checks.take(token_url.map(String::from)),
        client_id: checks.take(required("oauth2.client_id", &given.client_id)),
        client_secret: checks
            .take(secret.and_then(|secret| required("oauth2.client_secret", secret))),
        scope: checks
            .take(text("oauth2.scope", given.scope()))
            .unwrap_or_default(),
        audience: checks
            .take(text("oauth2.audience", given.audience()))
            .unwrap_or_default(),
        parameters: checks.take(parameters(&given.parameters)),
    };
    checks.finish(client)
}

/// Checks and trims the extra parameters of the request for a token. An error never repeats a
/// value, which may be a secret.
fn parameters(given: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>, Error> {
    let field = "oauth2.parameters";
    let most = OAUTH2_PARAMETERS;
    let most_bytes = OAUTH2_BYTES;
    if given.len() > most {
        let problem = format!("has {} names; the most is {most}", given.len());
        return Err(Error::field(field, problem).because(Flaw::TooMany(most)));
    }
    let bytes: usize = given
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if bytes > most_bytes {
        let problem = format!("has {bytes} bytes in all; the most is {most_bytes}");
        return Err(Error::field(field, problem).because(Flaw::TooLong(most_bytes)));
    }
    let mut parameters = BTreeMap::new();
    for (name, value) in given
        .iter()
        .map(|(name, value)| (name.trim(), value.trim()))
    {
        let problem = match name {
            "grant_type" => "which is always client_credentials; remove it",
            "client_id" | "client_secret" | "scope" | "audience" => {
                "which has a field of its own in oauth2; use that"
            }
            _ if name.is_empty() || name.contains(|it: char| it == '=' || it.is_control()) => {
                "which is not a name"
            }
            _ if value.contains(char::is_control) => {
                "whose value has a line end or a control character; remove it"
            }
            _ if parameters
                .insert(name.to_owned(), value.to_owned())
                .is_some() =>
            {
                "which is there twice; keep one"
            }
            _ => continue,
        };
        return Err(Error::field(
            field,
            format!("has {}, {problem}", quoted(name)),
        ));
    }
    Ok(parameters)
}

/// Checks a certificate chain, and that the private key belongs to it.
pub fn client_certificate(
    given: &v1::ClientCertificate,
    stored: Option<ClientCertificate>,
) -> Result<ClientCertificate, Error> {
    let field = "client_certificate";
    let chain_field = "client_certificate.certificate";
    let key_field = "client_certificate.key";
    let chain = public_pem(chain_field, &given.certificate).and_then(|pem| {
        malote_tls::expiry(pem.as_bytes()).map_err(|error| bad_pem(field, chain_field, error))?;
        Ok(pem)
    });
    let key = unmasked(
        key_field,
        "the key",
        &given.key,
        stored.as_ref().map(|stored| &*stored.key),
    )
    .and_then(|key| {
        input::text_up_to(PEM_BYTES, key_field, key)?;
        malote_tls::check_key(key.as_bytes()).map_err(|error| bad_pem(field, key_field, error))?;
        Ok(malote_tls::mend(key))
    });
    let mut checks = Checks::default();
    let pair = ClientCertificate {
        certificate: checks.take(chain),
        key: checks.take(key),
    };
    let pair = checks.finish(pair)?;
    Identity::from_pem(pair.certificate.as_bytes(), pair.key.as_bytes())
        .map_err(|error| bad_pem(field, key_field, error))?;
    Ok(pair)
}

/// Checks the root certificates to trust. Blank text gives `None`.
pub fn ca_certificate(given: &str) -> Result<Option<String>, Error> {
    if given.trim().is_empty() {
        return Ok(None);
    }
    let field = "ca_certificate";
    let pem = public_pem(field, given)?;
    Trust::default()
        .with_roots(pem.as_bytes())
        .map_err(|error| bad_pem(field, field, error))?;
    Ok(Some(pem))
}

/// Checks PEM that the API shows unmasked, which therefore must hold no private key. Its layout is
/// repaired before it is stored, so that it reads back as it is used.
fn public_pem(field: &str, pem: &str) -> Result<String, Error> {
    input::text_up_to(PEM_BYTES, field, pem)?;
    let pem = malote_tls::mend(pem);
    if pem.contains("PRIVATE KEY-----") {
        return Err(Error::field(
            field,
            "holds a private key, which would be shown to readers; leave only certificates",
        )
        .because(Flaw::HoldsKey));
    }
    Ok(pem)
}

fn bad_pem(field: &str, part: &str, error: PemError) -> Error {
    Error::invalid(field, format!("{field}: {error}")).at(part.into(), Flaw::Pem(error))
}

fn value_of<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers
        .iter()
        .find(|(other, _)| other.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.as_str())
}

fn unmasked<'a>(
    field: &str,
    what: &str,
    given: &'a str,
    stored: Option<&'a str>,
) -> Result<&'a str, Error> {
    if given == MASK {
        stored.ok_or_else(|| nothing_to_keep(field, what))
    } else {
        Ok(given)
    }
}

fn nothing_to_keep(field: &str, what: &str) -> Error {
    Error::invalid(
        field,
        format!(
            "{field}: {what} is {MASK}, which keeps a stored value, but there is none; give \
            the real one"
        ),
    )
    .because(Flaw::NothingToKeep)
}
