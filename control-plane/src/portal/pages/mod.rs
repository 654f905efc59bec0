//! One module for each page, with the actions that its forms post to.

pub mod delivery;
pub mod erasure;
pub mod errors;
pub mod history;
pub mod notifications;
pub mod pause;
pub mod policy;
pub mod refusal;
pub mod replay;
pub mod settings;
pub mod webhooks;
