//! The portal: the pages on which a tenant manages its webhooks. It is a door onto the service, like REST and gRPC.

mod access;
mod assets;
mod chart;
mod form;
mod json;
mod pages;
mod visit;
mod words;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::map_response_with_state;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, get, on};
use url::Url;

use pages::{delivery, erasure, errors, history, notifications, policy, replay, settings, webhooks};
use visit::Visit;

use crate::door::Door;
use crate::service::Error;

/// How the portal is reached, and what it tells of the installation.
pub struct Settings {
    /// Where browsers find this server. A proxy may have put it under a path.
    pub public_url: String,
    /// The origins that may show the portal in a frame.
    pub frame_origins: Vec<String>,
    pub retention: Duration,
}

struct Portal {
    door: Arc<Door>,
    settings: Settings,
    /// The path of `/portal`, as browsers see it.
    root: String,
}

/// What a page or an action answers.
type Answer = Result<Response, Error>;

/// Everything under `/portal`.
pub fn router(door: Arc<Door>, settings: Settings) -> Router {
    let prefix = Url::parse(&settings.public_url).map(|url| url.path().to_owned()).unwrap_or_default();
    let root = format!("{}/portal", prefix.trim_end_matches('/'));
    let portal = Arc::new(Portal { door, settings, root });
    let pages = Router::new()
        .route("/", page(webhooks::list))
        .route("/webhooks", page(webhooks::list))
        .route("/new", page(settings::new).merge(action(settings::create)))
        .route("/webhooks/{webhook}", page(history::show))
        .route("/webhooks/{webhook}/errors", page(errors::show))
        .route("/webhooks/{webhook}/settings", page(settings::show).merge(action(settings::save)))
        .route("/webhooks/{webhook}/rotate", action(settings::rotate))
        .route("/webhooks/{webhook}/delete", action(settings::delete))
        .route("/webhooks/{webhook}/pause", action(webhooks::pause))
        .route("/webhooks/{webhook}/reactivate", action(webhooks::reactivate))
        .route("/webhooks/{webhook}/test", action(webhooks::test))
        .route("/webhooks/{webhook}/replays", page(replay::new).merge(action(replay::create)))
        .route("/webhooks/{webhook}/replays/{id}", page(replay::show))
        .route("/deliveries", page(history::show))
        .route("/deliveries/{id}", page(delivery::show))
        .route("/deliveries/{id}/redeliver", action(delivery::redeliver))
        .route("/deliveries/{id}/retry", action(delivery::retry))
        .route("/deliveries/{id}/cancel", action(delivery::cancel))
        .route("/errors", page(errors::show))
        .route("/notifications", page(notifications::list))
        .route("/notifications/read", action(notifications::read_all))
        .route("/notifications/{id}/read", action(notifications::read))
        .route("/policy", page(policy::show))
        .route("/erasures", page(erasure::new).merge(action(erasure::create)))
        .route("/erasures/{id}", page(erasure::show))
        .route("/{*unknown}", page(pages::refusal::no_such_page));
    Router::new()
        .route("/portal", get(access::enter))
        .route("/portal/", get(access::enter))
        .route("/portal/assets/{version}/{name}", get(assets::serve))
        .nest("/portal/{session}", pages)
        .layer(map_response_with_state(portal.clone(), access::protect))
        .with_state(portal)
}

/// A route that only reads.
fn page<F: Future<Output = Answer> + Send + 'static>(show: fn(Arc<Visit>) -> F) -> MethodRouter<Arc<Portal>> {
    guarded(MethodFilter::GET, show)
}

/// A route that takes a form, from a link that may write and with the visit's CSRF token.
fn action<F: Future<Output = Answer> + Send + 'static>(act: fn(Arc<Visit>) -> F) -> MethodRouter<Arc<Portal>> {
    guarded(MethodFilter::POST, act)
}

fn guarded<F>(method: MethodFilter, handler: fn(Arc<Visit>) -> F) -> MethodRouter<Arc<Portal>>
where
    F: Future<Output = Answer> + Send + 'static,
{
    on(method, move |State(portal): State<Arc<Portal>>, request: Request| async move {
        let visit = match Visit::begin(portal.clone(), request).await {
            Ok(visit) => Arc::new(visit),
            Err(denied) => return pages::refusal::outside(&portal, &denied),
        };
        let answer = if method == MethodFilter::POST { visit.may_post() } else { Ok(()) };
        let answer = match answer {
            Ok(()) => handler(visit.clone()).await,
            Err(error) => Err(error),
        };
        answer.unwrap_or_else(|error| pages::refusal::inside(&visit, &error))
    })
}
