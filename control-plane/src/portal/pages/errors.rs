//! Recent errors: the latest deliveries with a failed attempt, grouped by its cause.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use malote_proto::v1;

use super::history;
use crate::portal::words::Cause;
use crate::portal::{Answer, Visit};

type Failures<'a> = Vec<(&'a v1::Delivery, &'a v1::Attempt)>;

#[derive(Template)]
#[template(path = "errors.html")]
struct Page<'a> {
    v: &'a Visit,
    webhook: Option<v1::Webhook>,
    webhooks: HashMap<String, v1::Webhook>,
    groups: Vec<(Cause, Failures<'a>)>,
    next_cursor: Option<String>,
}

/// Shows them, for one webhook or for all.
pub async fn show(v: Arc<Visit>) -> Answer {
    let request = v1::ListDeliveriesRequest { errors_only: true, ..history::request(&v) };
    let page = v.service().list_deliveries(&v.caller, request).await?;
    let (webhook, webhooks) = history::webhooks_of(&v, &page).await?;

    let mut groups: Vec<(Cause, Failures)> = Vec::new();
    for delivery in &page.data {
        let latest = delivery.attempts.iter().rev().find_map(|attempt| Some((v.cause(attempt)?, attempt)));
        let Some((cause, attempt)) = latest else { continue };
        match groups.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, failures)) => failures.push((delivery, attempt)),
            None => groups.push((cause, vec![(delivery, attempt)])),
        }
    }
    v.show(Page { v: &v, webhook, webhooks, groups, next_cursor: page.next_cursor.clone() }, &v.form)
}
