//! The inputs of the settings form.
//!
//! Each text comes with a hidden `was.NAME`, its value when the page was made, which tells what the viewer has edited.
//! A stored secret is never in an input: its `choice.NAME` keeps, replaces or removes it, and `NAME` is the new one.

use std::collections::{BTreeSet, HashSet};

use malote_addresses::{Credentials, parse_url};
use malote_proto::v1;
use malote_rules::domain::{DAY, HOUR, MINUTE, SECOND};
use malote_server::service::{Fault, Flaw};

use super::picker;
use crate::session::form::Form;

/// How the names of the inputs begin, in the order in which the form has them.
const ORDER: [&str; 10] = [
    "url",
    "name",
    "events",
    "header",
    "filter",
    "rate_limit",
    "oauth2",
    "client_certificate",
    "ca_certificate",
    "max_concurrency",
];

/// What is to become of a secret.
#[derive(PartialEq)]
pub enum Choice {
    Keep,
    Replace(String),
    Remove,
}

impl Choice {
    /// The choice for the secret with this name. Where none was stored there is no control, and a value is the choice.
    pub fn of(form: &Form, name: &str) -> Self {
        match (form.get(&format!("choice.{name}")), form.given(name)) {
            ("remove", _) => Self::Remove,
            ("replace", value) => Self::Replace(value.unwrap_or_default()),
            ("", Some(value)) => Self::Replace(value),
            _ => Self::Keep,
        }
    }
}

/// The value of the control for the secret with this name.
pub fn chosen(form: &Form, name: &str) -> &'static str {
    match Choice::of(form, name) {
        Choice::Keep => "keep",
        Choice::Replace(_) => "replace",
        Choice::Remove => "remove",
    }
}

/// Whether a text differs from what the page first showed. Line ends don't count, since browsers change them.
pub fn is_edited(form: &Form, name: &str) -> bool {
    if name == "events" {
        return picker::is_edited(form);
    }
    let plain = |name| form.get(name).replace(['\r', '\n'], "");
    form.has(name) && plain(name) != plain(&format!("was.{name}"))
}

/// Whether a form is that of the settings, with anything in it that is not saved.
pub fn are_edited(form: &Form) -> bool {
    let secrets = ["oauth2.client_secret", "client_certificate.key"];
    form.has("was.url")
        && (form.under("was.").any(|(name, _)| is_edited(form, name))
            || form.under("choice.").any(|(_, choice)| choice != "keep")
            || secrets
                .iter()
                .any(|name| Choice::of(form, name) != Choice::Keep)
            || new_headers(form).next().is_some())
}

/// Whether a form is that of a `pull` webhook.
pub fn is_pulled(form: &Form) -> bool {
    form.get("mode") == "pull"
}

/// The spans that a rate limit can have, each with whether it is chosen. One that the API has stored is among them.
pub fn spans(form: &Form) -> Vec<(u64, bool)> {
    let [chosen, stored] = ["rate_limit.per_ms", "was.rate_limit.per_ms"]
        .map(|it| form.get(it).parse().unwrap_or(SECOND));
    BTreeSet::from([SECOND, 10 * SECOND, MINUTE, HOUR, DAY, stored])
        .into_iter()
        .map(|ms| (ms, ms == chosen))
        .collect()
}

/// The headers that were typed into new rows.
pub fn new_headers(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    form.all("header_name")
        .zip(form.all("header_value"))
        .filter(|row| *row != ("", ""))
}

/// The new rows to show: one more than are filled, so that a header can be added without script.
pub fn header_rows(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    new_headers(form).chain([("", "")])
}

/// Whether a URL has a user or a password, which count as a stored secret.
pub fn has_login(url: &str) -> bool {
    without_login(url) != url
}

/// A URL as its input shows it.
pub fn without_login(url: &str) -> String {
    let Ok(mut parsed) = parse_url(url) else {
        return url.into();
    };
    Credentials::take(&mut parsed);
    parsed.into()
}

/// The form that describes a webhook.
pub fn filled(webhook: &v1::Webhook) -> Form {
    let oauth2 = webhook.oauth2.clone().unwrap_or_default();
    let identity = webhook.client_certificate.clone().unwrap_or_default();
    let parameters = Vec::from_iter(
        oauth2
            .parameters
            .iter()
            .map(|(name, value)| format!("{name}={value}")),
    )
    .join("\n");
    let mut form = Form::from([("mode", webhook.mode().word().unwrap_or_default())]);
    for (name, value) in [
        ("url", &*without_login(&webhook.url)),
        ("name", webhook.name()),
        ("events", &webhook.events.join(", ")),
        ("filter", webhook.filter()),
        (
            "rate_limit.requests",
            &webhook
                .rate_limit
                .map(|limit| limit.requests.to_string())
                .unwrap_or_default(),
        ),
        (
            "rate_limit.per_ms",
            &webhook
                .rate_limit
                .map_or(SECOND, |limit| limit.per_ms)
                .to_string(),
        ),
        ("max_concurrency", &webhook.max_concurrency().to_string()),
        ("oauth2.token_url", &without_login(&oauth2.token_url)),
        ("oauth2.client_id", &oauth2.client_id),
        ("oauth2.scope", oauth2.scope()),
        ("oauth2.audience", oauth2.audience()),
        ("oauth2.parameters", &parameters),
        ("client_certificate.certificate", &identity.certificate),
        ("ca_certificate", webhook.ca_certificate()),
    ] {
        form.push(name, value);
        form.push(&format!("was.{name}"), value);
    }
    form
}

/// Moves a fault that the service found in a header to the new row that has it, if one does.
pub fn place(form: &Form, fault: Fault) -> Fault {
    let row = fault
        .field
        .strip_prefix("header:")
        .and_then(|name| new_headers(form).position(|row| row.0 == name));
    let input = if matches!(fault.flaw, Flaw::HeaderValue | Flaw::NothingToKeep) {
        "value"
    } else {
        "name"
    };
    Fault {
        field: row.map_or(fault.field, |row| format!("header_{input}.{row}")),
        ..fault
    }
}

/// The first fault of each input, in the order of the form.
pub fn in_order(mut faults: Vec<Fault>) -> Vec<Fault> {
    let mut seen = HashSet::new();
    faults.retain(|fault| seen.insert(fault.field.clone()));
    faults.sort_by_key(|fault| {
        ORDER
            .iter()
            .position(|start| fault.field.starts_with(start))
            .unwrap_or(ORDER.len())
    });
    faults
}
