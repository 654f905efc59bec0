//! What a turn is asked to do, and what it answers.

use std::sync::Arc;

use crate::domain::{Attempt, BodyFormat, DeliveryId, Event, NewEvent, Origin, Published, TenantId, WebhookNo};

/// One piece of work for a turn.
#[derive(Clone)]
pub enum Input {
    /// A batch, all or nothing.
    Publish(Vec<(TenantId, NewEvent)>),
    Outcomes(TenantId, Vec<Outcome>),
    Command(TenantId, Box<Command>),
}

/// How a lease ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub delivery: DeliveryId,
    pub token: u32,
    /// `None` if it was handed back unsent.
    pub report: Option<Report>,
}

/// An attempt, as its dispatcher saw it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Without `at` and `timeout_ms`, which the turn fills in.
    pub attempt: Attempt,
    /// How long before the turn it ended.
    pub age_ms: u64,
    /// What its `Retry-After` asked for, or 0.
    pub retry_after_ms: u64,
}

/// Something done by hand or by maintenance.
#[derive(Clone)]
pub enum Command {
    Pause(WebhookNo),
    Reactivate(WebhookNo),
    /// Makes the next attempt due now.
    Retry(DeliveryId),
    Cancel(DeliveryId),
    /// Cancels the delivery and clears its response excerpts.
    Erase(DeliveryId),
    /// Ends what has outlived the retention.
    Expire,
    Test(WebhookNo, NewEvent),
    Resend(Resend),
}

/// A new delivery of a stored event, with a copy of its own.
#[derive(Clone)]
pub struct Resend {
    pub webhook: WebhookNo,
    pub event: Event,
    pub origin: Origin,
    pub body: BodyFormat,
    pub bulk: bool,
    /// The id of the replay that it is part of.
    pub replay: Option<Arc<str>>,
}

/// What became of an [`Input`].
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Published(Vec<Published>),
    Refused(Refusal),
    /// The turn is full. Nothing was done.
    Deferred,
    Reply(Reply),
}

/// Why a batch was refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("event {index} has the id of an event with another type or other data")]
    Conflict { index: usize },
    #[error("the batch would create too many deliveries")]
    TooManyDeliveries,
}

/// What became of a [`Command`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Done,
    Created(DeliveryId),
    /// The pause is in force, and cancelled this many pending deliveries.
    Dropped(u64),
    Paused,
    NoWebhook,
    NotPending,
}

impl Input {
    /// The tenants whose locks it needs, with repeats.
    pub fn tenants(&self) -> impl Iterator<Item = &TenantId> {
        let (batch, one) = match self {
            Self::Publish(events) => (&events[..], None),
            Self::Outcomes(tenant, _) | Self::Command(tenant, _) => (&[][..], Some(tenant)),
        };
        batch.iter().map(|(tenant, _)| tenant).chain(one)
    }

    /// The deliveries that it names. A window is opened with those that are in the queue.
    pub fn deliveries(&self) -> Vec<(&TenantId, DeliveryId)> {
        match self {
            Self::Outcomes(tenant, outcomes) => outcomes.iter().map(|outcome| (tenant, outcome.delivery)).collect(),
            Self::Command(tenant, command) => match **command {
                Command::Retry(id) | Command::Cancel(id) | Command::Erase(id) => vec![(tenant, id)],
                _ => vec![],
            },
            Self::Publish(_) => vec![],
        }
    }

    /// The event ids that its publisher chose. A window is opened with the recent events that have them.
    pub fn chosen_ids(&self) -> Vec<(&TenantId, &Arc<str>)> {
        let Self::Publish(events) = self else { return vec![] };
        events.iter().filter_map(|(tenant, event)| Some((tenant, event.id.as_ref()?))).collect()
    }
}

impl Outcome {
    /// The outcome of a lease that never reached its dispatcher.
    pub fn handed_back(grant: &super::Grant) -> Self {
        Self { delivery: grant.delivery, token: grant.lease.token, report: None }
    }
}
