//! How much one statement, or one step of a job, reads or deletes.

/// A statement that reads large rows stops once it has returned this many bytes. A page of a list
/// ends there too.
pub const RESULT_BYTES: usize = 8 << 20;
/// The most rows that one statement deletes.
pub const DELETE_BATCH: i64 = 2000;
/// The most events that one step of a replay or an erasure looks at.
pub const JOB_STEP_EVENTS: usize = 250;
/// The most deliveries that one step of an erasure or a recall looks for.
pub const JOB_STEP_DELIVERIES: usize = 1000;
/// The most subscriptions that one statement reads.
pub const SUBSCRIPTIONS_AT_ONCE: i64 = 250;
