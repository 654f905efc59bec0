//! `malote delivery tail`: a line whenever a delivery appears, makes an attempt or ends.
//!
//! The log is ordered by creation, so new deliveries are listed, and those that are pending are
//! asked after in turn.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::join_all;
use malote_proto::time;
use malote_proto::v1::*;
use tonic::{Code, Status};

use super::fetch::{get, list};
use super::view;
use crate::admin::pages::Paging;
use crate::admin::session::Session;
use crate::client::patiently;
use crate::server::Signals;
use crate::terminal::{self, Cell, clock, span};

const POLL: Duration = Duration::from_millis(500);
/// How many recent deliveries to start with.
const RECENT: u32 = 10;
/// The most pending deliveries that are followed, and the most new ones that one poll takes.
const FOLLOWED: u32 = 5000;
/// How many pending deliveries one poll asks after.
const ASKED_PER_POLL: usize = 100;

/// Prints what `wanted` selects, until a signal comes.
pub async fn run(session: &Session, wanted: ListDeliveriesRequest) -> anyhow::Result<()> {
    let mut signals = Signals::catch()?;
    // A delivery that is not wanted yet may become so, so the server is not asked to judge status
    // and errors.
    let request = ListDeliveriesRequest {
        status: 0,
        errors_only: false,
        ..wanted.clone()
    };
    let mut tail = Tail {
        session,
        wanted,
        request,
        newest: String::new(),
        followed: VecDeque::new(),
    };
    tokio::select! {
        () = signals.next() => Ok(()),
        outcome = tail.follow() => outcome,
    }
}

struct Tail<'a> {
    session: &'a Session,
    wanted: ListDeliveriesRequest,
    /// Lists what was created with or after the newest delivery seen.
    request: ListDeliveriesRequest,
    /// The id of the newest delivery seen. Ids sort in the order of creation.
    newest: String,
    /// Pending deliveries, with their attempts when they were last seen.
    followed: VecDeque<(String, u32)>,
}

impl Tail<'_> {
    async fn follow(&mut self) -> anyhow::Result<()> {
        let recent = list(self.session, &self.request, Paging::first(RECENT))
            .await?
            .data;
        let pending = ListDeliveriesRequest {
            status: DeliveryStatus::Pending.into(),
            ..self.request.clone()
        };
        let pending = list(self.session, &pending, Paging::first(FOLLOWED))
            .await?
            .data;
        let earlier = pending
            .into_iter()
            .rev()
            .filter(|delivery| recent.last().is_some_and(|last| delivery.id < last.id));
        self.followed
            .extend(earlier.map(|delivery| (delivery.id, delivery.attempts_count)));
        self.session.remark("Following deliveries until Ctrl-C.");
        self.take_new(recent)?;
        loop {
            tokio::time::sleep(POLL).await;
            self.ask_after_pending().await?;
            let new = patiently(async || {
                list(self.session, &self.request, Paging::first(FOLLOWED)).await
            })
            .await?
            .data;
            if new.len() == FOLLOWED as usize
                && new.last().is_some_and(|last| last.id > self.newest)
            {
                terminal::note(
                    "(Deliveries come faster than they can be shown, so some are left out.)",
                );
            }
            self.take_new(new)?;
        }
    }

    fn take_new(&mut self, newest_first: Vec<Delivery>) -> anyhow::Result<()> {
        for delivery in newest_first.into_iter().rev() {
            if delivery.id > self.newest {
                self.newest = delivery.id.clone();
                self.request.since = delivery.created_at;
                self.see(delivery, None)?;
            }
        }
        Ok(())
    }

    async fn ask_after_pending(&mut self) -> anyhow::Result<()> {
        let asked: Vec<_> = self
            .followed
            .drain(..self.followed.len().min(ASKED_PER_POLL))
            .collect();
        let answers = join_all(
            asked
                .iter()
                .map(|(id, _)| patiently(async || get(self.session, id).await)),
        )
        .await;
        for ((_, attempts), answer) in asked.iter().zip(answers) {
            // It may have gone with its webhook, or with the retention.
            if answer.as_ref().map_err(Status::code).err() != Some(Code::NotFound) {
                self.see(
                    Delivery {
                        payload: None,
                        ..answer?
                    },
                    Some(*attempts),
                )?;
            }
        }
        Ok(())
    }

    fn see(&mut self, delivery: Delivery, attempts_before: Option<u32>) -> anyhow::Result<()> {
        let is_pending = delivery.status() == DeliveryStatus::Pending;
        let is_news = match attempts_before {
            // The answer to a first attempt is moments away, and says more.
            None => delivery.waiting_on() != WaitingOn::Response || delivery.attempts_count > 0,
            Some(attempts) => !is_pending || attempts != delivery.attempts_count,
        };
        let is_wanted = [0, delivery.status].contains(&self.wanted.status)
            && (!self.wanted.errors_only
                || delivery
                    .attempts
                    .iter()
                    .any(|attempt| attempt.error_kind.is_some()));
        if is_news && is_wanted {
            let recorded = delivery
                .last_attempt_at
                .or(delivery.created_at)
                .filter(|_| attempts_before.is_none());
            let at = recorded
                .and_then(|at| time::instant(&at).ok())
                .unwrap_or_else(jiff::Timestamp::now);
            self.session
                .show(&delivery, |delivery| print(delivery, at))?;
        }
        if is_pending {
            if self.followed.len() >= FOLLOWED as usize {
                self.followed.pop_front();
            }
            self.followed
                .push_back((delivery.id, delivery.attempts_count));
        }
        Ok(())
    }
}

fn print(delivery: &Delivery, at: jiff::Timestamp) -> anyhow::Result<()> {
    let attempt = delivery.attempts.last().map(|attempt| {
        let number = delivery.attempts_count;
        format!(
            "  attempt {number}: {} in {}",
            view::result(attempt),
            span(attempt.duration_ms.into())
        )
    });
    let next = delivery
        .next_attempt_at
        .filter(|_| delivery.waiting_on() != WaitingOn::Dispatcher);
    terminal::print(format_args!(
        "{}  {}  {}  {}{}{}",
        Cell::from(clock(at)).dim(),
        Cell::from(&delivery.id),
        Cell::status(&format!("{:<15}", view::state(delivery))),
        Cell::from(&delivery.event_type),
        Cell::from(attempt.unwrap_or_default()),
        next.map(|next| format!(", next {}", terminal::relative(&next)))
            .unwrap_or_default(),
    ))
}
