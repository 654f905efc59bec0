//! Why the planner gives up on an input without running it.

/// The planner's own reasons. Whoever drives the planner has an error type that these convert to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rejection {
    /// The replica has too much waiting.
    Overloaded,
    /// The input's tenant has too much waiting.
    TenantOverloaded,
    /// The tenant's lock could not be had in time.
    Busy,
}
