//! The console.

/// The rows on one page.
pub const CONSOLE_PAGE: u32 = 50;
