//! The portal.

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
