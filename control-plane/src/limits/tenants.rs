//! What one tenant can pile up.

use std::time::Duration;

use crate::domain::DAY;

/// The redeliveries and tests of one tenant that a replica takes within [`SENDS_BY_HAND_WINDOW`].
pub const SENDS_BY_HAND: usize = 1_000;
/// The period over which redeliveries and tests are counted.
pub const SENDS_BY_HAND_WINDOW: Duration = Duration::from_secs(60);
/// The time in which a tenant regains one change of those that `--change-burst` allows.
pub const CHANGE_INTERVAL: Duration = Duration::from_secs(1);
/// The memory in which a replica counts either of the two.
pub const ALLOWANCE_BYTES: u64 = 32 << 20;
/// The webhooks that a tenant can create in a [`CREATIONS_PERIOD_MS`], beyond those that its plan has room for. Each
/// takes one of the 2,147,483,647 numbers that all tenants share, and leaves a row until the retention is over.
pub const WEBHOOK_CREATIONS: i32 = 100_000;
/// The period over which creations are counted. Periods follow one another from the Unix epoch.
pub const CREATIONS_PERIOD_MS: u64 = 30 * DAY;
/// The replays that a tenant can order in any 24 hours, for each of its webhooks.
pub const REPLAYS_PER_WEBHOOK: usize = 10;
/// The replays that it can order in that time, however few webhooks it has.
pub const REPLAYS_AT_LEAST: usize = 1_000;
/// The size of one value in an entry of the audit.
pub const AUDITED_VALUE_BYTES: usize = 1 << 10;
/// The stored copies of one event from which on it is not redelivered by hand. A recall reads them all in one step.
pub const COPIES_OF_EVENT: i64 = 20_000;
/// How often a tenant's replays may send each of its events within the retention, and how often more for each webhook.
pub const REPLAYS_OF_EACH_EVENT: (u64, u64) = (7, 2);
/// The deliveries that its replays may create in that time, however few events it has.
pub const REPLAYED_AT_LEAST: u64 = 10_000;
/// A former template is kept for the whole retention, so replacing one counts as a further change for each so many bytes.
pub const KEPT_BYTES_PER_CHANGE: usize = 4 << 10;
