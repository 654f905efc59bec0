//! Finding the ids of the deliveries that a list may show, newest first.
//!
//! A search walks the narrowest index that its filters allow, a bounded stretch at a time. What it returns is a superset:
//! every match down to [`Stretch::end`], and other ids, which the caller weeds out.

use std::ops::Range;

use super::undropped_from;
use crate::domain::{Backlog, DeliveryId, Ending, Lane, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::store::sql::{column, sql};
use crate::store::{Connection, Error};

/// What to look for.
#[derive(Clone)]
pub struct Search {
    pub seqs: Range<Seq>,
    /// `Some(None)` is pending.
    pub status: Option<Option<Ending>>,
    /// A type, or a family such as `deal.*`.
    pub event_type: Option<String>,
    pub event_id: Option<String>,
    pub ordering_key: Option<String>,
    /// A delivery's id, an event's id or an ordering key, in place of those two. Spaces around it may or may not count.
    pub text: Option<String>,
    /// Only deliveries with a failed attempt.
    pub errors_only: bool,
    /// Only an event's latest delivery to a webhook, if that has not succeeded.
    pub not_arrived: bool,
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
        if self.event_id.is_none() && self.ordering_key.is_none() && self.text.is_none() {
            return self.among_deliveries(connection, tenant, webhooks, before, count).await;
        }
        let count = (limits::SEARCH_CANDIDATES / webhooks.len().max(1)).clamp(1, count);
        let seqs = self.among_events(connection, tenant, before, count).await?;
        let deliveries = |&seq| webhooks.iter().map(move |&(webhook, _)| DeliveryId { seq, webhook });
        let end = seqs.get(count - 1).map(|&seq| DeliveryId { seq, webhook: WebhookNo(0) });
        let named = self.text.as_deref().and_then(|text| DeliveryId::parse(text.trim())).filter(|id| {
            let in_stretch = id.seq >= self.seqs.start && Some(*id) >= end && !seqs.contains(&id.seq);
            in_stretch && webhooks.iter().any(|(no, _)| *no == id.webhook)
        });
        Ok(Stretch {
            candidates: seqs.iter().flat_map(deliveries).chain(named).filter(|id| *id < before).collect(),
            end,
        })
    }

    /// The type, as a pattern for `like`. A `_` in it lets more through, which the caller weeds out.
    pub(in crate::store) fn type_pattern(&self) -> Option<String> {
        self.event_type.as_ref().map(|pattern| pattern.replace('*', "%"))
    }

    /// What a match has in its stored history.
    pub(in crate::store) fn mention(&self) -> Option<&'static str> {
        self.errors_only.then_some(FAILED_ATTEMPT)
    }

    /// Whether no success at the first attempt matches.
    pub(in crate::store) fn is_for_troubles(&self) -> bool {
        self.errors_only || self.not_arrived || self.status.flatten().is_some_and(|it| it != Ending::Succeeded)
    }

    /// Whether a row of the queue can match. One that is dropped counts as cancelled.
    pub(in crate::store) fn may_be_queued(&self) -> bool {
        self.status.flatten().is_none_or(|ending| ending == Ending::Cancelled)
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
        let rows = match (&self.text, &self.event_id) {
            (Some(text), _) => {
                let (id, keys) = (text.trim(), vec![text.as_str(), text.trim()]);
                let spelled = Seq::of_event_id(id, tenant);
                connection
                    .query(sql!("deliveries/search", "by_text"), &[&tenant, &from, &end, &keys, &count, &id, &spelled])
                    .await
            }
            (None, Some(id)) => {
                let spelled = Seq::of_event_id(id, tenant);
                connection
                    .query(sql!("deliveries/search", "by_event_id"), &[&tenant, &from, &end, key, &count, id, &spelled])
                    .await
            }
            (None, None) => {
                connection
                    .query(sql!("deliveries/search", "by_ordering_key"), &[&tenant, &from, &end, key, &count])
                    .await
            }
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
        let (limit, stride) = (count as i64, limits::SEARCH_STRIDE);
        let (event_type, mention) = (&self.type_pattern(), self.mention());
        let mut rows = Vec::new();

        let queued: Vec<_> = webhooks.iter().filter_map(|&(no, backlog)| self.in_queue(no, backlog, before)).collect();
        if !queued.is_empty() {
            let (nos, kept_from) = (column(&queued, |part| part.0), column(&queued, |part| part.2));
            let (from, end) = (column(&queued, |part| part.1.start), column(&queued, |part| part.1.end));
            let (sql, undroppable) = (sql!("deliveries/search", "queue"), vec![Lane::Leased, Lane::Test]);
            rows = connection
                .query(
                    sql,
                    &[&tenant, &nos, &from, &end, &limit, &stride, event_type, &mention, &kept_from, &undroppable],
                )
                .await?;
        }
        if self.status != Some(None) {
            let ending = self.status.flatten();
            let sql = if self.is_for_troubles() {
                sql!("deliveries/search", "troubles")
            } else {
                sql!("deliveries/search", "log")
            };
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
