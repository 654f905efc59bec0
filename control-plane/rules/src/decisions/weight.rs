//! How a turn's work is measured and bounded. The unit is a row, and a large row counts as several.

/// The bytes that count as one more row.
pub const ROW_BYTES: usize = 4 << 10;
/// As how many rows one counts that has this many bytes.
pub const fn weight(bytes: usize) -> usize {
    1 + bytes / ROW_BYTES
}

/// As how many rows it counts to load and write a webhook's state.
pub const WEBHOOK_ROWS: usize = 4;
/// Those of one tenant. With more to do, it goes into a heavy turn.
pub const LIGHT_SHARE_ROWS: usize = 32;
/// The outcomes that a heavy turn takes, the rows that it loads in a round, and the attempts that it starts.
pub const WINDOW_ROWS: usize = 2000;
