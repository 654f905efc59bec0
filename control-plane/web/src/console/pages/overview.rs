//! What someone who was just paged needs: the verdict, the charts, the dispatchers and the failing webhooks.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1;
use malote_server::service::PAGE_ROWS;

use crate::console::Operator;
use crate::console::charts::{self, Panel};
use crate::console::operator::HOME;
use crate::console::verdict::Verdict;
use crate::session::page_sizes::{CONSOLE_EXCERPT, CONSOLE_PAGE};
use crate::session::routing::Answer;

/// The hours that the charts can span, with their names.
const PERIODS: [(u64, &str); 3] = [(1, "1 hour"), (6, "6 hours"), (24, "24 hours")];

#[derive(Template)]
#[template(path = "console/templates/overview.html")]
struct Overview<'a> {
    v: &'a Operator,
    verdict: Verdict,
    hours: u64,
    panels: [Panel; 3],
    fleet: v1::Fleet,
    is_whole: bool,
    failing: &'a [v1::FailingWebhook],
    more_are_failing: bool,
}

#[derive(Template)]
#[template(path = "console/templates/failing.html")]
struct Failing<'a> {
    v: &'a Operator,
    failing: Vec<v1::FailingWebhook>,
    next_cursor: Option<String>,
}

/// Shows it.
pub async fn show(v: Arc<Operator>) -> Answer {
    let (service, now) = (v.service(), v.link.now);
    let (fleet, activity, failing) = tokio::join!(
        service.get_fleet(&v.caller, Default::default()),
        service.get_activity(&v.caller, Default::default()),
        service.list_failing(
            &v.caller,
            v1::ListFailingRequest {
                limit: Some(PAGE_ROWS),
                cursor: String::new()
            }
        ),
    );
    let (mut fleet, activity) = (fleet?.fleet.unwrap_or_default(), activity?);
    // The list needs every shard, and the page is needed most when one is down.
    let is_whole = fleet.shards.iter().all(|shard| !shard.down);
    let failing = if is_whole {
        failing?
    } else {
        v1::ListFailingResponse::default()
    };
    fleet
        .dispatchers
        .sort_by_key(|dispatcher| !dispatcher.suspect);
    let is_asked = |hours: &u64| v.query.get("hours") == hours.to_string();
    let hours = PERIODS
        .into_iter()
        .map(|(hours, _)| hours)
        .find(is_asked)
        .unwrap_or(1);
    let (shown, rest) = failing
        .data
        .split_at(failing.data.len().min(CONSOLE_EXCERPT as usize));
    let page = Overview {
        v: &v,
        verdict: Verdict::new(&fleet, &activity.data, &failing, now),
        hours,
        panels: charts::panels(&activity.data, hours, now),
        fleet,
        is_whole,
        failing: shown,
        more_are_failing: !rest.is_empty(),
    };
    v.show(page, &v.query)
}

/// Lists all the failing webhooks.
pub async fn failing(v: Arc<Operator>) -> Answer {
    let request = v1::ListFailingRequest {
        limit: Some(CONSOLE_PAGE),
        cursor: v.cursor(),
    };
    let page = v.service().list_failing(&v.caller, request).await?;
    v.show(
        Failing {
            v: &v,
            failing: page.data,
            next_cursor: page.next_cursor,
        },
        &v.query,
    )
}

/// Stops all sending.
pub async fn hold(v: Arc<Operator>) -> Answer {
    v.service()
        .hold_fleet(&v.caller, Default::default())
        .await?;
    v.go_to(HOME)
}

/// Resumes sending.
pub async fn release(v: Arc<Operator>) -> Answer {
    v.service()
        .release_fleet(&v.caller, Default::default())
        .await?;
    v.go_to(HOME)
}
