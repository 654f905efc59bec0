//! How a turn's work is measured and bounded. The unit is a row, and a large row counts as several.

/// Every this many bytes make a row count as one row more.
pub const ROW_BYTES: usize = 4 << 10;
/// How many rows a row of this size counts as.
pub const fn weight(bytes: usize) -> usize {
    1 + bytes / ROW_BYTES
}

/// Loading and writing one webhook's state counts as this many rows.
pub const WEBHOOK_ROWS: usize = 4;
/// The most rows of work that one tenant may have in a light turn. A tenant with more goes into a
/// heavy turn.
pub const LIGHT_SHARE_ROWS: usize = 32;
/// The most outcomes that a heavy turn takes. The same number bounds the rows that it loads in one
/// round, and the attempts that it starts.
pub const WINDOW_ROWS: usize = 2000;
