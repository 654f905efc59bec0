//! One module for each page, with the actions that its forms post to.

pub mod backfill;
pub mod changes;
pub mod deliveries;
pub mod delivery;
pub mod erasure;
pub mod errors;
pub mod event_types;
pub mod events;
pub mod keys;
pub mod notifications;
pub mod pause;
pub mod policy;
pub mod refusal;
pub mod replay;
pub mod settings;
pub mod template;
pub mod webhooks;
