//! The console.

use crate::domain::{HOUR, MINUTE};

/// The rows on one page.
pub const CONSOLE_PAGE: u32 = 50;
/// The rows of a list that is only a part of its page.
pub const CONSOLE_EXCERPT: u32 = 10;
/// The bars of a chart.
pub const CONSOLE_BARS: u64 = 60;
/// The traffic that the verdict goes by.
pub const VERDICT_TRAFFIC_MS: u64 = 5 * MINUTE;
/// The wait for a dispatcher from which the fleet is falling behind, as in the alert.
pub const VERDICT_BEHIND_MS: u64 = MINUTE;
/// The hosts, and the tenants, that must have begun to fail together before the verdict looks for the cause on our
/// side.
pub const VERDICT_HOSTS: usize = 5;
/// How recently they must have begun.
pub const VERDICT_TOGETHER_MS: u64 = HOUR;
