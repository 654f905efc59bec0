//! The console: the pages on which operators see and steer all tenants.

use std::sync::Arc;

use axum::Router;

use super::Portal;

/// Everything under `/console`.
pub fn router(_: Arc<Portal>) -> Router {
    Router::new()
}
