//! Who may call: credentials, what they allow, and the links that stand in for them.

pub mod authentication;
pub mod caller;
pub mod console_links;
pub mod key_cache;
pub mod keys;
pub mod portal_links;
