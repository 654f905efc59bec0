//! How many rows the console's lists show at once.

/// The number of rows on one page of a list.
pub const CONSOLE_PAGE: u32 = 50;
/// The number of rows in an excerpt: a list that shares its page with other things.
pub const CONSOLE_EXCERPT: u32 = 10;
