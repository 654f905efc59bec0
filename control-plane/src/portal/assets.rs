//! The style sheet, the script and the icon, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use super::{Portal, access};

const FILES: [(&str, &str, &str); 3] = [
    ("portal.css", "text/css; charset=utf-8", include_str!("assets/portal.css")),
    ("portal.js", "text/javascript; charset=utf-8", include_str!("assets/portal.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// Changes with their contents, so that browsers can keep them for good.
static VERSION: LazyLock<String> = LazyLock::new(|| access::fingerprint(&FILES.map(|(.., text)| text), 4));

/// The folder in which pages find them.
pub fn folder(portal: &Portal) -> String {
    format!("{}/assets/{}", portal.root, *VERSION)
}

/// Serves one. During an upgrade a replica is also asked for another version's, and then its answer is not kept.
pub async fn serve(Path((version, name)): Path<(String, String)>) -> Response {
    let Some((_, content_type, text)) = FILES.into_iter().find(|(file, ..)| *file == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let caching = if version == *VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
    ([(CONTENT_TYPE, content_type), (CACHE_CONTROL, caching)], text).into_response()
}
