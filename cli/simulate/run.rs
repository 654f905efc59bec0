//! The result of one simulation.

use malote_rules::simulation::Summary;
use serde::Serialize;

/// How a scenario came out under one policy.
#[derive(Serialize)]
pub struct Run {
    pub policy: String,
    #[serde(flatten)]
    pub summary: Summary,
}
