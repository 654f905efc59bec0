//! Tenant and service keys. Only the admin token reaches service keys and `_operator`'s, so that no
//! key can widen its own rights.

use malote_proto::v1;
use malote_rules::domain::{KEYS_PER_WEBHOOK, TenantId, WebhookNo, random_id};
use malote_store::idempotency::Made;
use malote_store::tenants::directory;
use malote_store::{Connection, clock, keys};

use super::token::{KEY_PREFIX, hash, random_bytes};
use crate::service::audit::{self, Changes, Facts};
use crate::service::fields::input;
use crate::service::fields::output::timestamp;
use crate::service::fields::page::Page;
use crate::service::idempotency::{self, Claim};
use crate::service::{Caller, Code, Error, Scope, Service, lookup};

/// The scopes that a tenant's key may have. All others are for service keys.
const TENANT_SCOPES: [Scope; 4] = [
    Scope::ReadWebhooks,
    Scope::WriteWebhooks,
    Scope::PublishEvents,
    Scope::PullDeliveries,
];

impl Service {
    /// Creates a key. Only this answer ever shows its text.
    pub async fn create_key(
        &self,
        caller: &Caller,
        request: v1::CreateKeyRequest,
    ) -> Result<v1::CreateKeyResponse, Error> {
        let tenant = tenant_of_new_key(caller, &request)?;
        let scopes = scope_words(&request, tenant.is_some())?;
        let name = input::name(&request.name)?;
        let (connection, webhook) = match tenant.as_ref().zip(request.webhook_id.as_ref()) {
            Some((tenant, id)) => self.begin_confining(tenant, id).await?,
            None => (self.database.begin().await?, None),
        };
        let owner = directory::numbers(&connection, tenant.as_slice())
            .await?
            .into_values()
            .next();
        let receipt = match idempotency::claim(&connection, caller, owner, &request).await? {
            Claim::First(receipt) => receipt,
            Claim::Repeat(Made { object_id, .. }) => {
                return Err(idempotency::conflict(format!(
                    "has made the key {object_id}, which cannot be shown again; revoke that \
                     one, and create another under a new idempotency key"
                )));
            }
        };
        let expires_at = request
            .expires_at
            .map(|at| input::time("expires_at", &at))
            .transpose()?;
        let config = keys::Config {
            id: random_id(),
            tenant,
            name,
            scopes,
            webhook_id: request.webhook_id.clone(),
            expires_at,
        };
        let key = random_bytes()
            .iter()
            .fold(KEY_PREFIX.to_owned(), |key, byte| {
                key + &format!("{byte:02x}")
            });
        let now = clock::now(&connection).await?;
        if expires_at.is_some_and(|end| end <= now) {
            return Err(Error::field(
                "expires_at",
                format!("is in the past; it is {now} now"),
            ));
        }
        // The key is stored last, because that takes a number from a sequence, which a refusal
        // would not give back.
        audit::record(
            &connection,
            caller,
            owner,
            "key.created",
            Some(&config.id),
            Changes::to(facts(&config)),
        )
        .await?;
        let stored = keys::insert(&connection, &config, webhook, &hash(&key)).await?;
        let stored = stored.ok_or_else(|| Error::not_found("tenant", request.tenant_id()))?;
        receipt.note(&connection, &stored.config.id).await?;
        connection.commit().await?;
        Ok(v1::CreateKeyResponse {
            key: Some(v1::Key {
                key: Some(key),
                ..message(stored)
            }),
        })
    }

    /// Lists keys, without their secret text.
    pub async fn list_keys(
        &self,
        caller: &Caller,
        request: v1::ListKeysRequest,
    ) -> Result<v1::ListKeysResponse, Error> {
        let (tenant, webhook) = match (
            input::given(&request.webhook_id),
            input::given(&request.tenant_id),
        ) {
            (Some(id), _) => {
                let tenant = self
                    .tenant(&tenant_of_confined(caller, &request.tenant_id)?)
                    .await?;
                let webhook = self.webhook(&tenant, id).await?.no;
                (Some(tenant.id), Some(webhook))
            }
            (None, Some(id)) => (
                Some(
                    self.tenant(&caller.tenant(Scope::WriteTenants, id)?)
                        .await?
                        .id,
                ),
                None,
            ),
            (None, None) => caller.require(Scope::WriteTenants).map(|()| (None, None))?,
        };
        let page = Page::new(request.limit, &request.cursor)?;
        let which = keys::Selection {
            platforms: caller.is_admin(),
            tenant: tenant.as_ref(),
            webhook,
        };
        let connection = self.database_of(caller.own_tenant()).connect().await?;
        let mut rows = keys::list(&connection, which, page.before(), page.rows()).await?;
        let next_cursor = page.cut(&mut rows, |key| key.no);
        Ok(v1::ListKeysResponse {
            data: rows.into_iter().map(message).collect(),
            next_cursor,
        })
    }

    /// Shows a key, without its secret text.
    pub async fn get_key(
        &self,
        caller: &Caller,
        request: v1::GetKeyRequest,
    ) -> Result<v1::GetKeyResponse, Error> {
        let connection = self.database_of(caller.own_tenant()).connect().await?;
        Ok(v1::GetKeyResponse {
            key: Some(message(
                managed_key(&connection, caller, &request.id).await?,
            )),
        })
    }

    /// Revokes a key, and with it the links that it made.
    pub async fn delete_key(
        &self,
        caller: &Caller,
        request: v1::DeleteKeyRequest,
    ) -> Result<v1::DeleteKeyResponse, Error> {
        let connection = self.database_of(caller.own_tenant()).begin().await?;
        let key = managed_key(&connection, caller, &request.id).await?;
        if !keys::delete(&connection, &key).await? {
            return Err(Error::not_found("key", &request.id));
        }
        record_deletion(&connection, caller, &key).await?;
        connection.commit().await?;
        self.known_callers.forget_keys();
        Ok(v1::DeleteKeyResponse {})
    }

    /// Begins a transaction for creating a key that is confined to a webhook. It checks that the
    /// webhook can have one more key, and holds the tenant's lock, so the webhook cannot be deleted
    /// meanwhile.
    async fn begin_confining(
        &self,
        tenant: &TenantId,
        id: &str,
    ) -> Result<(Connection, Option<WebhookNo>), Error> {
        let edit = self.edit(tenant).await?;
        let webhook = lookup::webhook(edit.connection(), edit.tenant(), id).await?;
        if !webhook.config.options.is_pulled() {
            return Err(Error::field(
                "webhook_id",
                "must name a webhook whose mode is pull",
            ));
        }
        let which = keys::Selection {
            platforms: false,
            tenant: Some(tenant),
            webhook: Some(webhook.no),
        };
        let most = KEYS_PER_WEBHOOK;
        if keys::list(edit.connection(), which, i32::MAX, most as i64)
            .await?
            .len()
            == most
        {
            return Err(Error::new(
                Code::Conflict,
                format!("a webhook has at most {most} keys; revoke one"),
            ));
        }
        Ok((edit.into_connection(), Some(webhook.no)))
    }
}

/// Records in the audit that a key was revoked. A revocation is never rate limited, because
/// creating the key has already counted as a change.
pub async fn record_deletion(
    connection: &Connection,
    caller: &Caller,
    key: &keys::Record,
) -> Result<(), Error> {
    let changes = Changes::between(Some(facts(&key.config)), None);
    audit::record_uncounted(
        connection,
        caller,
        key.owner,
        "key.deleted",
        Some(&key.config.id),
        changes,
    )
    .await
}

/// Authorizes the creation of a key, and returns the key's tenant. A service key has none.
fn tenant_of_new_key(
    caller: &Caller,
    request: &v1::CreateKeyRequest,
) -> Result<Option<TenantId>, Error> {
    match (&request.webhook_id, &request.tenant_id) {
        (Some(_), named) => {
            tenant_of_confined(caller, named.as_deref().unwrap_or_default()).map(Some)
        }
        (None, Some(id)) => {
            caller.require(Scope::WriteTenants)?;
            caller.reach(input::tenant_id("tenant_id", id)?).map(Some)
        }
        (None, None) => {
            caller.require(Scope::WriteTenants)?;
            caller.require_admin()?;
            Ok(None)
        }
    }
}

/// Authorizes a call on a key, and reads it. A key that the caller may not manage is not found.
async fn managed_key(
    connection: &Connection,
    caller: &Caller,
    id: &str,
) -> Result<keys::Record, Error> {
    if caller.as_writable_link().is_none() {
        caller.require(Scope::WriteTenants)?;
    }
    let may_manage = |keys::Record { config, .. }: &keys::Record| match (
        caller.as_writable_link(),
        &config.tenant,
    ) {
        (Some(own), tenant) => tenant.as_ref() == Some(own) && config.webhook_id.is_some(),
        (None, Some(tenant)) => caller.knows_of(&tenant.0),
        (None, None) => caller.is_admin(),
    };
    let key = keys::get(connection, input::existing("key", id)?).await?;
    key.filter(may_manage)
        .ok_or_else(|| Error::not_found("key", id))
}

/// Authorizes a call on the keys that are confined to one of a tenant's webhooks. Customers manage
/// those themselves.
fn tenant_of_confined(caller: &Caller, named: &str) -> Result<TenantId, Error> {
    let scope = if caller.as_writable_link().is_some() {
        Scope::WriteWebhooks
    } else {
        Scope::WriteTenants
    };
    caller.tenant(scope, named)
}

fn scope_words(request: &v1::CreateKeyRequest, for_tenant: bool) -> Result<Vec<String>, Error> {
    let asked = &request.scopes;
    let pull = Scope::PullDeliveries.into();
    let default = match request.webhook_id {
        Some(_) if asked.iter().any(|scope| *scope != pull) => {
            return Err(Error::field(
                "scopes",
                "can have only pull:deliveries on a key with a webhook_id",
            ));
        }
        Some(_) => vec![pull],
        None => vec![Scope::ReadWebhooks.into(), Scope::WriteWebhooks.into()],
    };
    let mut words = Vec::new();
    for &number in if asked.is_empty() { &default } else { asked } {
        let scope: Scope = input::choice("scopes", number)?;
        let word = scope
            .word()
            .ok_or_else(|| Error::field("scopes", "has an unspecified scope; remove it"))?
            .to_owned();
        if for_tenant && !TENANT_SCOPES.contains(&scope) {
            let problem =
                format!("can have {word} only on a service key; leave out one or the tenant");
            return Err(Error::field("scopes", problem));
        }
        if !words.contains(&word) {
            words.push(word);
        }
    }
    Ok(words)
}

fn facts(
    keys::Config {
        name,
        scopes,
        webhook_id,
        expires_at,
        ..
    }: &keys::Config,
) -> Facts {
    let facts = Facts::default()
        .shown("name", name)
        .shown("scopes", scopes)
        .shown("webhook_id", webhook_id);
    facts.shown("expires_at", &expires_at.map(|at| at.to_string()))
}

fn message(key: keys::Record) -> v1::Key {
    let keys::Config {
        id,
        tenant,
        name,
        scopes,
        webhook_id,
        expires_at,
    } = key.config;
    v1::Key {
        id,
        tenant_id: tenant.map(|tenant| tenant.to_string()),
        name,
        scopes: scopes
            .iter()
            .filter_map(|word| Scope::from_word(word))
            .map(i32::from)
            .collect(),
        created_at: Some(timestamp(key.created_at)),
        key: None,
        webhook_id,
        expires_at: expires_at.map(timestamp),
        last_used_at: key.last_used_at.map(timestamp),
    }
}
