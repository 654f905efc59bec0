//! A webhook during a turn. This module applies the policy's decisions to the webhook's queue.

mod followers;
mod outcome;
mod schedule;
mod sending;

pub use self::sending::{Next, Step};
use super::context::Context;
use super::fleet::Credit;
use super::input::{Command, Outcome, Reply, Resend};
use super::policy::breaker::Phase;
use super::policy::{Intake, Standing, expiry};
use super::queue::{Queue, RowScan, Scanner};
use crate::domain::{
    Amount, CancelReason, Delivery, DeliveryId, DropMark, Ending, Event, Expired, Finished,
    History, Lane, Notice, Origin, PauseReason, Pending, Progress, Seq, WebhookConfig, WebhookNo,
    WebhookState,
};

/// A pull takes no further delivery once it has this many bytes. With its last delivery it still
/// stays within gRPC's usual message limit of 4 MiB.
const PULLED_BYTES: u64 = 1 << 20;

/// A webhook during a turn.
pub struct Webhook {
    no: WebhookNo,
    standing: Standing,
    queue: Queue,
    scanner: Scanner,
    /// What the consumer whose pull this turn carries out can still take.
    pull: Amount,
    /// The webhook's stored state before the turn, if it had one.
    before: Option<WebhookState>,
}

impl Webhook {
    /// Resumes a webhook from the state that its last turn stored, and applies any change to its
    /// configuration since then.
    pub fn open(
        no: WebhookNo,
        config: WebhookConfig,
        before: Option<WebhookState>,
        cx: &mut Context,
    ) -> Self {
        let mut state = before.clone().unwrap_or_default();
        let backlog = std::mem::take(&mut state.backlog);
        let state = WebhookState {
            schedule: Default::default(),
            expired: Expired::default(),
            ..state
        };
        let mut webhook = Self {
            no,
            standing: Standing::new(state, config, cx.config.clone(), cx.now),
            queue: Queue::new(
                backlog,
                cx.now,
                cx.settings.kept_from(cx.now),
                cx.config.recalls.clone(),
            ),
            scanner: Scanner::default(),
            pull: Amount::default(),
            before,
        };
        if webhook.standing.apply_config_change() {
            webhook.queue.expedite_retries();
        }
        if !cx.config.plan_has_webhooks {
            webhook.pause(Some(PauseReason::Plan), cx);
        }
        let held = webhook.held();
        webhook.drop_if_required(cx);
        // A pause sends its own notice of what it drops. This notice is for a new policy that drops
        // what an earlier pause has held.
        if held > 0 && webhook.standing.dropping().is_some() && !webhook.standing.config().deleted {
            cx.notify(
                no,
                Some(Notice::Dropped(held)),
                webhook.standing.last_failure(),
            );
        }
        webhook
    }

    /// Adds what the turn did to the tenant's changes, and returns the webhook's new state.
    pub fn close(self, cx: &mut Context) -> WebhookState {
        let Self {
            no,
            standing,
            queue,
            before,
            ..
        } = self;
        let mut closed = queue.close(); let is_new = before.is_none(); let before = before.unwrap_or_default();
        if closed.backlog.first_attempts() > 0
            && sending::is_blocked(&standing, &closed.backlog, cx)
        {
            closed.backlog.waited_through = Some(cx.changes.state.last_seq);
        }
        let is_lost = |it: &&Finished| {
            it.ending == Ending::Failed && it.delivery.history.origin != Origin::Test
        };
        cx.changes.used.failed += closed.finished.iter().filter(is_lost).count() as u64;

        let mut expired = before.expired.clone();
        let cancel_reasons = closed
            .finished
            .iter()
            .map(|finished| finished.delivery.history.cancel_reason);
        expired.untold += cancel_reasons
            .filter(|reason| *reason == Some(CancelReason::Expired))
            .count() as u64;
        // One notification covers a whole sweep.
        let swept = closed.backlog.sweep_from.is_none();
        let deleted = standing.config().deleted;
        let notice_at = expiry::notice_at(&expired, cx.settings.retention_ms, cx.now);
        if notice_at.is_some_and(|at| (swept && at <= cx.now) || deleted) {
            cx.notify(
                no,
                Some(expiry::take_notice(&mut expired, cx.now)),
                standing.last_failure(),
            );
        }

        let schedule = schedule::of(&standing, &closed.backlog, &expired, &before.schedule, cx);
        let standing = standing.close(closed.backlog.pending() > 0);
        let state = WebhookState {
            backlog: closed.backlog,
            expired,
            schedule,
            ..standing
        };
        cx.changes.removed.extend(
            closed
                .removed
                .into_iter()
                .map(|seq| DeliveryId { seq, webhook: no }),
        );
        append(&mut cx.changes.queued, closed.written);
        append(&mut cx.changes.finished, closed.finished);
        if state != before {
            cx.changes.webhooks.push((no, state.clone()));
            cx.changes.new_webhooks.extend(is_new.then_some(no));
        }
        state
    }

    /// Whether the webhook's leases go to consumers instead of dispatchers.
    pub fn is_pulled(&self) -> bool {
        self.standing.config().options.is_pulled()
    }

    /// What the webhook has in flight with dispatchers.
    pub fn in_flight(&self) -> Amount {
        if self.is_pulled() {
            Amount::default()
        } else {
            self.queue.in_flight()
        }
    }

    /// How many leases a consumer can still take in this turn.
    pub fn pull_room(&self) -> usize {
        if self.pull.bytes > 0 {
            self.pull.slots as usize
        } else {
            0
        }
    }

    /// Whether the webhook creates deliveries for the new events that it subscribes to.
    pub fn takes_events(&self) -> bool {
        self.standing.intake() != Intake::Refuse
    }

    /// Adds a row that an input named, and the next row of its key.
    pub fn adopt(&mut self, row: Pending, next: Option<Pending>) {
        self.queue.adopt(row, next);
    }

    /// Creates the delivery of an event.
    pub fn accept(&mut self, event: &Event, history: History, cx: &mut Context) -> DeliveryId {
        let id = DeliveryId {
            seq: event.seq,
            webhook: self.no,
        };
        let keeps_order = matches!(
            history.origin,
            Origin::Publish | Origin::Replay(_) | Origin::Backfill
        );
        let order = cx
            .policy()
            .ordering
            .filter(|_| keeps_order)
            .zip(event.ordering_key.clone());
        let config = self.standing.config();
        let history = History {
            url_version: config.url_version,
            template: config.options.template_tag(),
            ..history
        };
        let bytes = event.data.as_ref().map_or(0, |data| data.len() as u32);
        let mut row = Pending {
            delivery: Delivery {
                id,
                event_type: event.event_type.clone(),
                history,
            },
            lane: Lane::Fresh,
            due_at: cx.now,
            key: None,
            progress: Progress {
                bytes,
                ..Progress::default()
            },
        };
        cx.changes.used.deliveries += u64::from(!row.is_test());
        if !row.is_test() && self.standing.intake() == Intake::LogCancelled {
            self.queue.cancel(row, CancelReason::Paused);
        } else if let Some((ordering, key)) = order {
            row.progress.ordering = ordering;
            self.queue.follow(row, key);
        } else {
            self.queue.enqueue_or_fail(row, Some(cx.now));
        }
        id
    }

    /// Takes a lease's outcome, and returns whether it counted.
    pub fn conclude(&mut self, outcome: &Outcome, cx: &mut Context) -> bool {
        outcome::conclude(self, outcome, cx)
    }

    /// Carries out a command that is about this webhook, or about all.
    pub fn obey(&mut self, command: &Command, cx: &mut Context) -> Reply {
        match command {
            Command::Expire => self.queue.begin_expiry(),
            Command::Erase(id) => self.erase(id.seq),
            Command::Cancel(id) => return self.cancel(id.seq, CancelReason::Manual),
            Command::Recall(id) => return self.cancel(id.seq, CancelReason::Recalled),
            Command::Retry(id) => {
                let Some(row) = self.take_pending(id.seq) else {
                    return Reply::NotPending;
                };
                let waits = row.lane != Lane::Leased && !row.is_untried();
                self.queue.put(Pending {
                    due_at: if waits {
                        row.due_at.min(cx.now)
                    } else {
                        row.due_at
                    },
                    ..row
                });
            }
            Command::Acknowledge(outcome) => {
                return if self.conclude(outcome, cx) {
                    Reply::Done
                } else {
                    Reply::NotPending
                };
            }
            // `Webhook::open` has already applied the change.
            Command::Reconfigure(_) => {}
            _ if self.standing.config().deleted => return Reply::NoWebhook,
            Command::Pause(_) => return Reply::Dropped(self.pause(Some(PauseReason::Manual), cx)),
            Command::Reactivate(_) if !cx.config.plan_has_webhooks => return Reply::Paused,
            Command::Reactivate(_) => {
                if self.standing.reactivate() {
                    self.queue.expedite_retries();
                }
            }
            Command::Test(_, new) => {
                let history = History {
                    origin: Origin::Test,
                    body: cx.policy().body,
                    ..History::default()
                };
                return self.store_and_accept(
                    Event {
                        test: true,
                        ..cx.new_event(new, 1)
                    },
                    history,
                    cx,
                );
            }
            Command::Resend(resend) => return self.resend(resend, cx),
            Command::Pull(_, most) => {
                self.pull = Amount {
                    slots: (*most).into(),
                    bytes: PULLED_BYTES,
                }
            }
        }
        Reply::Done
    }

    /// Does what is due and needs no dispatcher, as far as the loaded rows go.
    pub fn do_chores(&mut self, cx: &mut Context) {
        self.queue.sweep_loaded();
        outcome::expire_leases(self, cx);
        self.settle_keys();
        followers::judge(self, cx);
    }

    /// Frees the keys whose head is known, and returns the scans for the others.
    pub fn settle_keys(&mut self) -> Vec<RowScan> {
        self.queue
            .settle_keys(matches!(self.standing.phase(), Phase::Cooling(_)));
        Scanner::heads(&self.queue).collect()
    }

    /// The scans for the chores that are due.
    pub fn chore_scans(&mut self, cx: &Context) -> Vec<RowScan> {
        let mut scans = self.scanner.long_work(&self.queue, cx.settings.share);
        for lane in Lane::ALL {
            let rows = match lane {
                Lane::Leased => cx.settings.share,
                Lane::TimedFollower if followers::fall_due(self, cx) => cx.settings.share,
                _ => sending::room_to_spend(self, lane, cx),
            };
            scans.extend(self.scanner.lane(&self.queue, lane, rows));
        }
        scans
    }

    /// The scans for what could be sent now.
    pub fn send_scans(&mut self, credit: &Credit, cx: &Context) -> Vec<RowScan> {
        let rooms = Lane::ALL.map(|lane| (lane, sending::room_to_send(self, lane, credit, cx)));
        rooms
            .into_iter()
            .filter_map(|(lane, rows)| self.scanner.lane(&self.queue, lane, rows))
            .collect()
    }

    /// Adds the rows that a scan found.
    pub fn supply(&mut self, scan: &RowScan, rows: Vec<Pending>) {
        scan.supply(&mut self.queue, rows);
    }

    /// Its next attempt, if one can be made now.
    pub fn next(&self, credit: &Credit, cx: &Context) -> Option<Next> {
        sending::next(self, credit, cx)
    }

    /// Makes the attempt that [`Webhook::next`] chose, and returns the bytes that it leased. `None`
    /// if no dispatcher here can have it.
    pub fn attempt(&mut self, next: Next, credit: &mut Credit, cx: &mut Context) -> Option<u32> {
        sending::attempt(self, next, credit, cx)
    }

    /// Pauses the webhook, unless `reason` is `None`. Returns how many pending deliveries that
    /// cancels. The count includes deliveries in flight, though they may yet succeed.
    fn pause(&mut self, reason: Option<PauseReason>, cx: &mut Context) -> u64 {
        let Some(reason) = reason else { return 0 };
        let (dropped, notice) = self.standing.pause(reason, self.pending());
        cx.notify(self.no, notice, self.standing.last_failure());
        self.drop_if_required(cx);
        dropped
    }

    /// How many deliveries are pending, not counting tests, which no pause drops.
    fn pending(&self) -> u64 {
        Lane::ALL
            .into_iter()
            .filter(|lane| *lane != Lane::Test)
            .map(|lane| self.queue.count(lane))
            .sum()
    }

    /// How many pending deliveries no earlier drop has counted. Deliveries in flight stay in their
    /// lane after a drop, so they are left out while there is a mark.
    fn held(&self) -> u64 {
        if self.queue.has_mark() { self.pending() - self.queue.count(Lane::Leased) } else { self.pending() }
    }

    /// Cancels all pending deliveries, if the webhook is deleted or its pause drops them.
    fn drop_if_required(&mut self, cx: &Context) {
        if let Some(reason) = self.standing.dropping() {
            self.queue.drop_through(DropMark {
                through: cx.changes.state.last_seq,
                reason,
            });
        }
    }

    /// Takes a loaded row out of the queue, unless a drop mark has cancelled it.
    fn take_pending(&mut self, seq: Seq) -> Option<Pending> {
        let is_pending = self
            .queue
            .get(seq)
            .is_some_and(|row| self.queue.dropped(row).is_none());
        is_pending.then(|| self.queue.take(seq))?
    }

    fn cancel(&mut self, seq: Seq, reason: CancelReason) -> Reply {
        let Some(row) = self.take_pending(seq) else {
            return Reply::NotPending;
        };
        self.queue.request_cancel(row, reason);
        Reply::Done
    }

    /// Cancels a delivery and clears its response excerpts. This applies to a dropped row too,
    /// since that still has its excerpts.
    fn erase(&mut self, seq: Seq) {
        let Some(mut row) = self.queue.take(seq) else {
            return;
        };
        row.delivery.history.erase_excerpts();
        row.delivery.history.cancel_reason = None;
        let reason = self.queue.dropped(&row).unwrap_or(CancelReason::Erased);
        self.queue.request_cancel(row, reason);
    }

    fn resend(&mut self, resend: &Resend, cx: &mut Context) -> Reply {
        let Resend {
            event,
            origin,
            body,
            bulk,
            replay,
            ..
        } = resend;
        // If a paused webhook holds its deliveries, a replay that is under way keeps adding to
        // them.
        let joins = matches!(origin, Origin::Replay(_) | Origin::Backfill)
            && self.standing.intake() == Intake::Queue;
        if self.standing.is_paused() && !joins {
            return Reply::Paused;
        }
        let published = Some(event.published());
        let body = body.unwrap_or(cx.policy().body);
        let replay = replay.clone();
        let copy = Event {
            seq: cx.next_seq(),
            origin: published,
            deliveries: 1,
            ..event.clone()
        };
        let history = History {
            origin: *origin,
            body,
            bulk: *bulk,
            replay,
            published,
            ..History::default()
        };
        self.store_and_accept(copy, history, cx)
    }

    /// Stores an event that only this webhook gets.
    fn store_and_accept(&mut self, event: Event, history: History, cx: &mut Context) -> Reply {
        let id = self.accept(&event, history, cx);
        cx.changes.events.push(event);
        Reply::Created(id)
    }
}

/// Appends `more` to `all`. Most tenants have one webhook in a turn, whose vector is then moved
/// instead of copied.
fn append<T>(all: &mut Vec<T>, more: Vec<T>) {
    if all.is_empty() {
        *all = more
    } else {
        all.extend(more)
    }
}
