//! The relay's loop: publish the front of the table, then delete it.
//!
//! A row is deleted only after Malote has committed its event, so none is lost. A row that is
//! published twice has the same event id both times, so none is doubled. Each request is all or
//! nothing and starts at the first row that may go, so no row overtakes one of its key that was
//! committed before it. None of this rests on the turn, which only saves double work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use malote_proto::v1::{Event, PublishResult};
use malote_store as store;
use metrics::{counter, describe_counter, describe_gauge, gauge};
use tokio::time::{Instant, timeout};
use tokio_postgres::error::SqlState;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use super::table::{Ends, RowSecurity, Table, Turn, Waiting};
use super::worklist::Worklist;
use crate::client::{Progress, Publisher};
use crate::exit::describe;
use crate::terminal::Cell;

/// How often an idle relay looks at the table.
const POLL: Duration = Duration::from_millis(100);
/// How often an idle relay checks that it could publish.
const PROBE: Duration = Duration::from_secs(2);
/// The longest wait between tries during an outage.
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// How long the control plane may take.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a frozen relay keeps the turn from the others. It outlasts a publish.
const TURN_TIMEOUT: Duration = Duration::from_secs(12);

const ROWS: &str = "malote_outbox_rows_total";
const OLDEST: &str = "malote_outbox_oldest_seconds";

/// Moves rows from one table to one Malote.
pub struct Relay {
    table: Table,
    worklist: Worklist,
    publisher: Publisher,
    ready: Arc<AtomicBool>,
    /// When the control plane last answered.
    heard_at: Option<Instant>,
    /// When the relay last confirmed that row-level security lets it work.
    allowed_at: Option<Instant>,
}

impl Relay {
    /// A relay that has not started.
    pub fn new(table: Table, publisher: Publisher) -> Self {
        Self {
            table,
            worklist: Worklist::default(),
            publisher,
            ready: Arc::default(),
            heard_at: None,
            allowed_at: None,
        }
    }

    /// True while both sides answer.
    pub fn readiness(&self) -> Arc<AtomicBool> {
        self.ready.clone()
    }

    /// Relays until `stop`. It waits out every failure, except for a mistake in the set-up before
    /// it has ever worked.
    pub async fn run(mut self, stop: CancellationToken) -> anyhow::Result<()> {
        describe_counter!(
            ROWS,
            "Rows that have left the outbox or were set aside, by outcome."
        );
        describe_gauge!(OLDEST, "For how long the outbox's first row has waited.");
        ["published", "set_aside"]
            .into_iter()
            .for_each(|outcome| counter!(ROWS, "outcome" => outcome).increment(0));
        let mut has_worked = false;
        let mut backoff = POLL;
        let mut last_problem = String::new();
        loop {
            let step = self.step().await;
            let was_ready = self.ready.swap(step.is_ok(), Ordering::Relaxed);
            let pause = match step {
                Ok(moved) => {
                    if !was_ready {
                        tracing::info!("relaying");
                    }
                    has_worked = true;
                    backoff = POLL;
                    if moved { Duration::ZERO } else { POLL }
                }
                Err(error) if !has_worked && is_mistake(&error) => return Err(error),
                Err(error) => {
                    // After a failover or a restore, the listed positions may be those of other
                    // rows.
                    self.worklist = Worklist::default();
                    let problem = describe(&error);
                    if was_ready || problem != last_problem {
                        tracing::warn!(%problem, "rows wait in the outbox until this passes");
                    }
                    last_problem = problem;
                    backoff = (backoff * 2).min(LONGEST_BACKOFF);
                    self.heard_at = None;
                    backoff
                }
            };
            if stop.is_cancelled()
                || !pause.is_zero() && timeout(pause, stop.cancelled()).await.is_ok()
            {
                return Ok(());
            }
        }
    }

    /// Does one transaction's worth, and tells whether there was any.
    async fn step(&mut self) -> anyhow::Result<bool> {
        let ends = self.ends().await;
        gauge!(OLDEST).set(ends.as_ref().map_or(f64::NAN, |ends| {
            ends.as_ref().map_or(0.0, |it| it.oldest_seconds)
        }));
        let ends = ends?;
        if self
            .heard_at
            .is_none_or(|heard_at| heard_at.elapsed() > PROBE)
        {
            in_time(self.publisher.probe()).await?;
            self.heard_at = Some(Instant::now());
        }
        let Some(Ends { newest, .. }) = ends else {
            self.worklist = Worklist::default();
            return Ok(false);
        };
        if self.worklist.is_empty() && !self.worklist.has_rested(newest, std::time::Instant::now())
        {
            return Ok(false);
        }
        let Some(turn) = self.table.take_turn(TURN_TIMEOUT).await? else {
            return Ok(false);
        };
        if self.worklist.is_empty() {
            self.worklist = turn.scan().await?;
        }
        let positions = self.worklist.next(self.publisher.batch());
        let Some(&last) = positions.last() else {
            turn.end().await?;
            return Ok(false);
        };
        let rows = turn.read(positions).await?;
        match rows.first() {
            None => {
                turn.end().await?;
                self.worklist.gone_through(last);
            }
            Some(Waiting {
                is_set_aside: true, ..
            }) => {
                turn.end().await?;
                rows.iter()
                    .take_while(|row| row.is_set_aside)
                    .for_each(|row| self.worklist.set_aside(row.position));
            }
            Some(Waiting {
                position,
                event: Err(reason),
                ..
            }) => self.set_aside(turn, *position, reason).await?,
            Some(_) => self.publish(turn, &rows).await?,
        }
        Ok(true)
    }

    /// The table's ends, once it is known that its rows can be seen.
    async fn ends(&mut self) -> anyhow::Result<Option<Ends>> {
        if self
            .allowed_at
            .is_none_or(|allowed_at| allowed_at.elapsed() > PROBE)
        {
            match self.table.row_security().await.map_err(with_cure)? {
                Some(limit) if limit.forbids => return Err(limit.into()),
                Some(limit) if self.allowed_at.is_none() => tracing::warn!("{limit}"),
                _ => {}
            }
            self.allowed_at = Some(Instant::now());
        }
        self.table.ends().await.map_err(with_cure)
    }

    async fn publish(&mut self, turn: Turn, rows: &[Waiting]) -> anyhow::Result<()> {
        let events: Vec<Event> = rows
            .iter()
            .map_while(|row| row.event.clone().ok().filter(|_| !row.is_set_aside))
            .collect();
        let progress = in_time(self.publisher.advance(&events)).await?;
        self.heard_at = Some(Instant::now());
        match progress {
            Progress::Refused(status) => {
                self.set_aside(turn, rows[0].position, status.message())
                    .await?
            }
            Progress::Published(results) => {
                turn.remove(
                    rows[..results.len()]
                        .iter()
                        .map(|row| row.position)
                        .collect(),
                )
                .await?;
                self.worklist.gone_through(rows[results.len() - 1].position);
                results
                    .iter()
                    .for_each(|result| counter!(ROWS, "outcome" => outcome(result)).increment(1));
            }
        }
        Ok(())
    }

    async fn set_aside(
        &mut self,
        turn: Turn,
        position: i64,
        reason: &str,
    ) -> Result<(), store::Error> {
        // A reason may quote the row, so it goes in the row and not in the log.
        turn.set_aside(position, &Cell::from(reason).to_string())
            .await?;
        self.worklist.set_aside(position);
        tracing::warn!(
            position,
            "a row was set aside, and later rows of its key wait; its column `error` says why"
        );
        counter!(ROWS, "outcome" => "set_aside").increment(1);
        Ok(())
    }
}

async fn in_time<T>(call: impl Future<Output = Result<T, Status>>) -> anyhow::Result<T> {
    let answer = timeout(PUBLISH_TIMEOUT, call).await;
    answer
        .unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer came in time")))
        .context("cannot publish")
}

fn outcome(result: &PublishResult) -> &'static str {
    result.reason().word().unwrap_or(if result.duplicate {
        "duplicate"
    } else {
        "published"
    })
}

fn with_cure(error: store::Error) -> anyhow::Error {
    let missing = error.is(&SqlState::UNDEFINED_TABLE);
    anyhow::Error::from(error).context(match missing {
        true => {
            "there is no outbox table; create it with the statements of `malote outbox \
            --print-schema`"
        }
        false => "cannot read the outbox table",
    })
}

/// Whether waiting would not help: a wrong token, a missing table, a missing grant or policy.
fn is_mistake(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<Status>().map(Status::code);
    matches!(code, Some(Code::Unauthenticated | Code::PermissionDenied))
        || error.is::<RowSecurity>()
        || error
            .downcast_ref::<store::Error>()
            .is_some_and(|error| !error.is_transient())
}
