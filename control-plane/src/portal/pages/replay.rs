//! Starting a replay, and its progress.

use std::sync::Arc;

use askama::Template;
use jiff::{SignedDuration, Timestamp};
use malote_proto::v1;

use crate::portal::form::Form;
use crate::portal::{Answer, Visit};
use crate::service::Error;

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a> {
    v: &'a Visit,
    form: &'a Form,
    webhook: v1::Webhook,
    replay: Option<v1::Replay>,
}

impl Page<'_> {
    fn running(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| replay.status() == v1::JobStatus::Running)
    }
}

async fn page(v: &Visit, form: &Form, replay: Option<v1::Replay>) -> Answer {
    v.show(Page { v, form, webhook: v.webhook().await?, replay }, form)
}

/// Asks for the period, and suggests the last day.
pub async fn new(v: Arc<Visit>) -> Answer {
    v.may_change()?;
    let mut form = Form::default();
    form.push("since", (Timestamp::now() - SignedDuration::from_hours(24)).to_string());
    page(&v, &form, None).await
}

/// Starts it.
pub async fn create(v: Arc<Visit>) -> Answer {
    let start = async {
        let (since, until) = (v.form.time("since")?, v.form.time("until")?);
        let request = v1::CreateReplayRequest { webhook_id: v.webhook_id.clone(), since, until, ..Default::default() };
        Ok::<_, Error>(v.service().create_replay(&v.caller, request).await?.replay.unwrap_or_default())
    };
    match start.await {
        Ok(replay) => v.go_to(&format!("{}/{}", v.here, replay.id)),
        Err(error) => page(&v, &v.form.refused(error, &["since", "until"], **v)?, None).await,
    }
}

/// Shows how far it has come.
pub async fn show(v: Arc<Visit>) -> Answer {
    let request = v1::GetReplayRequest { webhook_id: v.webhook_id.clone(), id: v.id.clone(), ..Default::default() };
    page(&v, &v.form, v.service().get_replay(&v.caller, request).await?.replay).await
}
