//! The signing secrets among a webhook's credentials: generating, importing and rotating them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_rules::domain::{Credentials, SECRET_BYTES, Secret, Signing, Time};

use crate::service::access::token::random_bytes;
use crate::service::fields::input;
use crate::service::{Code, Error, MASK};
use crate::signature::Key;

/// The most secrets that sign at once. A rotation beyond that ends the oldest one's grace period.
const SECRETS: usize = 10;

/// What a receiver verifies with: the newest secret, or its public key.
pub fn shown(credentials: &Credentials) -> String {
    match credentials.signing {
        Signing::Hmac => credentials
            .secrets
            .first()
            .map(|secret| secret.text.clone())
            .unwrap_or_default(),
        Signing::Ed25519 => public_key(credentials).unwrap_or_default(),
    }
}

/// The newest public key, if the webhook signs with Ed25519.
pub fn public_key(credentials: &Credentials) -> Option<String> {
    public_half(
        credentials
            .secrets
            .first()
            .filter(|_| credentials.signing == Signing::Ed25519)?,
    )
}

fn public_half(private_key: &Secret) -> Option<String> {
    Key::new(Signing::Ed25519, private_key)?.public()
}

fn generate(signing: Signing) -> Secret {
    let prefix = if signing == Signing::Hmac {
        Secret::PREFIX
    } else {
        Secret::PRIVATE_KEY_PREFIX
    };
    Secret {
        text: format!("{prefix}{}", STANDARD.encode(random_bytes())),
        expires_at: None,
    }
}

/// Sets a new webhook's kind of signature, and generates a secret of that kind. An update may
/// repeat the kind, but not change it.
pub fn choose_signing(credentials: &mut Credentials, given: i32) -> Result<(), Error> {
    let given = input::variant("signing", given)?;
    if credentials.secrets.is_empty() {
        credentials.signing = given.unwrap_or_default();
        credentials.secrets.push(generate(credentials.signing));
    } else if given.is_some_and(|given| given != credentials.signing) {
        let problem = "cannot change, as the receiver could verify nothing; create another \
            webhook beside this one";
        return Err(Error::field("signing", problem));
    }
    Ok(())
}

/// Replaces all of a webhook's secrets by the one that a caller gives. Nothing changes if the
/// caller only sends back the mask, or the present secret or public key. A secret that was rotated
/// out is refused, because the intent is unclear: a script that kept the answer to the creation
/// would undo the rotation by accident, while a person may mean to go back.
pub fn replace(
    Credentials {
        signing, secrets, ..
    }: &mut Credentials,
    given: &str,
    is_new: bool,
) -> Result<(), Error> {
    let secret = Secret {
        text: given.trim().into(),
        expires_at: None,
    };
    let is_same = |had: &Secret| {
        had.text == secret.text
            || (*signing == Signing::Ed25519 && public_half(had).as_ref() == Some(&secret.text))
    };
    if given.is_empty() || (given == MASK && !is_new) || secrets.first().is_some_and(is_same) {
        return Ok(());
    }
    if secrets.iter().any(is_same) {
        let problem = "was rotated out; leave it out to keep the present one, or to go back to \
            it, first set any other secret, which ends all earlier ones, and then set it again";
        return Err(Error::field("secret", problem).with_code(Code::Conflict));
    }
    match signing {
        Signing::Hmac => check_hmac(&secret, given)?,
        Signing::Ed25519 if public_half(&secret).is_some() => {}
        Signing::Ed25519 => {
            let problem = "must be an Ed25519 private key: whsk_, then in base64 its 32 bytes, \
                alone or with their public key after them";
            return Err(Error::field("secret", problem));
        }
    }
    *secrets = vec![secret];
    Ok(())
}

fn check_hmac(secret: &Secret, given: &str) -> Result<(), Error> {
    if secret.text != given && !secret.text.starts_with(Secret::PREFIX) {
        return Err(Error::field(
            "secret",
            "has white space at an end; remove it, or give the key as whsec_ and base64",
        ));
    }
    let key = secret
        .key()
        .ok_or_else(|| Error::field("secret", "begins with whsec_, so the rest must be base64"))?;
    if !SECRET_BYTES.contains(&key.len()) {
        let (least, most) = SECRET_BYTES.into_inner();
        return Err(Error::field(
            "secret",
            format!("must have {least} to {most} bytes, not {}", key.len()),
        ));
    }
    Ok(())
}

/// Adds a new secret, and makes all earlier ones expire within the grace period. So a grace of 0 is
/// the cure for a leak.
pub fn rotate(
    Credentials {
        signing, secrets, ..
    }: &mut Credentials,
    now: Time,
    grace_ms: u64,
) {
    // With no grace, not even a replica whose clock is behind may go on signing.
    let end = if grace_ms == 0 {
        Time(0)
    } else {
        now.plus(grace_ms)
    };
    for secret in secrets.iter_mut() {
        secret.expires_at = Time::earliest(secret.expires_at, Some(end));
    }
    secrets.insert(0, generate(*signing));
    secrets.truncate(SECRETS);
}
