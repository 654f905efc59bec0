//! What callers may send.

use std::ops::RangeInclusive;

use crate::domain::{DAY, HOUR, MINUTE, SECOND};

/// The size of an event's data.
pub const DATA_BYTES: usize = 1 << 20;
/// The levels of lists and objects in an event's data.
pub const DATA_DEPTH: usize = 128;
/// The length of an id, an event type or a policy's name.
pub const ID_BYTES: usize = 128;
/// The length of a name, an ordering key or a subject.
pub const TEXT_BYTES: usize = 256;
/// The rows of a page.
pub const PAGE_ROWS: u32 = 250;
/// The rows of a page, unless the caller says.
pub const DEFAULT_PAGE_ROWS: u32 = 50;
/// The life of a portal link.
pub const PORTAL_LINK_MS: RangeInclusive<u64> = SECOND..=7 * DAY;
/// The life of a link, unless the caller says.
pub const DEFAULT_LINK_MS: u64 = HOUR;
/// The life of a console link.
pub const CONSOLE_LINK_MS: RangeInclusive<u64> = SECOND..=12 * HOUR;
/// The tenants that a job of the fleet may be confined to.
pub const JOB_TENANTS: usize = 10_000;

// Policies. Any count times any period fits in 63 bits.

/// An attempt's deadline.
pub const TIMEOUT_MS: RangeInclusive<u64> = 50..=MINUTE;
/// The retries of a delivery.
pub const RETRIES: usize = 50;
/// The placeholders in all of its headers, which bounds what they add to a request.
pub const PLACEHOLDERS: usize = 64;
/// A delay, a window or a cooldown.
pub const PERIOD_MS: RangeInclusive<u64> = 10..=365 * DAY;
/// A number of deliveries or failures.
pub const POLICY_COUNT: RangeInclusive<u32> = 1..=100_000_000;

// Webhooks.

/// The webhooks of a tenant, unless its plan says.
pub const DEFAULT_ENDPOINTS: i32 = 100;
/// A webhook's event types.
pub const EVENT_TYPES: usize = 500;
/// The headers of a webhook, or of a policy.
pub const HEADERS: usize = 32;
/// The size of those headers, names and values together.
pub const HEADERS_BYTES: usize = 16 << 10;
/// The names in a webhook's metadata.
pub const METADATA_NAMES: usize = 32;
/// The size of each of its strings.
pub const METADATA_VALUE_BYTES: usize = 512;
/// A webhook's `max_concurrency`.
pub const MAX_CONCURRENCY: RangeInclusive<u32> = 1..=10_000;
/// A webhook's `max_concurrency`, unless its owner says.
pub const DEFAULT_MAX_CONCURRENCY: u32 = 32;
/// A filter's paths.
pub const FILTER_CONDITIONS: usize = 32;
/// The size of a filter's text.
pub const FILTER_BYTES: usize = 32 << 10;
/// The size of a template's text.
pub const TEMPLATE_BYTES: usize = 32 << 10;
/// The levels of lists and objects in a template, and the steps of a path in it.
pub const TEMPLATE_DEPTH: usize = 32;
/// A template's placeholders.
pub const TEMPLATE_PLACEHOLDERS: usize = 1_000;
/// The size of the body that a template makes.
pub const TEMPLATED_BODY_BYTES: usize = 2 << 20;
/// For how long a temporary webhook may go without a consumer.
pub const IDLE_TTL_MS: RangeInclusive<u64> = SECOND..=30 * DAY;
/// The keys that may be confined to one webhook.
pub const KEYS_PER_WEBHOOK: usize = 50;
/// The size of an imported secret's key.
pub const SECRET_BYTES: RangeInclusive<usize> = 8..=256;
/// The secrets that sign at once. Beyond them, a rotation ends the oldest one's grace.
pub const SECRETS: usize = 10;
/// For how long a replaced secret goes on signing.
pub const GRACE_MS: RangeInclusive<u64> = 0..=365 * DAY;
/// For how long a replaced secret goes on signing, unless its owner says.
pub const DEFAULT_GRACE_MS: u64 = DAY;
/// The size of each of an OAuth2 client's values, and of its further parameters together.
pub const OAUTH2_BYTES: usize = 4 << 10;
/// How many further parameters it may have.
pub const OAUTH2_PARAMETERS: usize = 16;
/// The size of a certificate chain or a private key.
pub const PEM_BYTES: usize = 64 << 10;
