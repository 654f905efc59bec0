//! The audit, usage, and the least privilege.
