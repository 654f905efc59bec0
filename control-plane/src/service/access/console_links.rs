//! Links into the operators' console. Like a portal link, one is its terms, sealed. It also names the credential that
//! made it, and is good only while that is.

use malote_proto::v1;
use serde::{Deserialize, Serialize};

use super::authentication::Hash;
use super::caller::Rights;
use crate::domain::Time;
use crate::keyring::Purpose;
use crate::service::fields::input;
use crate::service::fields::output::timestamp;
use crate::service::{Caller, Code, Error, Scope, Service};
use crate::{limits, store};

#[derive(Serialize, Deserialize)]
struct Terms {
    maker: Hash,
    actor: Option<String>,
    read_only: bool,
    expires_at: Time,
}

/// What a good link allows.
#[derive(Clone)]
pub struct ConsoleLink {
    pub caller: Caller,
    pub read_only: bool,
    pub actor: Option<String>,
    pub expires_at: Time,
    /// The database's clock.
    pub now: Time,
}

impl Service {
    /// Creates a link that opens the console for a limited time.
    pub async fn create_console_link(
        &self,
        caller: &Caller,
        request: v1::CreateConsoleLinkRequest,
    ) -> Result<v1::CreateConsoleLinkResponse, Error> {
        if request.read_only { caller.require(Scope::ReadTenants) } else { caller.require_admin() }?;
        let maker = caller.token.ok_or_else(|| Error::new(Code::Forbidden, "a link cannot make a console link"))?;
        let ttl = input::number("ttl_ms", request.ttl_ms.unwrap_or(limits::DEFAULT_LINK_MS), limits::CONSOLE_LINK_MS)?;
        let actor = input::actor("actor", &request.actor)?.map(String::from);
        let expires_at = store::clock::now(&self.database.connect().await?).await?.plus(ttl);
        let terms = Terms { maker, actor, read_only: request.read_only, expires_at };
        let url = self.link("console", Purpose::ConsoleLink(&self.database.installation()), &terms);
        Ok(v1::CreateConsoleLinkResponse { url, expires_at: Some(timestamp(expires_at)) })
    }

    /// Finds out what a link's token is good for, if anything.
    pub async fn console_access(&self, token: &str) -> Result<Option<ConsoleLink>, Error> {
        let Some(Terms { maker, actor, read_only, expires_at }) =
            self.terms(Purpose::ConsoleLink(&self.database.installation()), token)
        else {
            return Ok(None);
        };
        let now = store::clock::now(&self.database.connect().await?).await?;
        let Some(maker) = self.known_callers.caller(maker, true).await?.filter(|_| now < expires_at) else {
            return Ok(None);
        };
        let rights = match read_only {
            true => Rights::Scoped { tenant: None, scopes: [Scope::ReadTenants, Scope::ReadWebhooks].into() },
            false => Rights::Admin,
        };
        let mut caller = Caller::new(rights, &format!("console_link:{}", maker.credential));
        (caller.actor, caller.origins_only) = (actor.as_deref().map(Into::into), read_only);
        Ok(Some(ConsoleLink { caller, read_only, actor, expires_at, now }))
    }
}
