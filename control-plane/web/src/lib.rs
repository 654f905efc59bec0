//! Malote's two sites: the portal for tenants, and the console for operators. Both call the
//! service's use cases, as REST and gRPC do.

mod console;
mod portal;
mod session;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Router;
use malote_server::api::Api;
use malote_server::service::Site;
use session::web::Web;

pub use session::brand::{Brand, BrandConfig};
pub use session::settings::Settings;

/// Everything under `/portal` and `/console`.
pub fn router(api: Arc<Api>, public_url: String, settings: Settings) -> Router {
    let web = Arc::new(Web::new(api, public_url, settings));
    portal::router(web.clone()).merge(console::router(web))
}

/// The paths of a site's pages and actions, under a session's path.
pub fn page_paths(site: Site) -> BTreeSet<&'static str> {
    let routes = if site == Site::Portal {
        portal::routes()
    } else {
        console::routes()
    };
    routes.into_iter().map(|(path, _)| path).collect()
}
