//! The pages that say why something was refused.

use std::sync::Arc;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use crate::domain::Locale;
use crate::door::error::meaning;
use crate::portal::access::Denied;
use crate::portal::words::Language;
use crate::portal::{Answer, Portal, Visit, assets};
use crate::service::{Code, Error};

#[derive(Template)]
#[template(path = "outside.html")]
struct Outside {
    assets: String,
    /// Each language's tag, heading and advice.
    texts: Vec<(&'static str, [&'static str; 2])>,
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct Inside<'a> {
    v: &'a Visit,
    words: [&'static str; 2],
}

/// For a viewer who was not let in. Where the tenant is not known, neither is the language, and it has both.
pub fn outside(portal: &Portal, Denied { error, locale }: &Denied) -> Response {
    let locales = [Locale::En, Locale::PtBr].into_iter().filter(|one| locale.is_none_or(|known| known == *one));
    let texts = locales.map(|locale| (locale.tag(), Language(locale).refusal(error.code))).collect();
    answer(error, Outside { assets: assets::folder(portal), texts })
}

/// Answers a path that no page has.
pub async fn no_such_page(_: Arc<Visit>) -> Answer {
    Err(Error::new(Code::NotFound, "there is no such page"))
}

/// For a viewer who is in.
pub fn inside(v: &Visit, error: &Error) -> Response {
    answer(error, Inside { v, words: v.refusal(error.code) })
}

fn answer(error: &Error, page: impl Template) -> Response {
    let (_, status, _) = meaning(error.code);
    (status, Html(page.render().unwrap_or_default())).into_response()
}
