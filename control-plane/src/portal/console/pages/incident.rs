//! Starting a recall or a replay. The form starts only a dry run, and the confirmation takes its terms from that job,
//! so what is done is what was counted.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, JobKind, JobStatus};
use tokio::sync::Mutex;

use super::{jobs, refusal};
use crate::domain::{HOUR, SECOND};
use crate::limits;
use crate::portal::Answer;
use crate::portal::console::Operator;
use crate::portal::console::operator::time;
use crate::portal::form::Form;
use crate::service::{Code, Error};

/// Lets the second of two clicks see the job of the first. Should they reach two replicas at the same instant, the
/// second job passes over what the first has cancelled or queued.
static CONFIRMING: Mutex<()> = Mutex::const_new(());

#[derive(Template)]
#[template(path = "console/incident.html")]
struct Page<'a> {
    v: &'a Operator,
    form: &'a Form,
    is_recall: bool,
}

/// Shows the form, filled in from the query or from the job that it names as `like`.
pub async fn new(v: Arc<Operator>) -> Answer {
    v.may_change()?;
    let mut form = v.query.clone();
    if let Some(id) = v.query.given("like") {
        let job = jobs::get(&v, &id).await?;
        form.push("event_type", job.event_type());
        form.push("since", time(job.since).to_string());
        form.push("tenant_ids", job.tenant_ids.join("\n"));
        // A period that ended when it was counted is left open again.
        if time(job.created_at).since(time(job.until)) > SECOND {
            form.push("until", time(job.until).to_string());
        }
    } else if kind(&v) == JobKind::Replay {
        form.push("since", v.link.now.minus(HOUR).to_string());
    }
    show(&v, &form)
}

/// Starts the dry run.
pub async fn count(v: Arc<Operator>) -> Answer {
    match async { start(&v, kind(&v), typed(&v.form)?).await }.await {
        Ok(job) => v.go_to(&v.job_path(&job.id)),
        Err(error) => show(&v, &refusal::form(&v.form, error)?),
    }
}

/// Does what a dry run has counted, or leads to the job that already does.
pub async fn confirm(v: Arc<Operator>) -> Answer {
    let counted = jobs::get(&v, &v.id).await?;
    check_count(&v, &counted)?;
    let _alone = CONFIRMING.lock().await;
    let job = match started_since(&v, &counted).await? {
        Some(job) => job,
        None => start(&v, counted.kind(), terms(&counted)).await?,
    };
    v.go_to(&v.job_path(&job.id))
}

/// Refuses a job that is not a whole and recent count.
pub fn check_count(v: &Operator, job: &v1::Job) -> Result<(), Error> {
    let problem = if !job.dry_run {
        "this job is not a count"
    } else if job.status() != JobStatus::Done || job.cancelled {
        "the count has not come to its end"
    } else if v.link.now.since(time(job.created_at)) > limits::CONSOLE_COUNT_MS {
        "the count is too old to go by; count again"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::Conflict, problem))
}

fn kind(v: &Operator) -> JobKind {
    if v.is_in("/recall") { JobKind::Recall } else { JobKind::Replay }
}

fn show(v: &Operator, form: &Form) -> Answer {
    v.show(Page { v, form, is_recall: kind(v) == JobKind::Recall }, form)
}

/// The dry run that a form asks for. Tenants may be pasted from a spreadsheet's column, a list or JSON.
fn typed(form: &Form) -> Result<v1::CreateRecallRequest, Error> {
    let ids = |text: String| {
        let ids = text.split(|c: char| c.is_whitespace() || "\u{feff},;\"[]".contains(c));
        v1::TenantIds { ids: ids.filter(|id| !id.is_empty()).map(String::from).collect() }
    };
    Ok(v1::CreateRecallRequest {
        event_type: form.get("event_type").into(),
        since: form.time("since")?,
        until: form.time("until")?,
        tenant_ids: form.given("tenant_ids").map(ids),
        dry_run: true,
    })
}

/// What asks for the same events as a job, in earnest.
fn terms(job: &v1::Job) -> v1::CreateRecallRequest {
    v1::CreateRecallRequest {
        event_type: job.event_type().into(),
        since: job.since,
        until: job.until,
        tenant_ids: job.tenants.map(|_| v1::TenantIds { ids: job.tenant_ids.clone() }),
        dry_run: false,
    }
}

/// Starts a job. A replay takes the same terms as a recall.
async fn start(v: &Operator, kind: JobKind, terms: v1::CreateRecallRequest) -> Result<v1::Job, Error> {
    if kind == JobKind::Recall {
        return Ok(v.service().create_recall(&v.caller, terms).await?.job.unwrap_or_default());
    }
    let v1::CreateRecallRequest { event_type, since, until, tenant_ids, dry_run } = terms;
    let request = v1::CreateFleetReplayRequest { event_type, since, until, tenant_ids, dry_run };
    Ok(v.service().create_fleet_replay(&v.caller, request).await?.job.unwrap_or_default())
}

/// The job that has been started on a count's terms since that count, if any.
async fn started_since(v: &Operator, counted: &v1::Job) -> Result<Option<v1::Job>, Error> {
    let mut request = v1::ListJobsRequest { limit: Some(limits::PAGE_ROWS), cursor: String::new() };
    loop {
        let page = v.service().list_jobs(&v.caller, request.clone()).await?;
        for job in page.data {
            if time(job.created_at) < time(counted.created_at) {
                return Ok(None);
            }
            let is_alike = (job.kind, job.since, job.until) == (counted.kind, counted.since, counted.until);
            // A list leaves a job's tenants out.
            if is_alike
                && !job.dry_run
                && job.tenant_id.is_none()
                && terms(&jobs::get(v, &job.id).await?) == terms(counted)
            {
                return Ok(Some(job));
            }
        }
        let Some(cursor) = page.next_cursor else { return Ok(None) };
        request.cursor = cursor;
    }
}
