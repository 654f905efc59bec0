//! The types in which a site lists its routes.

use std::sync::Arc;

use axum::Router;
use axum::response::Response;
use axum::routing::MethodRouter;
use malote_server::service::Error;

use super::web::Web;

/// What a page or an action answers.
pub type Answer = Result<Response, Error>;

/// A path under a session's, and one way in which it answers.
pub type Route = (&'static str, MethodRouter<Arc<Web>>);

pub fn serve(routes: Vec<Route>) -> Router<Arc<Web>> {
    routes
        .into_iter()
        .fold(Router::new(), |router, (path, answer)| {
            router.route(path, answer)
        })
}
