//! Finding the ids of the deliveries that a list may show, newest first.
//!
//! A search walks the narrowest index that its filters allow, a bounded stretch at a time. What it returns is a superset:
//! every match down to [`Stretch::end`], and other ids, which the caller weeds out.

use std::ops::Range;

use super::deliveries::undropped_from;
use super::sql::{column, sql};
use super::{Connection, Error};
use crate::domain::{Backlog, DeliveryId, Ending, Lane, Seq, TenantNo, WebhookNo};
use crate::limits;

/// What to look for.
pub struct Search {
    pub seqs: Range<Seq>,
    /// `Some(None)` is pending.
    pub status: Option<Option<Ending>>,
    pub event_type: Option<String>,
    pub event_id: Option<String>,
    pub ordering_key: Option<String>,
    /// Only deliveries with a failed attempt.
    pub errors_only: bool,
}

/// One step of a search.
pub struct Stretch {
    pub candidates: Vec<DeliveryId>,
    /// Where to go on from, unless the search is complete.
    pub end: Option<DeliveryId>,
}

/// What a failed attempt puts into a stored history. Inside a JSON string, its quotes would be escaped.
const FAILED_ATTEMPT: &str = r#""error_kind":"#;

impl Search {
    /// The next stretch below `before` among these webhooks' deliveries, aiming for `count` matches.
    pub async fn next(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        webhooks: &[(WebhookNo, &Backlog)],
        before: DeliveryId,
        count: usize,
    ) -> Result<Stretch, Error> {
        let before = before.min(DeliveryId { seq: self.seqs.end, webhook: WebhookNo(0) });
        if self.event_id.is_none() && self.ordering_key.is_none() {
            return self.among_deliveries(connection, tenant, webhooks, before, count).await;
        }
        let count = (limits::SEARCH_CANDIDATES / webhooks.len().max(1)).clamp(1, count);
        let seqs = self.among_events(connection, tenant, before, count).await?;
        let deliveries = |&seq| webhooks.iter().map(move |&(webhook, _)| DeliveryId { seq, webhook });
        Ok(Stretch {
            candidates: seqs.iter().flat_map(deliveries).filter(|id| *id < before).collect(),
            end: seqs.get(count - 1).map(|&seq| DeliveryId { seq, webhook: WebhookNo(0) }),
        })
    }

    async fn among_events(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        before: DeliveryId,
        count: usize,
    ) -> Result<Vec<Seq>, Error> {
        let (from, end, key, count) =
            (self.seqs.start, end_for(WebhookNo(0), before), &self.ordering_key, count as i64);
        let rows = match &self.event_id {
            Some(id) => {
                let spelled = Seq::of_event_id(id, tenant);
                connection
                    .query(sql!("search", "by_event_id"), &[&tenant, &from, &end, key, &count, id, &spelled])
                    .await
            }
            None => connection.query(sql!("search", "by_ordering_key"), &[&tenant, &from, &end, key, &count]).await,
        };
        rows?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    async fn among_deliveries(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        webhooks: &[(WebhookNo, &Backlog)],
        before: DeliveryId,
        count: usize,
    ) -> Result<Stretch, Error> {
        let (limit, stride, event_type) = (count as i64, limits::SEARCH_STRIDE, &self.event_type);
        let mention = self.errors_only.then_some(FAILED_ATTEMPT);
        let mut rows = Vec::new();

        let queued: Vec<_> = webhooks.iter().filter_map(|&(no, backlog)| self.in_queue(no, backlog, before)).collect();
        if !queued.is_empty() {
            let (nos, kept_from) = (column(&queued, |part| part.0), column(&queued, |part| part.2));
            let (from, end) = (column(&queued, |part| part.1.start), column(&queued, |part| part.1.end));
            let (sql, undroppable) = (sql!("search", "queue"), vec![Lane::Leased, Lane::Test]);
            rows = connection
                .query(
                    sql,
                    &[&tenant, &nos, &from, &end, &limit, &stride, event_type, &mention, &kept_from, &undroppable],
                )
                .await?;
        }
        if self.status != Some(None) {
            let ending = self.status.flatten();
            let troubled = self.errors_only || ending.is_some_and(|ending| ending != Ending::Succeeded);
            let sql = if troubled { sql!("search", "troubles") } else { sql!("search", "log") };
            let (nos, end) = (column(webhooks, |(no, _)| *no), column(webhooks, |(no, _)| end_for(*no, before)));
            let from = self.seqs.start;
            rows.extend(
                connection
                    .query(sql, &[&tenant, &nos, &from, &end, &limit, &stride, event_type, &mention, &ending])
                    .await?,
            );
        }

        let ids = rows.iter().map(|row| Ok(DeliveryId { seq: row.try_get(0)?, webhook: row.try_get(1)? }));
        let mut candidates = ids.collect::<Result<Vec<_>, Error>>()?;
        candidates.sort_by(|a, b| b.cmp(a));
        candidates.truncate(count);
        Ok(Stretch { end: candidates.get(count - 1).copied(), candidates })
    }

    /// The part of a webhook's queue that can hold a match, and the seq below which dropped rows are of no interest.
    fn in_queue(&self, no: WebhookNo, backlog: &Backlog, before: DeliveryId) -> Option<(WebhookNo, Range<Seq>, Seq)> {
        let (from, end) = (backlog.floor?.max(self.seqs.start), end_for(no, before));
        match self.status {
            None => Some((no, from..end, from)),
            Some(None) => Some((no, from..end, undropped_from(backlog))),
            Some(Some(Ending::Cancelled)) => Some((no, from..end.min(backlog.mark?.through.next()), from)),
            Some(Some(_)) => None,
        }
    }
}

/// The lowest seq at which a webhook's deliveries no longer sort below `before`.
fn end_for(webhook: WebhookNo, before: DeliveryId) -> Seq {
    if webhook < before.webhook { before.seq.next() } else { before.seq }
}
