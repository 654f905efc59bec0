//! The console's pages, each with its actions.

pub mod audit;
pub mod deliveries;
pub mod incident;
pub mod jobs;
pub mod overview;
pub mod refusal;
pub mod search;
pub mod tenants;
pub mod usage;
