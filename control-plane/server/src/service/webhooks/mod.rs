//! A tenant's webhooks. Every change is made under the tenant's lock, which also makes its plan's limit exact.

mod deletion;
mod draft;
mod filter;
mod mode;
mod plan;
mod receiver;
mod secret;
pub mod template;
pub mod view;
mod warnings;

use malote_proto::v1;
use malote_rules::decisions::{Command, Reply};
use malote_rules::domain::{
    Credentials, Locale, PauseReason, TenantId, WebhookNo, WebhookState, random_id,
};
use malote_store::webhooks::{self, Config, former, pulls};
use malote_store::{jobs, tenants};

use self::draft::Draft;
use super::audit::{self, Changes};
use super::fields::input::{self, Mask};
use super::fields::page::Page;
use super::idempotency::{self, Claim, Receipt};
use super::notifications::wording;
use super::{Caller, Code, Error, Scope, Service, lookup};

pub use self::draft::rate_limit;
pub use self::filter::repeated_key;
pub use self::plan::Room;
pub use self::view::MASK;
pub use self::warnings::signing_warnings;

impl Service {
    /// Creates a webhook, and shows it with its secret.
    pub async fn create_webhook(
        &self,
        caller: &Caller,
        request: v1::CreateWebhookRequest,
    ) -> Result<v1::CreateWebhookResponse, Error> {
        let tenant = caller.tenant(Scope::WriteWebhooks, &request.tenant_id)?;
        let given = request.webhook.clone().unwrap_or_default();
        let id = new_id(caller, &given.id)?;
        let draft = Draft::new().changed(&given, &Mask::default(), &self.settings.allowed)?;
        let paused = input::choice::<v1::WebhookStatus>("status", given.status)?
            == v1::WebhookStatus::Paused;

        let mut edit = self.edit(&tenant).await?;
        let tenant = lookup::tenant(edit.connection(), &tenant).await?;
        let claim = match request.validate_only {
            true => Claim::First(Receipt(None)),
            false => {
                idempotency::claim(edit.connection(), caller, Some(tenant.no), &request).await?
            }
        };
        let receipt = match claim {
            Claim::First(receipt) => receipt,
            Claim::Repeat(made) => {
                let (stored, credentials) = self.secret_again(caller, edit, &made).await?;
                let webhook = view::message(self.sight(caller, tenant.no), &tenant, stored)?;
                return Ok(self
                    .created(caller, &tenant, &given, webhook, &credentials)
                    .await);
            }
        };
        if webhooks::get(edit.connection(), tenant.no, &id)
            .await?
            .is_some()
        {
            return Err(
                Error::field("id", "is already that of one of the tenant's webhooks")
                    .with_code(Code::Conflict),
            );
        }
        plan::check_new(&tenant)?;
        let config = draft.seal(&self.keyring, tenant.no);
        let now = edit.now();
        if request.validate_only {
            drop(edit);
        } else {
            // A webhook takes a number that a refusal would not give back, so all that can refuse it comes first.
            let changes = Changes::to(draft.facts(paused));
            audit::record(
                edit.connection(),
                caller,
                tenant.no,
                "webhook.created",
                Some(&id),
                changes,
            )
            .await?;
            plan::count_creation(edit.connection(), &tenant).await?;
            let no = webhooks::insert(edit.connection(), tenant.no, &id, &config, now).await?;
            if let ttl @ Some(_) = draft.options().idle_ttl_ms {
                pulls::set_expiry(edit.connection(), tenant.no, no, ttl).await?;
            }
            receipt.note(edit.connection(), &id).await?;
            edit.changed_webhook(no);
            edit.commit(paused.then_some(Command::Pause(no)).into_iter().collect())
                .await?;
        }
        let state = WebhookState {
            paused: paused.then_some(PauseReason::Manual),
            paused_at: paused.then_some(now),
            ..WebhookState::default()
        };
        let new = webhooks::Record {
            no: WebhookNo(0),
            id,
            config,
            state,
            created_at: now,
            updated_at: now,
            deleted: false,
        };
        let webhook = view::message(self.sight(caller, tenant.no), &tenant, new)?;
        Ok(self
            .created(caller, &tenant, &given, webhook, &draft.credentials)
            .await)
    }

    /// The answer to a creation, which alone has the secret.
    async fn created(
        &self,
        caller: &Caller,
        tenant: &tenants::Record,
        given: &v1::Webhook,
        webhook: v1::Webhook,
        credentials: &Credentials,
    ) -> v1::CreateWebhookResponse {
        let secret = Some(secret::shown(credentials));
        let mut warnings = signing_warnings(given, tenant.policy.legacy_signature.is_some());
        warnings.extend(self.subscription_warnings(caller, &webhook).await);
        v1::CreateWebhookResponse {
            webhook: Some(v1::Webhook {
                secret,
                warnings,
                ..webhook
            }),
        }
    }

    /// Lists a tenant's webhooks.
    pub async fn list_webhooks(
        &self,
        caller: &Caller,
        request: v1::ListWebhooksRequest,
    ) -> Result<v1::ListWebhooksResponse, Error> {
        let tenant = self
            .tenant(&caller.tenant(Scope::ReadWebhooks, &request.tenant_id)?)
            .await?;
        let page = Page::new(request.limit, &request.cursor)?;
        let (mut rows, is_short) = webhooks::list(
            &self.database.for_tenant(&tenant.id).connect().await?,
            tenant.no,
            page.before(),
            page.rows(),
        )
        .await?;
        let next_cursor = page.cut_short(&mut rows, is_short, |webhook| webhook.no.0);
        let data = rows
            .into_iter()
            .map(|row| view::message(self.sight(caller, tenant.no), &tenant, row))
            .collect::<Result<_, _>>()?;
        Ok(v1::ListWebhooksResponse { data, next_cursor })
    }

    /// Shows a webhook.
    pub async fn get_webhook(
        &self,
        caller: &Caller,
        request: v1::GetWebhookRequest,
    ) -> Result<v1::GetWebhookResponse, Error> {
        let tenant = self
            .tenant_of_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, &request.id)
            .await?;
        Ok(v1::GetWebhookResponse {
            webhook: Some(self.show_webhook(caller, &tenant, &request.id).await?),
        })
    }

    /// Changes, pauses or reactivates a webhook.
    pub async fn update_webhook(
        &self,
        caller: &Caller,
        request: v1::UpdateWebhookRequest,
    ) -> Result<v1::UpdateWebhookResponse, Error> {
        let (webhook, dropped) = self.change_webhook(caller, request).await?;
        let mut warnings = self.subscription_warnings(caller, &webhook).await;
        warnings.extend((dropped > 0).then(|| wording::dropped(dropped, Locale::En)));
        Ok(v1::UpdateWebhookResponse {
            webhook: Some(v1::Webhook {
                warnings,
                ..webhook
            }),
        })
    }

    /// The same, which also tells how many pending deliveries a pause cancelled.
    pub async fn change_webhook(
        &self,
        caller: &Caller,
        request: v1::UpdateWebhookRequest,
    ) -> Result<(v1::Webhook, u64), Error> {
        let tenant = self
            .tenant_of_webhook(
                caller,
                Scope::WriteWebhooks,
                &request.tenant_id,
                &request.id,
            )
            .await?;
        let (changes, mask) = (
            request.webhook.unwrap_or_default(),
            Mask::new::<v1::Webhook>(request.update_mask)?,
        );
        let status = mask
            .has("status", true)
            .then(|| input::choice("status", changes.status))
            .transpose()?;

        let mut edit = self.edit(&tenant).await?;
        let stored = lookup::webhook(edit.connection(), edit.tenant(), &request.id).await?;
        let before = Draft::open(&self.keyring, edit.tenant(), &stored.config)?;
        let after = before
            .clone()
            .changed(&changes, &mask, &self.settings.allowed)?;
        let command = match (status, stored.state.paused) {
            (Some(v1::WebhookStatus::Paused), None) => Some(Command::Pause(stored.no)),
            (Some(v1::WebhookStatus::Active), Some(_)) => {
                plan::check_reactivation(
                    edit.connection(),
                    &lookup::tenant(edit.connection(), &tenant).await?,
                )
                .await?;
                jobs::unblock(edit.connection(), edit.tenant(), stored.no).await?;
                Some(Command::Reactivate(stored.no))
            }
            _ => None,
        };
        let replies = if after == before && command.is_none() {
            drop(edit);
            vec![]
        } else {
            let loses_template = after.options().template != before.options().template;
            caller.admit_change(if loses_template {
                before.template_bytes()
            } else {
                0
            })?;
            let config = after.seal(&self.keyring, edit.tenant());
            webhooks::update(edit.connection(), edit.tenant(), &stored.id, &config).await?;
            if config.url_version != stored.config.url_version {
                let Config {
                    url, url_version, ..
                } = before.seal(&self.keyring, edit.tenant());
                former::keep_url(
                    edit.connection(),
                    edit.tenant(),
                    (stored.no, url_version),
                    &url,
                )
                .await?;
            }
            if loses_template {
                self.keep_template(&edit, stored.no, &before).await?;
            }
            if after.options().idle_ttl_ms != before.options().idle_ttl_ms {
                pulls::set_expiry(
                    edit.connection(),
                    edit.tenant(),
                    stored.no,
                    after.options().idle_ttl_ms,
                )
                .await?;
            }
            let was_paused = stored.state.paused.is_some();
            let changes = Changes::between(
                Some(before.facts(was_paused)),
                Some(after.facts(was_paused != command.is_some())),
            );
            audit::record_uncounted(
                edit.connection(),
                caller,
                edit.tenant(),
                "webhook.updated",
                Some(&stored.id),
                changes,
            )
            .await?;
            edit.changed_webhook(stored.no);
            edit.commit(command.into_iter().collect()).await?
        };
        let dropped = if let [Reply::Dropped(count)] = replies[..] {
            count
        } else {
            0
        };
        Ok((
            self.show_webhook(caller, &tenant, &stored.id).await?,
            dropped,
        ))
    }

    /// Checks a change of a webhook, or with no id a new one, and stores nothing.
    pub async fn check_webhook(
        &self,
        caller: &Caller,
        request: v1::UpdateWebhookRequest,
    ) -> Result<(), Error> {
        caller.require(Scope::WriteWebhooks)?;
        let draft = match input::given(&request.id) {
            Some(id) => {
                let (tenant, webhook) = self
                    .tenant_and_webhook(caller, Scope::WriteWebhooks, &request.tenant_id, id)
                    .await?;
                Draft::open(&self.keyring, tenant.no, &webhook.config)?
            }
            None => Draft::new(),
        };
        let mask = Mask::new::<v1::Webhook>(request.update_mask)?;
        draft
            .changed(
                &request.webhook.unwrap_or_default(),
                &mask,
                &self.settings.allowed,
            )
            .map(drop)
    }

    /// The webhook is saved by now, so a catalog that cannot be read gives none.
    async fn subscription_warnings(&self, caller: &Caller, webhook: &v1::Webhook) -> Vec<String> {
        self.unknown_types(caller, &webhook.events)
            .await
            .unwrap_or_default()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    async fn show_webhook(
        &self,
        caller: &Caller,
        tenant: &TenantId,
        id: &str,
    ) -> Result<v1::Webhook, Error> {
        let tenant = self.tenant(tenant).await?;
        view::message(
            self.sight(caller, tenant.no),
            &tenant,
            self.webhook(&tenant, id).await?,
        )
    }
}

/// A new webhook's id: made up, unless an admin brings it from another system.
fn new_id(caller: &Caller, given: &str) -> Result<String, Error> {
    match given {
        "" => Ok(random_id()),
        _ if !caller.is_admin() => Err(Error::field(
            "id",
            "can be chosen only with the admin token; leave it out",
        )
        .with_code(Code::Forbidden)),
        "deliveries" | "." | ".." => Err(Error::field(
            "id",
            format!("cannot be {given:?}, which no REST path could name"),
        )),
        _ => input::id("id", given).map(String::from),
    }
}
