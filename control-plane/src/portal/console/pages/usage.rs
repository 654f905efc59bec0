//! What tenants have used in a month: each one's sum, or one's days.

use std::sync::Arc;

use askama::Template;
use jiff::ToSpan;
use jiff::civil::Date;
use malote_proto::{Timestamp, time, v1};

use super::refusal;
use crate::limits;
use crate::portal::Answer;
use crate::portal::console::Operator;
use crate::portal::form::Form;
use crate::service::Error;

#[derive(Template)]
#[template(path = "console/usage.html")]
struct Page<'a> {
    v: &'a Operator,
    form: &'a Form,
    /// As `2026-11`.
    month: &'a str,
    page: v1::ListUsageResponse,
}

/// Shows the month that the query names, or else this one.
pub async fn show(v: Arc<Operator>) -> Answer {
    let month = v.query.given("month").unwrap_or_else(|| month_of(&v.link.now.to_string()).into());
    let (page, form) = refusal::filtered(&v, search(&v, &month).await)?;
    v.show(Page { v: &v, form: &form, month: &month, page }, &form)
}

/// The months of the tenant that the path names, newest first. Each one's `day` is the month.
pub async fn months(v: &Operator) -> Result<Vec<v1::Usage>, Error> {
    let mut request =
        v1::ListUsageRequest { tenant_id: v.tenant_id.clone(), limit: Some(limits::PAGE_ROWS), ..Default::default() };
    let mut months = vec![];
    loop {
        let page = v.service().list_usage(&v.caller, request.clone()).await?;
        add_up(&mut months, page.data);
        let Some(cursor) = page.next_cursor else { return Ok(months.into_iter().rev().collect()) };
        request.cursor = cursor;
    }
}

async fn search(v: &Operator, month: &str) -> Result<v1::ListUsageResponse, Error> {
    let (since, until) = bounds(month).ok_or_else(|| Error::field("month", "must be a month, such as 2026-11"))?;
    let request = v1::ListUsageRequest {
        tenant_id: v.query.get("tenant_id").into(),
        since: Some(since),
        until: Some(until),
        limit: Some(limits::PAGE_ROWS),
        cursor: v.cursor(),
    };
    if request.tenant_id.is_empty() { sums(v, request).await } else { v.service().list_usage(&v.caller, request).await }
}

/// A page of tenants, each with the sum of its days. Only these tenants' days are read, however many others there are.
async fn sums(v: &Operator, mut request: v1::ListUsageRequest) -> Result<v1::ListUsageResponse, Error> {
    let mut sums: Vec<v1::Usage> = vec![];
    loop {
        let mut page = v.service().list_usage(&v.caller, request.clone()).await?;
        let days = days_that_fit(&sums, &page.data);
        let is_full = days < page.data.len();
        if days == 0 {
            return Ok(v1::ListUsageResponse { data: sums, next_cursor: is_full.then_some(request.cursor) });
        }
        if is_full {
            // The next page has to begin with a tenant's first day, and only the service can make that cursor.
            let request = v1::ListUsageRequest { limit: Some(days as u32), ..request.clone() };
            page = v.service().list_usage(&v.caller, request).await?;
        }
        add_up(&mut sums, page.data);
        match page.next_cursor {
            Some(cursor) if !is_full => request.cursor = cursor,
            next_cursor => return Ok(v1::ListUsageResponse { data: sums, next_cursor }),
        }
    }
}

/// How many of these days are of tenants that the page still has room for.
fn days_that_fit(sums: &[v1::Usage], days: &[v1::Usage]) -> usize {
    let goes_on = sums.last().zip(days.first()).is_some_and(|(sum, day)| is_same_tenant(sum, day));
    let room = limits::CONSOLE_PAGE as usize - sums.len() + usize::from(goes_on);
    days.chunk_by(is_same_tenant).take(room).map(<[_]>::len).sum()
}

/// Adds days, which come by tenant and in order, to one sum for each tenant and month.
fn add_up(sums: &mut Vec<v1::Usage>, days: Vec<v1::Usage>) {
    for day in days {
        match sums.last_mut() {
            Some(sum) if is_same_tenant(sum, &day) && sum.day == month_of(&day.day) => {
                sum.events += day.events;
                sum.deliveries += day.deliveries;
                sum.attempts += day.attempts;
                sum.failed += day.failed;
            }
            _ => sums.push(v1::Usage { day: month_of(&day.day).into(), ..day }),
        }
    }
}

fn is_same_tenant(one: &v1::Usage, other: &v1::Usage) -> bool {
    one.tenant_id == other.tenant_id && one.tenant_deleted == other.tenant_deleted
}

/// `2026-11`, of a day or a time.
fn month_of(day: &str) -> &str {
    day.get(.."2026-11".len()).unwrap_or(day)
}

/// A month's start, and the next one's.
fn bounds(month: &str) -> Option<(Timestamp, Timestamp)> {
    let first = Date::strptime("%Y-%m-%d", format!("{month}-01")).ok()?;
    let start = |day: Date| time::parse(&format!("{day}T00:00:00Z")).ok();
    start(first).zip(start(first.checked_add(1.month()).ok()?))
}
