//! Why the planner gives up on an input without running it.

/// Why the planner rejected a submission. The caller's error type converts from this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rejection {
    /// The replica has too much work waiting.
    Overloaded,
    /// The input's tenant has too much work waiting.
    TenantOverloaded,
    /// No turn got the tenant's lock in time.
    Busy,
}
