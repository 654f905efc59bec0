//! The consumers that wait on this replica for their webhooks to have something. They hold no connection meanwhile:
//! this replica's turns wake them, and its poll does for the other replicas'.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use malote_rules::domain::WebhookNo;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::lock;

/// For how long a replica goes on watching a webhook whose consumers have left, so that the next need not ask.
const WATCH_LINGERS: Duration = Duration::from_secs(5);

/// The webhooks that are watched.
#[derive(Default)]
pub struct Consumers {
    /// Each with when a consumer was last seen at it.
    watches: Mutex<HashMap<WebhookNo, (Arc<Watch>, Instant)>>,
    /// Cancelled when the replica stops, so that they go to another.
    pub closing: CancellationToken,
}

/// What one webhook's consumers share.
#[derive(Default)]
pub struct Watch {
    /// Only the first in line is woken, or one event would bring a turn for each of them.
    pub line: tokio::sync::Mutex<()>,
    /// Set while the webhook is known to have nothing.
    is_quiet: AtomicBool,
    woken: Notify,
}

impl Watch {
    /// Notes that the webhook may have something.
    fn wake(&self) {
        self.is_quiet.store(false, SeqCst);
        self.woken.notify_one();
    }

    /// Waits until it may.
    pub async fn woken(&self) -> Woken<'_> {
        while self.is_quiet.swap(true, SeqCst) {
            self.woken.notified().await;
        }
        Woken(Some(self))
    }
}

/// A consumer's duty to look. If it gets something, fails or hangs up, the duty passes to the next in line.
pub struct Woken<'a>(Option<&'a Watch>);

impl Woken<'_> {
    /// Leaves the webhook quiet, unless something has woken it since.
    pub fn found_nothing(mut self) {
        self.0 = None;
    }
}

impl Drop for Woken<'_> {
    fn drop(&mut self) {
        self.0.inspect(|watch| watch.wake());
    }
}

impl Consumers {
    /// Watches a webhook, for as long as the result is kept and a little longer.
    pub fn watch(&self, webhook: WebhookNo) -> Arc<Watch> {
        lock(&self.watches)
            .entry(webhook)
            .or_insert_with(|| (Arc::default(), Instant::now()))
            .0
            .clone()
    }

    /// Wakes the consumers of these webhooks.
    pub(super) fn wake(&self, webhooks: impl IntoIterator<Item = WebhookNo>) {
        for webhook in webhooks {
            lock(&self.watches)
                .get(&webhook)
                .inspect(|(watch, _)| watch.wake());
        }
    }

    /// Wakes all, after a time in which their wakes may have been missed.
    pub(super) fn wake_all(&self) {
        lock(&self.watches)
            .values()
            .for_each(|(watch, _)| watch.wake());
    }

    /// Whether no webhook is watched.
    pub(super) fn is_empty(&self) -> bool {
        lock(&self.watches).is_empty()
    }

    /// Stops watching the webhooks that have had no consumer for a while.
    pub(super) fn forget_unused(&self, now: Instant) {
        lock(&self.watches).retain(|_, (watch, used_at)| {
            if Arc::strong_count(watch) > 1 {
                *used_at = now;
            }
            now < *used_at + WATCH_LINGERS
        });
    }
}
