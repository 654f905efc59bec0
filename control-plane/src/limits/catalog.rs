//! The catalog of event types.

/// The event types in the catalog.
pub const CATALOG_TYPES: usize = 10_000;
