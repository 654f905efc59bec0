//! Finding the ids of the deliveries that a list may show, newest first.
//!
//! A search walks the narrowest index that its filters allow, a bounded stretch at a time. What it returns is a superset:
//! every match down to [`Stretch::end`], and other ids, which the caller weeds out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use malote_rules::domain::{Backlog, DeliveryId, Ending, Lane, Seq, TenantNo, WebhookNo};

use super::undropped_from;
use crate::sql::{Statement, column, sql};
use crate::values::Param;
use crate::{Connection, Error, webhooks};

/// The rows that a search of the log passes over, at most, for each that it returns.
pub const SEARCH_STRIDE: i64 = 100;
/// The deliveries that one step of a search by event id or ordering key tries: its events times the webhooks.
const SEARCH_CANDIDATES: usize = 10_000;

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

/// The webhooks whose deliveries a search goes through.
pub struct Scope {
    pub backlogs: BTreeMap<WebhookNo, Backlog>,
    /// If it is set, the deliveries below this may go to other webhooks, and take another scope.
    end: Option<DeliveryId>,
}

impl Scope {
    /// These webhooks, all the way down.
    pub fn of(webhooks: Vec<webhooks::Summary>) -> Self {
        Self {
            backlogs: webhooks
                .into_iter()
                .map(|it| (it.no, it.state.backlog))
                .collect(),
            end: None,
        }
    }

    /// The tenant's webhooks that a search has to ask next, below `before`. However many the tenant has deleted, these
    /// are only the ones that it had at that point, and a bounded number that it had deleted earlier.
    pub async fn below(
        connection: &Connection,
        tenant: TenantNo,
        search: &Search,
        before: DeliveryId,
    ) -> Result<Self, Error> {
        let seqs = search.seqs.start..search.seqs.end.min(end_for(WebhookNo(0), before));
        let edge = webhooks::deleted_edge(connection, tenant, &seqs).await?;
        let queues =
            webhooks::queues_with_deleted(connection, tenant, edge.unwrap_or(seqs.start)..seqs.end)
                .await?;
        Ok(Self {
            backlogs: queues
                .into_iter()
                .map(|queue| (queue.webhook, queue.backlog))
                .collect(),
            end: edge.map(|seq| DeliveryId {
                seq,
                webhook: WebhookNo(0),
            }),
        })
    }

    /// Whether a search that has got to this place has left it.
    pub fn ends_at(&self, place: DeliveryId) -> bool {
        Some(place) <= self.end
    }
}

/// Where a walk looks for a webhook's deliveries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Queue = 0,
    Log = 1,
    /// The log, without the successes at the first attempt.
    Problems = 2,
}

/// A search's filters, as the statement `walk` takes them.
pub(crate) struct Filters {
    /// A pattern for `like`. A `_` in it lets more through, which the caller weeds out.
    event_type: Option<String>,
    in_history: Option<&'static str>,
    ending: Option<Ending>,
    undroppable: Vec<Lane>,
    per_walk: i64,
    limit: i64,
}

impl Filters {
    /// The statement's first parameters.
    pub fn params(&self) -> [&dyn Param; 7] {
        let Self {
            event_type,
            in_history,
            ending,
            undroppable,
            per_walk,
            limit,
        } = self;
        [
            &SEARCH_STRIDE,
            event_type,
            in_history,
            ending,
            undroppable,
            per_walk,
            limit,
        ]
    }
}

/// What a failed attempt puts into a stored history. Inside a JSON string, its quotes would be escaped. A column for it
/// would have to be filled in by rewriting the whole log, so a test pins this spelling instead.
const FAILED_ATTEMPT: &str = r#""error_kind":"#;

impl Search {
    /// The next stretch below `before` among a scope's deliveries, aiming for `count` matches.
    pub async fn next(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        scope: &Scope,
        before: DeliveryId,
        count: usize,
    ) -> Result<Stretch, Error> {
        let start = scope.end.map_or(self.seqs.start, |end| end.seq);
        let within = Self {
            seqs: start..self.seqs.end,
            ..self.clone()
        };
        let webhooks = Vec::from_iter(scope.backlogs.iter().map(|(no, backlog)| (*no, backlog)));
        let stretch = within
            .among(connection, tenant, &webhooks, before, count)
            .await?;
        Ok(Stretch {
            end: stretch.end.or(scope.end),
            ..stretch
        })
    }

    async fn among(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        webhooks: &[(WebhookNo, &Backlog)],
        before: DeliveryId,
        count: usize,
    ) -> Result<Stretch, Error> {
        let before = before.min(DeliveryId {
            seq: self.seqs.end,
            webhook: WebhookNo(0),
        });
        if self.event_id.is_none() && self.ordering_key.is_none() && self.text.is_none() {
            return self
                .among_deliveries(connection, tenant, webhooks, before, count)
                .await;
        }
        let count = (SEARCH_CANDIDATES / webhooks.len().max(1)).clamp(1, count);
        let seqs = self.among_events(connection, tenant, before, count).await?;
        let deliveries = |&seq| {
            webhooks
                .iter()
                .map(move |&(webhook, _)| DeliveryId { seq, webhook })
        };
        let end = seqs.get(count - 1).map(|&seq| DeliveryId {
            seq,
            webhook: WebhookNo(0),
        });
        let named = self
            .text
            .as_deref()
            .and_then(|text| DeliveryId::parse(text.trim()))
            .filter(|id| {
                let in_stretch =
                    id.seq >= self.seqs.start && Some(*id) >= end && !seqs.contains(&id.seq);
                in_stretch && webhooks.iter().any(|(no, _)| *no == id.webhook)
            });
        Ok(Stretch {
            candidates: seqs
                .iter()
                .flat_map(deliveries)
                .chain(named)
                .filter(|id| *id < before)
                .collect(),
            end,
        })
    }

    /// The statement `walk`, after a `with` that says what it goes through.
    pub(crate) fn walk_after(walks: Statement) -> Statement {
        Statement::composed(walks, sql!("deliveries/search", "walk"))
    }

    /// Its filters, for a statement that takes so many matches from each walk, and so many in all.
    pub(crate) fn filters(&self, per_walk: i64, limit: i64) -> Filters {
        Filters {
            event_type: self
                .event_type
                .as_ref()
                .map(|pattern| pattern.replace('*', "%")),
            in_history: self.errors_only.then_some(FAILED_ATTEMPT),
            ending: self.status.flatten(),
            undroppable: vec![Lane::Leased, Lane::Test],
            per_walk,
            limit,
        }
    }

    /// Where its matches can be. A row of the queue that is dropped counts as cancelled.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let log = if self.errors_only || self.not_arrived {
            Source::Problems
        } else {
            Source::Log
        };
        match self.status {
            None => vec![Source::Queue, log],
            Some(None) => vec![Source::Queue],
            Some(Some(Ending::Succeeded)) => vec![log],
            Some(Some(Ending::Failed)) => vec![Source::Problems],
            Some(Some(Ending::Cancelled)) => vec![Source::Queue, Source::Problems],
        }
    }

    async fn among_events(
        &self,
        connection: &Connection,
        tenant: TenantNo,
        before: DeliveryId,
        count: usize,
    ) -> Result<Vec<Seq>, Error> {
        let (from, end, key, count) = (
            self.seqs.start,
            end_for(WebhookNo(0), before),
            &self.ordering_key,
            count as i64,
        );
        let rows = match (&self.text, &self.event_id) {
            (Some(text), _) => {
                let (id, keys) = (text.trim(), vec![text.as_str(), text.trim()]);
                let spelled = Seq::of_event_id(id, tenant);
                connection
                    .query(
                        sql!("deliveries/search", "by_text"),
                        &[&tenant, &from, &end, &keys, &count, &id, &spelled],
                    )
                    .await
            }
            (None, Some(id)) => {
                let spelled = Seq::of_event_id(id, tenant);
                connection
                    .query(
                        sql!("deliveries/search", "by_event_id"),
                        &[&tenant, &from, &end, key, &count, id, &spelled],
                    )
                    .await
            }
            (None, None) => {
                connection
                    .query(
                        sql!("deliveries/search", "by_ordering_key"),
                        &[&tenant, &from, &end, key, &count],
                    )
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
        static WALK: LazyLock<Statement> =
            LazyLock::new(|| Search::walk_after(sql!("deliveries/search", "walks_of_tenant")));
        let mut walks = vec![];
        for source in self.sources() {
            walks.extend(webhooks.iter().filter_map(|&(no, backlog)| {
                let (seqs, kept_from) = match source {
                    Source::Queue => self.in_queue(no, backlog, before)?,
                    Source::Log | Source::Problems => {
                        (self.seqs.start..end_for(no, before), self.seqs.start)
                    }
                };
                Some((no, source as i16, seqs, kept_from))
            }));
        }
        let (nos, sources, kept_from) = (
            column(&walks, |it| it.0),
            column(&walks, |it| it.1),
            column(&walks, |it| it.3),
        );
        let (from, end) = (
            column(&walks, |it| it.2.start),
            column(&walks, |it| it.2.end),
        );
        let filters = self.filters(count as i64, count as i64);
        let params = [
            &filters.params()[..],
            &[&tenant, &nos, &sources, &from, &end, &kept_from],
        ]
        .concat();
        let rows = connection.query(*WALK, &params).await?;
        let candidates = column(&rows, |row| DeliveryId {
            seq: row.get(0),
            webhook: row.get(1),
        });
        Ok(Stretch {
            end: candidates.get(count - 1).copied(),
            candidates,
        })
    }

    /// The part of a webhook's queue that can hold a match, and the seq below which dropped rows are of no interest.
    fn in_queue(
        &self,
        no: WebhookNo,
        backlog: &Backlog,
        before: DeliveryId,
    ) -> Option<(Range<Seq>, Seq)> {
        let (from, end) = (backlog.floor?.max(self.seqs.start), end_for(no, before));
        match self.status {
            None => Some((from..end, from)),
            Some(None) => Some((from..end, undropped_from(backlog))),
            Some(Some(Ending::Cancelled)) => {
                Some((from..end.min(backlog.mark?.through.next()), from))
            }
            Some(Some(_)) => None,
        }
    }
}

/// The lowest seq at which a webhook's deliveries no longer sort below `before`.
fn end_for(webhook: WebhookNo, before: DeliveryId) -> Seq {
    if webhook < before.webhook {
        before.seq.next()
    } else {
        before.seq
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use malote_rules::domain::{Attempt, ErrorKind, History};

    #[test]
    fn a_stored_history_has_the_mark_of_a_failed_attempt_only_if_it_has_one() {
        let has_mark = |attempt| {
            let history = History {
                attempts: vec![attempt],
                ..History::default()
            };
            serde_json::to_string(&history)
                .unwrap()
                .contains(FAILED_ATTEMPT)
        };
        assert!(has_mark(Attempt {
            error_kind: Some(ErrorKind::Dns),
            ..Attempt::default()
        }));
        assert!(!has_mark(Attempt {
            response_excerpt: FAILED_ATTEMPT.into(),
            ..Attempt::default()
        }));
    }
}
