//! The consumers whose pulls wait on this replica until their webhooks have deliveries. A waiting
//! pull holds no database connection. This replica's turns wake it directly, and the poll wakes it
//! for what other replicas' turns have done.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use malote_rules::domain::WebhookNo;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// How long a replica keeps watching a webhook after its last consumer has left. A consumer that
/// comes back in that time need not ask the database whether there is anything to pull.
const WATCH_LINGERS: Duration = Duration::from_secs(5);

/// The webhooks that consumers wait for on this replica.
#[derive(Default)]
pub struct Consumers {
    /// Each webhook's watch, and when it was last seen to have a consumer.
    watches: Mutex<HashMap<WebhookNo, (Arc<Watch>, Instant)>>,
    /// Cancelled when the replica stops, so that waiting consumers move to another replica.
    pub closing: CancellationToken,
}

/// What one webhook's consumers share.
#[derive(Default)]
pub struct Watch {
    /// Consumers queue on this mutex, and only its holder is woken. Otherwise one event would start
    /// a turn for each of them.
    pub line: tokio::sync::Mutex<()>,
    /// Set while the webhook is known to have nothing to pull.
    is_quiet: AtomicBool,
    woken: Notify,
}

impl Watch {
    /// Notes that the webhook may have deliveries to pull.
    fn wake(&self) {
        self.is_quiet.store(false, SeqCst);
        self.woken.notify_one();
    }

    /// Waits until the webhook may have deliveries to pull.
    pub async fn woken(&self) -> Woken<'_> {
        while self.is_quiet.swap(true, SeqCst) {
            self.woken.notified().await;
        }
        Woken(Some(self))
    }
}

/// Held by the consumer that was woken and must now try to pull. Unless it calls
/// [`Woken::found_nothing`], dropping this wakes the next consumer in line. So no wake-up is lost
/// when a consumer gets deliveries, fails or hangs up.
pub struct Woken<'a>(Option<&'a Watch>);

impl Woken<'_> {
    /// Reports that there was nothing to pull. The next consumer waits, unless the webhook has been
    /// woken again meanwhile.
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
        self.watches
            .lock()
            .entry(webhook)
            .or_insert_with(|| (Arc::default(), Instant::now()))
            .0
            .clone()
    }

    /// Wakes the consumers of these webhooks.
    pub(super) fn wake(&self, webhooks: impl IntoIterator<Item = WebhookNo>) {
        for webhook in webhooks {
            self.watches
                .lock()
                .get(&webhook)
                .inspect(|(watch, _)| watch.wake());
        }
    }

    /// Wakes all consumers. This is for when the poll may have failed to wake them, as during an
    /// outage or a hold.
    pub(super) fn wake_all(&self) {
        self.watches
            .lock()
            .values()
            .for_each(|(watch, _)| watch.wake());
    }

    /// Whether no webhook is watched.
    pub(super) fn is_empty(&self) -> bool {
        self.watches.lock().is_empty()
    }

    /// Stops watching the webhooks that have had no consumer for a while.
    pub(super) fn forget_unused(&self, now: Instant) {
        self.watches.lock().retain(|_, (watch, used_at)| {
            if Arc::strong_count(watch) > 1 {
                *used_at = now;
            }
            now < *used_at + WATCH_LINGERS
        });
    }
}
