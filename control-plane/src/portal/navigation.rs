//! Where a viewer is, and where its links and redirects lead.

use axum::response::{IntoResponse, Redirect};
use malote_proto::{Timestamp, v1};

use super::form::Form;
use super::{Answer, Viewer, message};
use crate::domain::{DAY, Time};

impl Viewer {
    /// Sends the viewer on to one of the session's pages, so that reloading repeats nothing.
    pub fn go_to(&self, path: &str) -> Answer {
        Ok(Redirect::to(&format!("{}{path}", self.base)).into_response())
    }

    /// Sends the viewer back to where the form came from, with what the action has to add to the query.
    pub fn go_back(&self, outcome: &str) -> Answer {
        self.go_to(&self.way_back(outcome))
    }

    /// The page that the form came from, at the same place in its list.
    fn way_back(&self, outcome: &str) -> String {
        let (path, query) = self.form.get("back").split_once('?').unwrap_or((self.form.get("back"), ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-:.".contains(&byte);
        let is_inside =
            path.starts_with('/') && path.bytes().all(is_plain) && !path.split('/').any(|part| part == "..");
        let path = if is_inside { path } else { self.opens.home() };
        with_query(path, [&Form::parse(query.as_bytes()).query(&message::FIELDS), outcome])
    }

    /// This page as a form names it, for [`Viewer::go_back`].
    pub fn back(&self) -> String {
        with_query(&self.here, [&self.query.query(&message::FIELDS), ""])
    }

    /// This list with the same filters, from another cursor.
    pub fn page(&self, cursor: &str) -> String {
        let (filters, mut place) = (self.query.query(&[&message::FIELDS[..], &["cursor"]].concat()), Form::default());
        place.push("cursor", cursor);
        with_query(&format!("{}{}", self.base, self.here), [&filters, &place.query(&[])])
    }

    /// Whether this is a later page of a list.
    pub fn is_paged(&self) -> bool {
        self.query.given("cursor").is_some()
    }

    /// Whether this page is at a path, or under it.
    pub fn is_in(&self, path: impl AsRef<str>) -> bool {
        self.here.starts_with(path.as_ref())
    }

    /// The path of the webhook that this page is about.
    pub fn webhook_path(&self) -> String {
        format!("/webhooks/{}", self.webhook_id)
    }

    /// The path of the action that switches a webhook the other way.
    pub fn switch_path(&self, webhook: &v1::Webhook) -> String {
        format!("/webhooks/{}/{}", webhook.id, if webhook.paused_reason.is_some() { "reactivate" } else { "pause" })
    }

    /// Whether this page has the form of a webhook's settings. Its other buttons then post that form, to keep its edits.
    pub fn is_editing(&self) -> bool {
        self.may_write && self.here == format!("{}/settings", self.webhook_path())
    }

    /// The page that offers to replay what a webhook has missed since a day before a pause.
    pub fn replay_path(&self, webhook_id: &str, paused_at: &Option<Timestamp>) -> Option<String> {
        let since = paused_at.map_or(self.link.now, |at| Time(at.seconds * 1000)).minus(DAY);
        (self.may_write && self.opens.replays)
            .then(|| format!("/webhooks/{webhook_id}/replays?since={since}&preview=1"))
    }
}

fn with_query(path: &str, parts: [&str; 2]) -> String {
    match parts {
        ["", ""] => path.into(),
        [only, ""] | ["", only] => format!("{path}?{only}"),
        [first, second] => format!("{path}?{first}&{second}"),
    }
}
