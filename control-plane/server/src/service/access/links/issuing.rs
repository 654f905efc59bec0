//! Making a link.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use malote_proto::Timestamp;
use malote_proto::v1::{self, PortalPage, PortalTheme};
use malote_rules::domain::{DAY, HOUR, SECOND, TenantId, TenantNo, Time};
use malote_store::{self as store, clock, links};

use super::terms::{PortalTerms, Site, Terms};
use crate::service::audit::{self, Changes, Facts};
use crate::service::fields::input;
use crate::service::fields::output::timestamp;
use crate::service::{Caller, Code, Error, Service};

/// The lifetimes that a portal link may have.
const PORTAL_LINK_MS: RangeInclusive<u64> = SECOND..=7 * DAY;
/// The lifetime of a link whose request gives none.
const DEFAULT_LINK_MS: u64 = HOUR;
/// The lifetimes that a console link may have.
const CONSOLE_LINK_MS: RangeInclusive<u64> = SECOND..=12 * HOUR;

/// The part of a request that portal links and console links share.
struct LinkRequest<'a> {
    actor: &'a str,
    read_only: bool,
    ttl_ms: Option<u64>,
}

impl Service {
    /// Creates a link that opens a tenant's portal for a limited time.
    pub async fn create_portal_link(
        &self,
        caller: &Caller,
        request: v1::CreatePortalLinkRequest,
    ) -> Result<v1::CreatePortalLinkResponse, Error> {
        let v1::CreatePortalLinkRequest {
            read_only,
            ttl_ms,
            locale,
            theme,
            ref actor,
            ..
        } = request;
        Site::Portal.allow(caller, read_only)?;
        let id = caller.named_tenant(&request.tenant_id)?;
        input::choice::<v1::Locale>("locale", locale)?;
        input::choice::<PortalTheme>("theme", theme)?;
        let pages = pages(&request)?;
        let portal = PortalTerms {
            tenant: id.to_string(),
            no: self.tenant(&id).await?.no.0,
            locale,
            theme,
            pages,
        };
        let (url, expires_at) = self
            .issue(
                caller,
                Some(portal),
                LinkRequest {
                    actor,
                    read_only,
                    ttl_ms,
                },
            )
            .await?;
        Ok(v1::CreatePortalLinkResponse {
            url,
            expires_at: Some(expires_at),
        })
    }

    /// Creates a link that opens the console for a limited time.
    pub async fn create_console_link(
        &self,
        caller: &Caller,
        v1::CreateConsoleLinkRequest {
            actor,
            read_only,
            ttl_ms,
        }: v1::CreateConsoleLinkRequest,
    ) -> Result<v1::CreateConsoleLinkResponse, Error> {
        Site::Console.allow(caller, read_only)?;
        let (url, expires_at) = self
            .issue(
                caller,
                None,
                LinkRequest {
                    actor: &actor,
                    read_only,
                    ttl_ms,
                },
            )
            .await?;
        Ok(v1::CreateConsoleLinkResponse {
            url,
            expires_at: Some(expires_at),
        })
    }

    /// Makes a link for an authorized caller, and records it in the audit. The link expires no
    /// later than the caller's own key or link.
    async fn issue(
        &self,
        caller: &Caller,
        portal: Option<PortalTerms>,
        LinkRequest {
            actor,
            read_only,
            ttl_ms,
        }: LinkRequest<'_>,
    ) -> Result<(String, Timestamp), Error> {
        let (site, lifetimes) = match portal {
            Some(_) => (Site::Portal, PORTAL_LINK_MS),
            None => (Site::Console, CONSOLE_LINK_MS),
        };
        let maker = caller
            .token
            .filter(|_| site == Site::Portal || caller.link.is_none());
        let maker = maker
            .ok_or_else(|| Error::new(Code::Forbidden, "a link cannot make a console link"))?;
        let ttl_ms = input::number("ttl_ms", ttl_ms.unwrap_or(DEFAULT_LINK_MS), lifetimes)?;
        let actor = input::actor("actor", actor)?;

        let (id, tenant) = portal
            .as_ref()
            .map(|it| (TenantId::from(it.tenant.as_str()), TenantNo(it.no)))
            .unzip();
        let connection = self.database_of(id.as_ref()).connect().await?;
        let expires_at = clock::now(&connection)
            .await?
            .plus(ttl_ms)
            .min(caller.expires_at.unwrap_or(Time(i64::MAX)));
        let mut marks = caller
            .link
            .as_ref()
            .map(|link| link.marks.clone())
            .unwrap_or_default();
        marks.push(links::mark(&connection, tenant, actor, read_only).await?);

        let facts = Facts::default()
            .shown("actor", &actor)
            .shown("read_only", &read_only);
        let changes = Changes::to(facts.shown("expires_at", &expires_at.to_string()));
        let mut entry = audit::entry(
            caller,
            &format!("{}_link.created", site.name()),
            None,
            changes,
        );
        entry.actor = entry.actor.or(actor.map(String::from));
        store::audit::insert(&connection, tenant, &entry).await?;

        // A caller that can only read tenants is taken to make links for its own staff, not for
        // customers.
        let is_for_staff =
            site == Site::Console || caller.link.is_some() || site.allow_writable(caller).is_err();
        let terms = Terms {
            portal,
            read_only,
            is_for_staff,
            actor: actor.map(String::from),
            expires_at,
            maker,
            marks,
        };
        Ok((self.url_of(&terms), timestamp(expires_at)))
    }
}

/// The pages that a link is to open, without repeats. Each must be reachable from the portal's
/// navigation or from another of them.
fn pages(request: &v1::CreatePortalLinkRequest) -> Result<Vec<i32>, Error> {
    let pages: BTreeSet<PortalPage> = request
        .pages
        .iter()
        .map(|page| input::choice("pages", *page))
        .collect::<Result<_, _>>()?;
    let has = |page| pages.contains(&page);
    if has(PortalPage::Unspecified) {
        return Err(Error::field("pages", "has a page that is not set"));
    }
    if (has(PortalPage::Settings) || has(PortalPage::Replays)) && !has(PortalPage::Webhooks) {
        return Err(Error::field(
            "pages",
            "needs webhooks too, from where settings and replays are reached",
        ));
    }
    if request.read_only && has(PortalPage::Erasures) && pages.len() == 1 {
        return Err(Error::field(
            "pages",
            "has only erasures, which a read-only link can't open",
        ));
    }
    Ok(pages.into_iter().map(i32::from).collect())
}
