//! The portal.

use crate::domain::HOUR;

/// The largest form.
pub const PORTAL_FORM_BYTES: usize = 1 << 20;
/// The deliveries or notifications on one page.
pub const PORTAL_PAGE: u32 = 25;
/// The deliveries that the page of errors shows under each cause.
pub const PORTAL_FAILURES_PER_CAUSE: usize = 5;
/// The size of a platform's logo.
pub const PORTAL_LOGO_BYTES: usize = 1 << 20;
/// The unread notifications that every page counts.
pub const PORTAL_UNREAD: u32 = 9;
/// For how long a webhook counts as new, and its pages offer it the events from before it.
pub const PORTAL_NEW_WEBHOOK_MS: u64 = HOUR;
/// The steps of a replay that a page takes to learn whether there are any.
pub const PORTAL_BACKFILL_STEPS: usize = 8;
/// The patterns that match nothing and get a warning of their own. The rest share one.
pub const PORTAL_UNKNOWN_TYPES: usize = 5;
/// The event types on one page.
pub const PORTAL_TYPES_PAGE: usize = 50;
/// The words of a search for event types that count.
pub const PORTAL_SEARCH_WORDS: usize = 16;
/// The event types under one prefix, beyond which they are grouped by a longer one.
pub const PORTAL_GROUP_TYPES: usize = 100;
/// The fields that an event type's page lists. Those nearest the top come first.
pub const PORTAL_FIELDS: usize = 500;
/// The levels of fields that it lists, and the references and combinations that it follows for each.
pub const PORTAL_FIELD_DEPTH: usize = 16;
/// The parts of a schema that it reads. References can make a small schema stand for a vast one.
pub const PORTAL_SCHEMA_STEPS: usize = 100_000;
/// The allowed values that it shows of a field.
pub const PORTAL_FIELD_VALUES: usize = 20;
/// The characters that it shows of a field's description.
pub const PORTAL_FIELD_DESCRIPTION_CHARS: usize = 500;
/// The characters that it shows of a field's name, format or allowed value.
pub const PORTAL_FIELD_WORD_CHARS: usize = 100;
