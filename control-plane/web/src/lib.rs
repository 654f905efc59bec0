//! The portal: the pages on which a tenant manages its webhooks. It calls the service, as REST and gRPC do.

mod access;
mod assets;
mod brand;
mod chart;
mod console;
mod form;
mod groups;
mod json;
mod message;
mod navigation;
mod page_sizes;
mod pages;
mod viewer;
mod visit;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

use assets::Assets;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::map_response_with_state;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, any, get, on};
use malote_proto::v1::PortalPage;
use malote_server::api::Api;
use malote_server::service::{Error, Site};
use pages::{
    changes, deliveries, delivery, erasure, errors, event_types, events, keys, notifications,
    pause, policy, refusal, replay, settings, template, webhooks,
};
use url::Url;
use viewer::Viewer;

pub use brand::{Brand, BrandConfig};

/// How the portal looks, and where it may be shown.
pub struct Settings {
    /// The origins that may show the portal in a frame.
    frame_origins: Vec<String>,
    brand: Brand,
}

impl Settings {
    /// Checks the operator's flags, and reads the logo. The error says what is wrong with which flag.
    pub fn load(frame_origins: &[String], brand: &BrandConfig) -> Result<Self, String> {
        let frame_origins = frame_origins
            .iter()
            .map(|text| frame_origin(text))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            frame_origins,
            brand: Brand::load(brand)?,
        })
    }
}

/// An origin as a content security policy names it.
fn frame_origin(text: &str) -> Result<String, String> {
    let origin = Url::parse(text).ok().and_then(|url| {
        let origin = url.origin().ascii_serialization();
        let is_plain = origin
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ":/.-*".contains(c));
        (matches!(url.scheme(), "http" | "https")
            && is_plain
            && url.as_str() == format!("{origin}/"))
        .then_some(origin)
    });
    origin.ok_or_else(|| {
        format!("--portal-frame-origin takes origins with no path, such as https://app.example.com, not {text:?}")
    })
}

struct Portal {
    api: Arc<Api>,
    /// Where browsers find this server. A proxy may have put it under a path.
    public_url: String,
    settings: Settings,
    /// The path of `/portal`, as browsers see it.
    root: String,
    assets: Assets,
}

/// What a page or an action answers.
type Answer = Result<Response, Error>;

/// A path under a session's, and one way in which it answers.
type Route = (&'static str, MethodRouter<Arc<Portal>>);

/// The paths of a site's pages and actions, under a session's path.
pub fn page_paths(site: Site) -> BTreeSet<&'static str> {
    let routes = if site == Site::Portal {
        routes()
    } else {
        console::routes()
    };
    routes.into_iter().map(|(path, _)| path).collect()
}

fn serve(routes: Vec<Route>) -> Router<Arc<Portal>> {
    routes
        .into_iter()
        .fold(Router::new(), |router, (path, answer)| {
            router.route(path, answer)
        })
}

/// Everything under `/portal`, and the console.
pub fn router(api: Arc<Api>, public_url: String, settings: Settings) -> Router {
    let prefix = Url::parse(&public_url)
        .map(|url| url.path().to_owned())
        .unwrap_or_default();
    let root = format!("{}/portal", prefix.trim_end_matches('/'));
    let assets = Assets::new(&root, &settings.brand);
    let portal = Arc::new(Portal {
        api,
        public_url,
        settings,
        root,
        assets,
    });
    let home = || any(|State(portal), request| viewer(portal, request, refusal::no_page_named));
    let pages = serve(routes())
        .method_not_allowed_fallback(|State(portal), request| {
            viewer(portal, request, refusal::wrong_method)
        })
        .route("/", home())
        .route(
            "/{*unknown}",
            any(|State(portal), request| viewer(portal, request, refusal::no_such_page)),
        );
    Router::new()
        .route("/portal", get(access::enter))
        .route("/portal/", get(access::enter))
        .route("/portal/assets/{version}/{name}", get(assets::serve))
        .route("/portal/{session}/", home())
        .nest("/portal/{session}", pages)
        .layer(map_response_with_state(portal.clone(), access::protect))
        .with_state(portal.clone())
        .merge(console::router(portal))
}

/// A session's routes, each with the page that its link must open.
#[rustfmt::skip]
fn routes() -> Vec<Route> {
    use PortalPage::{Deliveries, Erasures, Errors, EventTypes, Notifications, Policy, Replays, Settings, Webhooks};
    vec![
        ("/webhooks",                        page(Webhooks, webhooks::list)),
        ("/webhooks/{webhook}/pause",        action(Webhooks, pause::pause)),
        ("/webhooks/{webhook}/reactivate",   action(Webhooks, pause::reactivate)),
        ("/webhooks/{webhook}/test",         page(Webhooks, webhooks::choose_example)),
        ("/webhooks/{webhook}/test",         action(Webhooks, webhooks::test)),
        ("/new",                             page(Settings, settings::new)),
        ("/new",                             action(Settings, settings::create)),
        ("/webhooks/{webhook}/settings",     page(Settings, settings::show)),
        ("/webhooks/{webhook}/settings",     action(Settings, settings::save)),
        ("/webhooks/{webhook}/reveal",       action(Settings, settings::reveal)),
        ("/webhooks/{webhook}/hide",         action(Settings, settings::hide)),
        ("/webhooks/{webhook}/rotate",       action(Settings, settings::rotate)),
        ("/webhooks/{webhook}/delete",       action(Settings, settings::delete)),
        ("/webhooks/{webhook}/template",     page(Settings, template::show)),
        ("/webhooks/{webhook}/template",     action(Settings, template::submit)),
        ("/webhooks/{webhook}/keys",         page(Settings, keys::list)),
        ("/webhooks/{webhook}/keys",         action(Settings, keys::create)),
        ("/webhooks/{webhook}/keys/{id}",    action(Settings, keys::revoke)),
        ("/webhooks/{webhook}/changes",      page(Settings, changes::show)),
        ("/changes",                         page(Settings, changes::show)),
        ("/webhooks/{webhook}",              page(Deliveries, deliveries::show)),
        ("/deliveries",                      page(Deliveries, deliveries::show)),
        ("/deliveries/{id}",                 page(Deliveries, delivery::show)),
        ("/deliveries/{id}/redeliver",       action(Deliveries, delivery::redeliver)),
        ("/deliveries/{id}/retry",           action(Deliveries, delivery::retry)),
        ("/deliveries/{id}/cancel",          action(Deliveries, delivery::cancel)),
        ("/events",                          page(Deliveries, events::list)),
        ("/events/{id}",                     page(Deliveries, events::show)),
        ("/errors",                          page(Errors, errors::show)),
        ("/webhooks/{webhook}/errors",       page(Errors, errors::show)),
        ("/webhooks/{webhook}/replays",      page(Replays, replay::list)),
        ("/webhooks/{webhook}/replays",      action(Replays, replay::create)),
        ("/webhooks/{webhook}/replays/{id}", page(Replays, replay::show)),
        ("/webhooks/{webhook}/replays/{id}/cancel", action(Replays, replay::cancel)),
        ("/notifications",                   page(Notifications, notifications::list)),
        ("/notifications/read",              action(Notifications, notifications::read_all)),
        ("/notifications/{id}/read",         action(Notifications, notifications::read)),
        ("/event-types",                     page(EventTypes, event_types::list)),
        ("/event-types/type",                page(EventTypes, event_types::show)),
        ("/event-types/openapi.json",        page(EventTypes, event_types::download)),
        ("/policy",                          page(Policy, policy::show)),
        ("/erasures",                        page(Erasures, erasure::new)),
        ("/erasures",                        action(Erasures, erasure::create)),
        ("/erasures/{id}",                   page(Erasures, erasure::show)),
    ]
}

/// A route that only reads.
fn page<F>(part: PortalPage, show: fn(Arc<Viewer>) -> F) -> MethodRouter<Arc<Portal>>
where
    F: Future<Output = Answer> + Send + 'static,
{
    on(MethodFilter::GET, move |State(portal), request| {
        viewer(portal, request, move |v| async move {
            v.may_open(part)?;
            show(v).await
        })
    })
}

/// A route that takes a form, from a link that may write and with the viewer's CSRF token.
fn action<F>(part: PortalPage, act: fn(Arc<Viewer>) -> F) -> MethodRouter<Arc<Portal>>
where
    F: Future<Output = Answer> + Send + 'static,
{
    on(MethodFilter::POST, move |State(portal), request| {
        viewer(portal, request, move |v| async move {
            v.may_open(part)?;
            v.may_post()?;
            act(v).await
        })
    })
}

/// Lets a request in, hands it to a handler, and turns any refusal into a page.
async fn viewer<F>(
    portal: Arc<Portal>,
    request: Request,
    handler: impl FnOnce(Arc<Viewer>) -> F,
) -> Response
where
    F: Future<Output = Answer>,
{
    match Viewer::begin(portal.clone(), request).await.map(Arc::new) {
        Ok(viewer) => handler(viewer.clone())
            .await
            .unwrap_or_else(|error| refusal::inside(&viewer, &error)),
        Err(denied) => refusal::outside(&portal, &denied),
    }
}
