//! Tenant and service keys. Only the admin token reaches service keys and `_operator`'s, so that no key can widen its
//! own rights.

use malote_proto::v1;

use super::audit::{self, Changes, Facts};
use super::authentication::{KEY_PREFIX, hash, random_bytes};
use super::output::timestamp;
use super::page::Page;
use super::{Caller, Error, Scope, Service, input};
use crate::domain::random_id;
use crate::store::keys;

impl Service {
    /// Creates a key, which only this answer shows.
    pub async fn create_key(
        &self,
        caller: &Caller,
        request: v1::CreateKeyRequest,
    ) -> Result<v1::CreateKeyResponse, Error> {
        caller.require(Scope::WriteTenants)?;
        let tenant = match &request.tenant_id {
            Some(id) => Some(caller.reach(input::tenant_id("tenant_id", id)?)?),
            None => caller.require_admin().map(|()| None)?,
        };
        let scopes = scope_words(&request.scopes, tenant.is_some())?;
        let config = keys::Config { id: random_id(), tenant, name: input::name(&request.name)?, scopes };
        let key = random_bytes().iter().fold(KEY_PREFIX.to_owned(), |key, byte| key + &format!("{byte:02x}"));
        let changes = Changes::to(Facts::default().shown("name", &config.name).shown("scopes", &config.scopes));
        let connection = self.database.begin().await?;
        let stored = keys::insert(&connection, config, &hash(&key)).await?;
        let (stored, tenant) = stored.ok_or_else(|| Error::not_found("tenant", request.tenant_id()))?;
        audit::record(&connection, caller, tenant, "key.created", Some(&stored.config.id), changes).await?;
        connection.commit().await?;
        Ok(v1::CreateKeyResponse { key: Some(v1::Key { key: Some(key), ..message(stored) }) })
    }

    /// Lists keys, without the keys themselves.
    pub async fn list_keys(
        &self,
        caller: &Caller,
        request: v1::ListKeysRequest,
    ) -> Result<v1::ListKeysResponse, Error> {
        caller.require(Scope::WriteTenants)?;
        let page = Page::new(request.limit, &request.cursor)?;
        let tenant = match input::given(&request.tenant_id) {
            Some(id) => Some(self.tenant(&caller.tenant(Scope::WriteTenants, id)?).await?.id),
            None => None,
        };
        let which = keys::Selection { platforms: caller.is_admin(), tenant: tenant.as_ref() };
        let mut rows = keys::list(&self.database.connect().await?, which, page.before(), page.rows()).await?;
        let next_cursor = page.cut(&mut rows, |key| key.no);
        Ok(v1::ListKeysResponse { data: rows.into_iter().map(message).collect(), next_cursor })
    }

    /// Revokes a key.
    pub async fn delete_key(
        &self,
        caller: &Caller,
        request: v1::DeleteKeyRequest,
    ) -> Result<v1::DeleteKeyResponse, Error> {
        caller.require(Scope::WriteTenants)?;
        let id = input::existing("key", &request.id)?;
        let connection = self.database.begin().await?;
        let tenant =
            keys::delete(&connection, id, caller.is_admin()).await?.ok_or_else(|| Error::not_found("key", id))?;
        audit::record(&connection, caller, tenant, "key.deleted", Some(id), Changes::default()).await?;
        connection.commit().await?;
        self.known_callers.forget_keys();
        Ok(v1::DeleteKeyResponse {})
    }
}

fn scope_words(asked: &[i32], for_tenant: bool) -> Result<Vec<String>, Error> {
    let default = [Scope::ReadWebhooks.into(), Scope::WriteWebhooks.into()];
    let mut words = Vec::new();
    for &number in if asked.is_empty() { &default } else { asked } {
        let scope: Scope = input::choice("scopes", number)?;
        let word =
            scope.word().ok_or_else(|| Error::field("scopes", "has an unspecified scope; remove it"))?.to_owned();
        if for_tenant && matches!(scope, Scope::WriteTenants | Scope::ReadTenants | Scope::WritePortalLinks) {
            let problem = format!("can have {word} only on a service key; leave out one or the tenant");
            return Err(Error::field("scopes", problem));
        }
        if !words.contains(&word) {
            words.push(word);
        }
    }
    Ok(words)
}

fn message(key: keys::Record) -> v1::Key {
    let keys::Config { id, tenant, name, scopes } = key.config;
    v1::Key {
        id,
        tenant_id: tenant.map(|tenant| tenant.to_string()),
        name,
        scopes: scopes.iter().filter_map(|word| Scope::from_word(word)).map(i32::from).collect(),
        created_at: Some(timestamp(key.created_at)),
        key: None,
    }
}
