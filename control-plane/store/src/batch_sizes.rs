//! How much one statement, or one step of a job, reads or deletes.

/// The bytes after which a statement that reads large rows returns no further one. A page of a list ends there too.
pub const RESULT_BYTES: usize = 8 << 20;
/// The rows that one statement deletes.
pub const DELETE_BATCH: i64 = 2000;
/// The events that one step of a replay or an erasure looks at.
pub const JOB_STEP_EVENTS: usize = 250;
/// The deliveries that one step of an erasure or a recall looks for.
pub const JOB_STEP_DELIVERIES: usize = 1000;
/// The subscriptions that one statement reads.
pub const SUBSCRIPTIONS_AT_ONCE: i64 = 250;
