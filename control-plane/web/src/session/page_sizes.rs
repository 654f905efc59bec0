//! How many rows a list shows at once.

/// The rows on one page.
pub const CONSOLE_PAGE: u32 = 50;
/// The rows of a list that is only a part of its page.
pub const CONSOLE_EXCERPT: u32 = 10;
/// The deliveries or notifications on one page.
pub const PORTAL_PAGE: u32 = 25;
