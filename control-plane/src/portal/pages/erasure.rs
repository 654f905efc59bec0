//! Starting an erasure, and its progress.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1;

use crate::portal::form::Form;
use crate::portal::{Answer, Visit};
use crate::service::Error;

#[derive(Template)]
#[template(path = "erasure.html")]
struct Page<'a> {
    v: &'a Visit,
    form: &'a Form,
    erasure: Option<v1::Erasure>,
}

impl Page<'_> {
    fn running(&self) -> bool {
        self.erasure.as_ref().is_some_and(|erasure| erasure.status() == v1::JobStatus::Running)
    }
}

/// Asks what to erase.
pub async fn new(v: Arc<Visit>) -> Answer {
    v.may_change()?;
    v.show(Page { v: &v, form: &v.form, erasure: None }, &v.form)
}

/// Starts it.
pub async fn create(v: Arc<Visit>) -> Answer {
    match start(&v).await {
        Ok(erasure) => v.go_to(&format!("/erasures/{}", erasure.id)),
        Err(error) => {
            let form = v.form.refused(error, &["value", "confirmed"], **v)?;
            v.show(Page { v: &v, form: &form, erasure: None }, &form)
        }
    }
}

async fn start(v: &Visit) -> Result<v1::Erasure, Error> {
    let value = v.form.given("value").ok_or_else(|| Error::invalid("value", ""))?;
    v.form.given("confirmed").ok_or_else(|| Error::invalid("confirmed", ""))?;
    let mut request = v1::CreateErasureRequest::default();
    match v.form.get("by") {
        "event_id" => request.event_id = value,
        "ordering_key" => request.ordering_key = value,
        _ => request.subject = value,
    }
    match v.service().create_erasure(&v.caller, request).await {
        Ok(answer) => Ok(answer.erasure.unwrap_or_default()),
        Err(error) => Err(Error { field: Some("value".into()), ..error }),
    }
}

/// Shows how far it has come.
pub async fn show(v: Arc<Visit>) -> Answer {
    let request = v1::GetErasureRequest { id: v.id.clone(), ..Default::default() };
    let erasure = v.service().get_erasure(&v.caller, request).await?.erasure;
    v.show(Page { v: &v, form: &v.form, erasure }, &v.form)
}
