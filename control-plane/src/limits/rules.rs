//! The rules of delivery, and their simulator.

use crate::domain::{DAY, HOUR, SECOND};

/// The attempts that a delivery's history keeps.
pub const ATTEMPTS_KEPT: usize = 50;
/// The deliveries that one request may create.
pub const DELIVERIES_PER_REQUEST: usize = 20_000;
/// For how long an event's id marks a duplicate, unless the retention is shorter.
pub const DUPLICATE_WINDOW_MS: u64 = DAY;
/// The longest wait that a `Retry-After` can impose.
pub const RETRY_AFTER_MS: u64 = HOUR;
/// The leases that a delivery can lose before each further loss spends an attempt.
pub const FREE_LEASE_LOSSES: u32 = 3;
/// The requests in a row that must have failed for a webhook to count as failing.
pub const FAILING_REQUESTS: u32 = 3;
/// The longest that expired deliveries are added up before the tenant is told again.
pub const EXPIRY_NOTICE_GAP_MS: u64 = HOUR;
/// The least time that a request under a rate limit has to start in. One that misses it is handed back.
pub const START_ALLOWANCE_MS: u64 = 50;
/// How often that time can double, for a fleet that keeps missing it.
pub const START_ALLOWANCE_DOUBLINGS: u8 = 8;

// Choosing a dispatcher.

/// An answer within this is quick.
pub const QUICK_ANSWER_MS: u64 = SECOND;
/// For how long after a quick answer a webhook may take more of the fleet than others.
pub const QUICK_FOR_MS: u64 = 2 * SECOND;
/// How long a delivery that one dispatcher could not get through waits for a dispatcher of another replica.
pub const OTHER_DISPATCHER_WAIT_MS: u64 = SECOND;
/// The misses in a row, all by one dispatcher, after which the receiver is taken to be down even if no other has tried.
pub const DOUBTED_MISSES: u32 = 100;
/// The fewest misses that make a dispatcher suspect.
pub const SUSPECT_MISSES: f64 = 5.0;
/// By how many standard deviations its share of misses has to exceed its peers'.
pub const SUSPECT_DEVIATIONS: f64 = 4.0;
/// For how long it has to go on doing so. It is more than the time between two roll calls.
pub const SUSPECT_AFTER_MS: u64 = 1500;
/// The latest attempts that a dispatcher is judged by.
pub const SUSPECT_MEMORY: f64 = 200.0;
/// The roll calls, a second apart, from one probe of a suspect to the next, at a receiver that it is blamed for missing.
pub const PROBE_ROLL_CALLS: u32 = 1;
/// Those after which any receiver that is well will do.
pub const ANY_PROBE_ROLL_CALLS: u32 = 5;
/// The probes in a row that clear a suspect.
pub const RECOVERY_PROBES: f64 = 3.0;

// The simulator.

/// The events of one scenario.
pub const SIMULATED_EVENTS: u64 = 500_000;
/// Its turns and attempts, together.
pub const SIMULATED_STEPS: u64 = 5_000_000;
