//! The types in which a site lists its routes.

use std::sync::Arc;

use axum::Router;
use axum::response::Response;
use axum::routing::MethodRouter;
use malote_server::service::Error;

use super::web::Web;

/// The result of a handler. The site turns an error into a page that explains it.
pub type Answer = Result<Response, Error>;

/// A path under the session's base, with the handler for one HTTP method.
pub type Route = (&'static str, MethodRouter<Arc<Web>>);

/// Builds a router from a list of routes.
pub fn serve(routes: Vec<Route>) -> Router<Arc<Web>> {
    routes
        .into_iter()
        .fold(Router::new(), |router, (path, answer)| {
            router.route(path, answer)
        })
}
