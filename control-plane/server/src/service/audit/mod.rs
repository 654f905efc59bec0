//! The audit: each use case records its change here, in the same transaction.

mod changes;

use malote_proto::v1;
use malote_rules::domain::{Event, TenantNo, Time};
use malote_store::audit::{self, Entry, Owner, Record, Selection};
use malote_store::{Connection, tenants};

use super::fields::input;
use super::fields::output::timestamp;
use super::fields::page::{Page, PairCursor};
use super::{Caller, Error, Service};

pub use self::changes::{Changes, Facts};

/// For this long after a person views an event, further views by that person add no entry to the
/// audit. Reloading a page is the usual case.
const REPEATED_VIEW_MS: u64 = 600_000;

/// Records what a caller has done. It commits or is undone with the rest of the transaction.
///
/// Every change passes through here, so this is also where a tenant that makes too many is refused.
pub async fn record(
    connection: &Connection,
    caller: &Caller,
    tenant: impl Into<Option<TenantNo>>,
    action: &str,
    object_id: Option<&str>,
    changes: Changes,
) -> Result<(), Error> {
    caller.admit_change(0)?;
    record_uncounted(connection, caller, tenant, action, object_id, changes).await
}

/// Records what a caller has done, without counting it against the tenant's rate of changes. This
/// is for actions that have a limit of their own, or that were counted before their transaction
/// wrote anything.
pub async fn record_uncounted(
    connection: &Connection,
    caller: &Caller,
    tenant: impl Into<Option<TenantNo>>,
    action: &str,
    object_id: Option<&str>,
    changes: Changes,
) -> Result<(), Error> {
    Ok(audit::insert(
        connection,
        tenant.into(),
        &entry(caller, action, object_id, changes),
    )
    .await?)
}

/// Builds the audit's entry for a caller's action.
pub fn entry(caller: &Caller, action: &str, object_id: Option<&str>, changes: Changes) -> Entry {
    Entry {
        action: action.into(),
        actor: caller.actor.as_deref().map(String::from),
        credential: caller.credential.to_string(),
        object_id: object_id.map(String::from),
        webhook_id: changes.webhook_id().map(String::from),
        changes: serde_json::json!(changes).to_string(),
    }
}

impl Service {
    /// Records that the platform's staff are shown an event's data. A tenant's views of its own
    /// events are not recorded, and neither are views of tests, which hold nobody's data.
    pub(super) async fn record_view(
        &self,
        caller: &Caller,
        tenant: &tenants::Record,
        event: &Event,
    ) -> Result<(), Error> {
        if !caller.is_staff() || event.test || event.data.is_none() {
            return Ok(());
        }
        let entry = entry(caller, "event.viewed", Some(&event.id), Changes::default());
        let connection = self.database.for_tenant(&tenant.id).connect().await?;
        Ok(audit::insert_unless_recent(&connection, tenant.no, &entry, REPEATED_VIEW_MS).await?)
    }

    /// Lists a tenant's audit, or the platform's.
    pub async fn list_audit_entries(
        &self,
        caller: &Caller,
        request: v1::ListAuditEntriesRequest,
    ) -> Result<v1::ListAuditEntriesResponse, Error> {
        let tenant = caller.tenant_or_all(&request.tenant_id)?;
        let page = Page::<PairCursor<i64, i64>>::new(request.limit, &request.cursor)?;
        let period = input::period(request.since, request.until)?;
        let action = input::optional_pattern("action", &request.action)?;
        let cursor = page
            .cursor
            .as_ref()
            .map_or((Time(i64::MAX), 0), |PairCursor(at, no)| (Time(*at), *no));

        let connection = self.database_of(tenant.as_ref()).snapshot().await?;
        let owner = match &tenant {
            Some(id) => match tenants::get(&connection, id).await? {
                Some(tenant) => Owner::Tenant(tenant.no),
                None if caller.own_tenant().is_none() => Owner::DeletedTenant(id),
                None => return Err(Error::not_found("tenant", &id.0)),
            },
            None => Owner::Platform,
        };
        let which = Selection {
            owner,
            action: action.map(|pattern| pattern.replace('_', r"\_").replace('*', "%")),
            object_id: input::text("object_id", request.object_id.trim())?,
            webhook_id: input::text("webhook_id", request.webhook_id.trim())?,
            hidden: caller.hidden_tenant(),
            actor: input::actor("actor", &request.actor)?,
            since: period.start.time(),
            before: cursor.min((period.end.time(), 0)),
        };
        let (mut rows, is_short) = audit::list(&connection, &which, page.rows()).await?;
        let next_cursor = page.cut_short(&mut rows, is_short, |last| {
            PairCursor(last.place.0.0, last.place.1)
        });
        Ok(v1::ListAuditEntriesResponse {
            data: rows.into_iter().map(message).collect(),
            next_cursor,
        })
    }
}

fn message(
    Record {
        place: (at, _),
        tenant_id,
        entry,
    }: Record,
) -> v1::AuditEntry {
    let Entry {
        action,
        actor,
        credential,
        object_id,
        changes,
        ..
    } = entry;
    v1::AuditEntry {
        at: Some(timestamp(at)),
        action,
        actor,
        credential,
        tenant_id,
        object_id,
        changes,
    }
}
