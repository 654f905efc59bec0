//! Work that a caller orders, and that goes on in the background, a step at a time, on any replica.

use serde::{Deserialize, Serialize};

use super::{Delivery, RecallTask, Seq, TenantNo, Time, WebhookNo, type_matches};

/// Work on one tenant's data, or the handing out of such work to many tenants.
#[derive(Clone)]
pub struct Job {
    /// [`Job::FLEET`] for a job of the fleet.
    pub tenant: TenantNo,
    pub id: String,
    pub task: Task,
    pub progress: JobProgress,
    pub created_at: Time,
    /// Whether a job of the fleet has handed it out.
    pub is_part: bool,
    /// Whether it only counts.
    pub dry_run: bool,
    /// On a dry run that was confirmed: the id of the job that does what it has counted.
    pub confirmed_as: Option<String>,
}

impl Job {
    /// The owner of the fleet's jobs. No tenant has this number.
    pub const FLEET: TenantNo = TenantNo(0);
}

/// How far a job has come. The figures of a job of the fleet are the sums over its parts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct JobProgress {
    /// The deliveries that it has created or cancelled, or the events that it has erased.
    pub count: u64,
    /// The deliveries that a recall came too late for.
    pub received: u64,
    /// The paused webhooks that a replay of the fleet left out, though they had something to send.
    pub skipped: u64,
    /// How many of a replay's deliveries have arrived, and how many have failed or were cancelled. It is `None` if the
    /// deliveries do not name their replay, as those of release 1 don't.
    pub ended: Option<(u64, u64)>,
    pub done: bool,
    pub cancelled: bool,
}

impl JobProgress {
    /// A replay's deliveries that have arrived, that have failed or were cancelled, and that are pending.
    pub fn deliveries(self) -> [Option<u64>; 3] {
        let Some((arrived, failed)) = self.ended else {
            return [None; 3];
        };
        [arrived, failed, self.count.saturating_sub(arrived + failed)].map(Some)
    }
}

/// What a job has to do, and where it goes on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Replay(Replay),
    Erasure(Erasure),
    Recall(RecallTask),
    Purge(Purge),
    FanOut(FanOut),
}

impl Task {
    /// The task that reaches the tenants' data: a fan-out's part, and otherwise itself.
    pub fn for_each_tenant(&self) -> &Self {
        if let Self::FanOut(fan_out) = self {
            &fan_out.part
        } else {
            self
        }
    }

    /// The one webhook that it is for, if there is one.
    pub fn webhook(&self) -> Option<WebhookNo> {
        if let Self::Replay(replay) = self {
            Some(WebhookNo(replay.webhook))
        } else {
            None
        }
    }

    /// How many webhooks it names as having recalled events.
    pub fn recipients(&self) -> usize {
        if let Self::Recall(sweep) = self {
            sweep.recipients.len()
        } else {
            0
        }
    }
}

/// Giving each tenant that a task concerns a copy of it, as a job of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct FanOut {
    /// The task to copy. A replay is copied for each webhook, whose number is then filled in.
    pub part: Box<Task>,
    /// How many tenants it is confined to; `None` if it is for all.
    pub tenants: Option<u32>,
    /// The tenants up to this number have their parts.
    pub after: i32,
}

/// Deleting what a deleted tenant has left in the tables that are too big for one transaction.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Purge {
    /// How many of those tables are rid of the tenant.
    pub tables_done: usize,
    /// The webhook and the seq of the last row that was deleted from the next one.
    pub after: (i32, Seq),
}

/// Sending a period's failed and cancelled events to one webhook again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replay {
    /// The webhook's number.
    pub webhook: i32,
    pub since: Time,
    pub until: Time,
    /// The events up to this one have been judged.
    pub after: Seq,
    /// Where the period ends, or where publishing stood when the replay was ordered; exclusive.
    pub end: Seq,
    /// The first and the last seq that it has to judge, between which progress is measured.
    #[serde(rename = "troubles")]
    pub span: Option<(Seq, Seq)>,
    /// Whether it was given no end. What a pause dropped just before it began then counts, though it ends a moment
    /// later.
    #[serde(default)]
    pub open_ended: bool,
    /// Whether it also sends the period's events that the webhook wants and never had a delivery of.
    #[serde(default)]
    pub missing: bool,
    /// The type or family that it is confined to.
    #[serde(default)]
    pub event_type: Option<String>,
}

impl Replay {
    /// Whether it sends events of this type.
    pub fn takes(&self, event_type: &str) -> bool {
        self.event_type
            .as_deref()
            .is_none_or(|pattern| type_matches(pattern, event_type))
    }

    /// Whether a moment is in its period.
    pub fn covers(&self, time: Time) -> bool {
        self.since <= time && (self.open_ended || time < self.until)
    }

    /// Whether a delivery was created, attempted or ended in its period.
    pub fn concerns(&self, Delivery { id, history, .. }: &Delivery) -> bool {
        let created_at = id.seq.time();
        let attempts = history
            .attempts
            .iter()
            .flat_map(|attempt| [attempt.at, attempt.ended_at()]);
        // The attempts that are no longer kept lie somewhere between its creation and the oldest one that is.
        let forgotten = history
            .attempts
            .first()
            .filter(|_| history.forgotten > 0)
            .map(|kept| kept.at.min(self.since));
        let mut moments = attempts
            .chain([created_at])
            .chain(history.ended_at)
            .chain(forgotten.filter(|at| *at >= created_at));
        moments.any(|time| self.covers(time))
    }

    /// How far it has come, from 0 to 1.
    pub fn progress(&self) -> f64 {
        let Some((first, last)) = self.span else {
            return 0.0;
        };
        ((self.after.0 - first.0) as f64 / (last.0 - first.0 + 1) as f64).clamp(0.0, 1.0)
    }
}

/// Removing the data of some events from every copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Erasure {
    /// `None` once it is done, since the value may itself name a person.
    pub selector: Option<Selector>,
    /// The stored events up to this one have been erased.
    pub after: Seq,
    /// Where publishing stood when it was ordered. Later events are spared, but not later copies of earlier ones.
    pub through: Seq,
}

/// Which events to erase.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    EventId(String),
    OrderingKey(String),
    Subject(String),
}
