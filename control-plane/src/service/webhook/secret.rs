//! Signing secrets: made up, imported, shown and rotated.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_proto::v1;

use super::draft::Draft;
use super::view::MASK;
use crate::domain::{Secret, Time};
use crate::limits;
use crate::service::authentication::random_bytes;
use crate::service::{Caller, Error, Scope, Service, input, lookup};
use crate::store::webhooks;

impl Service {
    /// Shows a webhook's newest secret.
    pub async fn get_webhook_secret(
        &self,
        caller: &Caller,
        request: v1::GetWebhookSecretRequest,
    ) -> Result<v1::GetWebhookSecretResponse, Error> {
        let (tenant, webhook) =
            self.tenant_and_webhook(caller, Scope::WriteWebhooks, &request.tenant_id, &request.id).await?;
        Ok(v1::GetWebhookSecretResponse { secret: Draft::open(&self.keyring, tenant.no, &webhook.config)?.secret() })
    }

    /// Gives a webhook a new secret. The earlier ones go on signing beside it for the grace.
    pub async fn rotate_webhook_secret(
        &self,
        caller: &Caller,
        request: v1::RotateWebhookSecretRequest,
    ) -> Result<v1::RotateWebhookSecretResponse, Error> {
        let tenant = self.tenant_of_webhook(caller, Scope::WriteWebhooks, &request.tenant_id, &request.id).await?;
        let grace = input::number("grace_ms", request.grace_ms.unwrap_or(limits::DEFAULT_GRACE_MS), limits::GRACE_MS)?;
        let mut edit = self.edit(&tenant).await?;
        let webhook = lookup::webhook(edit.connection(), edit.tenant(), &request.id).await?;
        let mut draft = Draft::open(&self.keyring, edit.tenant(), &webhook.config)?;
        rotate(&mut draft.credentials.secrets, edit.now(), grace);
        webhooks::update(edit.connection(), edit.tenant(), &webhook.id, &draft.seal(&self.keyring, edit.tenant()))
            .await?;
        edit.changed_webhook(webhook.no);
        edit.commit(vec![]).await?;
        Ok(v1::RotateWebhookSecretResponse { secret: draft.secret() })
    }
}

/// A new secret.
pub fn generate() -> Secret {
    Secret { text: format!("{}{}", Secret::PREFIX, STANDARD.encode(random_bytes())), expires_at: None }
}

/// Makes a caller's secret the only one, unless it is only sent back: the mask, or a secret that the webhook has had.
/// So a script that keeps the answer to creation does not undo a rotation.
pub fn replace(secrets: &mut Vec<Secret>, given: &str, is_new: bool) -> Result<(), Error> {
    let secret = Secret { text: given.trim().into(), expires_at: None };
    if given.is_empty() || (given == MASK && !is_new) || secrets.iter().any(|had| had.text == secret.text) {
        return Ok(());
    }
    if secret.text != given && !secret.text.starts_with(Secret::PREFIX) {
        return Err(Error::field(
            "secret",
            "has white space at an end; remove it, or give the key as whsec_ and base64",
        ));
    }
    let key = secret.key().ok_or_else(|| Error::field("secret", "begins with whsec_, so the rest must be base64"))?;
    if !limits::SECRET_BYTES.contains(&key.len()) {
        let (least, most) = limits::SECRET_BYTES.into_inner();
        return Err(Error::field("secret", format!("must have {least} to {most} bytes, not {}", key.len())));
    }
    *secrets = vec![secret];
    Ok(())
}

/// No earlier secret outlives the grace, so a grace of 0 is the cure for a leak.
fn rotate(secrets: &mut Vec<Secret>, now: Time, grace_ms: u64) {
    // With no grace, not even a replica whose clock is behind may go on signing.
    let end = if grace_ms == 0 { Time(0) } else { now.plus(grace_ms) };
    for secret in secrets.iter_mut() {
        secret.expires_at = Time::earliest(secret.expires_at, Some(end));
    }
    secrets.insert(0, generate());
    secrets.truncate(limits::SECRETS);
}
