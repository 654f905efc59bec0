//! Who may call and what they may see: credentials, the rights that they give, and the links that
//! stand in for them.

pub mod allowance;
pub mod authentication;
pub mod caller;
pub mod key_cache;
pub mod keys;
pub mod known_callers;
pub mod links;
pub mod sight;
pub mod token;
