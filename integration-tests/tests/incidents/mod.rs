//! Finding, recalling and replaying over all tenants.
