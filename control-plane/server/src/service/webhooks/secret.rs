//! Signing secrets: made up, imported, shown and rotated.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_proto::v1;
use malote_rules::domain::{Credentials, DAY, SECRET_BYTES, Secret, Signing, TenantNo, Time};
use malote_store::idempotency::Made;
use malote_store::{Connection, webhooks};

use super::draft::Draft;
use super::view::MASK;
use crate::scheduler::Edit;
use crate::service::access::authentication::random_bytes;
use crate::service::audit::{self, Changes, Facts};
use crate::service::fields::input;
use crate::service::idempotency::{self, Claim};
use crate::service::{Caller, Code, Error, Scope, Service, lookup};
use crate::signature::Key;

/// The secrets that sign at once. Beyond them, a rotation ends the oldest one's grace.
const SECRETS: usize = 10;
/// For how long a replaced secret goes on signing.
const GRACE_MS: RangeInclusive<u64> = 0..=365 * DAY;
/// For how long a replaced secret goes on signing, unless its owner says.
const DEFAULT_GRACE_MS: u64 = DAY;

impl Service {
    /// Shows a webhook's newest secret.
    pub async fn get_webhook_secret(
        &self,
        caller: &Caller,
        request: v1::GetWebhookSecretRequest,
    ) -> Result<v1::GetWebhookSecretResponse, Error> {
        let (tenant, webhook) = self
            .tenant_and_webhook(
                caller,
                Scope::WriteWebhooks,
                &request.tenant_id,
                &request.id,
            )
            .await?;
        let credentials = Draft::open(&self.keyring, tenant.no, &webhook.config)?.credentials;
        let connection = self.database.for_tenant(&tenant.id).connect().await?;
        record_reveal(&connection, caller, tenant.no, &webhook.id, &credentials).await?;
        Ok(v1::GetWebhookSecretResponse {
            secret: shown(&credentials),
            public_key: public_key(&credentials),
        })
    }

    /// Gives a webhook a new secret. The earlier ones go on signing beside it for the grace.
    pub async fn rotate_webhook_secret(
        &self,
        caller: &Caller,
        request: v1::RotateWebhookSecretRequest,
    ) -> Result<v1::RotateWebhookSecretResponse, Error> {
        let tenant = self
            .tenant_of_webhook(
                caller,
                Scope::WriteWebhooks,
                &request.tenant_id,
                &request.id,
            )
            .await?;
        let grace = input::number(
            "grace_ms",
            request.grace_ms.unwrap_or(DEFAULT_GRACE_MS),
            GRACE_MS,
        )?;
        let mut edit = self.edit(&tenant).await?;
        let answer = |it: &Credentials| v1::RotateWebhookSecretResponse {
            secret: shown(it),
            public_key: public_key(it),
        };
        let receipt =
            match idempotency::claim(edit.connection(), caller, Some(edit.tenant()), &request)
                .await?
            {
                Claim::First(receipt) => receipt,
                Claim::Repeat(made) => {
                    return Ok(answer(&self.secret_again(caller, edit, &made).await?.1));
                }
            };
        let webhook = lookup::webhook(edit.connection(), edit.tenant(), &request.id).await?;
        let mut draft = Draft::open(&self.keyring, edit.tenant(), &webhook.config)?;
        caller.admit_change(0)?;
        rotate(&mut draft.credentials, edit.now(), grace);
        webhooks::update(
            edit.connection(),
            edit.tenant(),
            &webhook.id,
            &draft.seal(&self.keyring, edit.tenant()),
        )
        .await?;
        let changes = Changes::to(Facts::default().shown("grace_ms", &grace));
        audit::record_uncounted(
            edit.connection(),
            caller,
            edit.tenant(),
            "secret.rotated",
            Some(&webhook.id),
            changes,
        )
        .await?;
        receipt.note(edit.connection(), &webhook.id).await?;
        edit.changed_webhook(webhook.no);
        edit.commit(vec![]).await?;
        Ok(answer(&draft.credentials))
    }

    /// Reads the webhook that an earlier call has given a secret, for the repeat of that call. If the webhook has
    /// changed since, the answer may show another secret, which the audit has to record.
    pub(super) async fn secret_again(
        &self,
        caller: &Caller,
        edit: Edit,
        made: &Made,
    ) -> Result<(webhooks::Record, Credentials), Error> {
        let (tenant, connection) = (edit.tenant(), edit.into_connection());
        let webhook = lookup::webhook(&connection, tenant, &made.object_id).await?;
        let credentials = Draft::open(&self.keyring, tenant, &webhook.config)?.credentials;
        if webhook.updated_at > made.at {
            record_reveal(&connection, caller, tenant, &webhook.id, &credentials).await?;
        }
        connection.commit().await?;
        Ok((webhook, credentials))
    }
}

/// Records that a caller is shown a secret. With Ed25519 it is only shown a public key.
async fn record_reveal(
    connection: &Connection,
    caller: &Caller,
    tenant: TenantNo,
    id: &str,
    shown: &Credentials,
) -> Result<(), Error> {
    match shown.signing {
        Signing::Hmac => {
            audit::record(
                connection,
                caller,
                tenant,
                "secret.revealed",
                Some(id),
                Changes::default(),
            )
            .await
        }
        Signing::Ed25519 => Ok(()),
    }
}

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

/// The newest public key, with Ed25519.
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

/// Gives a new webhook its kind of signature, and a secret of that kind. Later on, the kind may only be repeated.
pub fn choose_signing(credentials: &mut Credentials, given: i32) -> Result<(), Error> {
    let given = input::variant("signing", given)?;
    if credentials.secrets.is_empty() {
        credentials.signing = given.unwrap_or_default();
        credentials.secrets.push(generate(credentials.signing));
    } else if given.is_some_and(|given| given != credentials.signing) {
        let problem = "cannot change, as the receiver could verify nothing; create another webhook beside this one";
        return Err(Error::field("signing", problem));
    }
    Ok(())
}

/// Makes a caller's secret the only one, unless it is only sent back: the mask, or the present secret or public key.
/// One that was rotated out is refused: it may come from a script that kept the answer to creation, and would undo the
/// rotation, or from someone who means to go back.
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
        let problem = "was rotated out; leave it out to keep the present one, or to go back to it, first set any other \
            secret, which ends all earlier ones, and then set it again";
        return Err(Error::field("secret", problem).with_code(Code::Conflict));
    }
    match signing {
        Signing::Hmac => check_hmac(&secret, given)?,
        Signing::Ed25519 if public_half(&secret).is_some() => {}
        Signing::Ed25519 => {
            let problem = "must be an Ed25519 private key: whsk_, then in base64 its 32 bytes, alone or with their \
                public key after them";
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

/// No earlier secret outlives the grace, so a grace of 0 is the cure for a leak.
fn rotate(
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
