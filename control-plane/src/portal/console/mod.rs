//! The console: the pages on which operators see and steer all tenants. It is made of the portal's parts.

mod charts;
mod operator;
mod pages;
mod verdict;
mod words;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, any, get, on};

use operator::Operator;
use pages::{audit, deliveries, incident, jobs, overview, refusal, search, tenants, usage};

use super::{Answer, Portal, access};

/// Everything under `/console`.
pub fn router(portal: Arc<Portal>) -> Router {
    let home = || any(|State(portal), request| admit(portal, request, refusal::no_page_named));
    let pages = routes()
        .method_not_allowed_fallback(|State(portal), request| admit(portal, request, refusal::wrong_method))
        .route("/", home())
        .route("/{*unknown}", any(|State(portal), request| admit(portal, request, refusal::no_such_page)));
    Router::new()
        .route("/console", get(operator::enter))
        .route("/console/", get(operator::enter))
        .route("/console/{session}/", home())
        .nest("/console/{session}", pages)
        // No origin may frame it, not even those that may frame the portal.
        .layer(map_response(async |response| access::guarded(response, &[])))
        .with_state(portal)
}

/// A session's routes.
#[rustfmt::skip]
fn routes() -> Router<Arc<Portal>> {
    Router::new()
        .route("/overview",                         page(overview::show))
        .route("/failing",                          page(overview::failing))
        .route("/hold",                             action(overview::hold))
        .route("/release",                          action(overview::release))
        .route("/search",                           page(search::show))
        .route("/tenants",                          page(tenants::list))
        .route("/tenants/{tenant}",                 page(tenants::show))
        .route("/tenants/{tenant}",                 action(tenants::save))
        .route("/tenants/{tenant}/portal",          page(tenants::portal))
        .route("/tenants/{tenant}/webhooks/{id}",   page(search::webhook))
        .route("/tenants/{tenant}/events/{id}",     page(search::event))
        .route("/tenants/{tenant}/deliveries/{id}", page(deliveries::show))
        .route("/deliveries",                       page(deliveries::list))
        .route("/recall",                           page(incident::new))
        .route("/recall",                           action(incident::count))
        .route("/replay",                           page(incident::new))
        .route("/replay",                           action(incident::count))
        .route("/jobs",                             page(jobs::list))
        .route("/jobs/{id}",                        page(jobs::show))
        .route("/jobs/{id}/confirm",                action(incident::confirm))
        .route("/jobs/{id}/cancel",                 action(jobs::cancel))
        .route("/usage",                            page(usage::show))
        .route("/audit",                            page(audit::list))
}

/// A route that only reads.
fn page<F>(show: fn(Arc<Operator>) -> F) -> MethodRouter<Arc<Portal>>
where
    F: Future<Output = Answer> + Send + 'static,
{
    on(MethodFilter::GET, move |State(portal), request| admit(portal, request, show))
}

/// A route that takes a form, from a link that may write and with the session's CSRF token.
fn action<F>(act: fn(Arc<Operator>) -> F) -> MethodRouter<Arc<Portal>>
where
    F: Future<Output = Answer> + Send + 'static,
{
    on(MethodFilter::POST, move |State(portal), request| {
        admit(portal, request, move |v| async move {
            v.may_post()?;
            act(v).await
        })
    })
}

/// Lets a request in, hands it to a handler, and turns any refusal into a page.
async fn admit<F>(portal: Arc<Portal>, request: Request, handler: impl FnOnce(Arc<Operator>) -> F) -> Response
where
    F: Future<Output = Answer>,
{
    match Operator::begin(portal.clone(), request).await.map(Arc::new) {
        Ok(v) => handler(v.clone()).await.unwrap_or_else(|error| refusal::inside(&v, &error)),
        Err(error) => refusal::outside(&portal, &error),
    }
}
