//! How many rows the portal's lists show at once.

/// The number of rows, such as deliveries or notifications, on one page of a list.
pub const PORTAL_PAGE: u32 = 25;
