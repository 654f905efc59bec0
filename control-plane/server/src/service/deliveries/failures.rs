//! The deliveries that had a failure in a period, for the portal to count by cause.

use std::cmp::Reverse;

use malote_proto::v1;
use malote_rules::domain::{Delivery, DeliveryId, Locale, Time};
use malote_store::deliveries;

use crate::service::{Caller, Error, PAGE_ROWS, Scope, Service, lookup};
use crate::service::fields::page::{Deadline, Page};
use super::{attempts, find, named_webhook, search};
use super::view::View;

/// The deliveries with a failed attempt that one summary of errors goes through.
const SUMMARIZED_FAILURES: usize = 10_000;

/// A delivery with a failed attempt.
pub struct Failure {
    pub delivery: DeliveryId,
    /// When it last had one.
    pub at: Time,
    /// Its last failed request, without the answer's text. If none was sent, its last failed attempt.
    pub attempt: v1::Attempt,
}

/// A period's failures.
pub struct Failures {
    /// The newest failure first.
    pub found: Vec<Failure>,
    /// Set if there was too much to go through: deliveries that were created before this time are missing.
    pub counted_from: Option<Time>,
}

impl Service {
    /// The deliveries to a webhook of the caller's tenant, or with no id to any, whose last failure was `since` or
    /// later.
    pub async fn failures(
        &self,
        caller: &Caller,
        webhook_id: &str,
        since: Time,
    ) -> Result<Failures, Error> {
        let tenant = caller.tenant(Scope::ReadWebhooks, "")?;
        let connection = self.database.for_tenant(&tenant).snapshot().await?;
        let tenant = lookup::tenant(&connection, &tenant).await?;
        let only = named_webhook(&connection, &tenant, webhook_id).await?;
        // A delivery of any age may have failed just now, so the period does not shorten the search.
        let mut search = search(&v1::ListDeliveriesRequest {
            errors_only: true,
            ..Default::default()
        })?;
        search.seqs.start = tenant.cutoff();

        let mut page = Page {
            size: PAGE_ROWS as usize,
            cursor: None,
        };
        let (deadline, mut seen, mut found) = (Deadline::of_search(), 0, vec![]);
        loop {
            let (troubled, next) = find(
                &connection,
                tenant.no,
                only.as_deref(),
                &search,
                &page,
                deadline,
            )
            .await?;
            let failures = troubled
                .iter()
                .filter_map(|stored| failure(stored.delivery(), caller.locale(&tenant)));
            found.extend(failures.filter(|failure| failure.at >= since));
            seen += troubled.len();
            page.cursor = next;
            if page.cursor.is_none() || seen >= SUMMARIZED_FAILURES || deadline.has_passed() {
                found.sort_by_key(|failure| Reverse(failure.at));
                return Ok(Failures {
                    found,
                    counted_from: page.cursor.map(|last| last.seq.time()),
                });
            }
        }
    }

    /// Those of these deliveries that are still kept, as a list shows them.
    pub async fn deliveries_by_id(
        &self,
        caller: &Caller,
        ids: &[DeliveryId],
    ) -> Result<Vec<v1::Delivery>, Error> {
        let tenant = caller.tenant(Scope::ReadWebhooks, "")?;
        let connection = self.database.for_tenant(&tenant).snapshot().await?;
        let tenant = lookup::tenant(&connection, &tenant).await?;
        let mut found = deliveries::load(&connection, tenant.no, ids).await?;
        found.retain(|stored| stored.delivery().id.seq >= tenant.cutoff());
        View::new(self, caller, &connection, &tenant)
            .messages(&found)
            .await
    }
}

fn failure(delivery: &Delivery, locale: Locale) -> Option<Failure> {
    use ErrorKind::{BreakerOpen, LeaseLost, WaitingForOrder};
    let mut failed = delivery
        .history
        .attempts
        .iter()
        .rev()
        .filter(|attempt| attempt.error_kind.is_some());
    let last = failed.clone().next()?;
    let real = failed.find(|attempt| {
        !matches!(
            attempt.error_kind,
            Some(BreakerOpen | WaitingForOrder | LeaseLost)
        )
    });
    let attempt = attempts::message(real.unwrap_or(last), locale);
    Some(Failure {
        delivery: delivery.id,
        at: last.at,
        attempt,
    })
}
