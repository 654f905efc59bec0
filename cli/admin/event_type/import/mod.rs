//! `malote event-type import`. The document has the last word on the types that it names, and
//! leaves all others alone.

mod bundle;
mod files;
mod node;
mod webhooks;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use malote_proto::FieldMask;
use malote_proto::v1::{EventType, PutEventTypeRequest};
use serde_json::json;
use tonic::{Code, Status};

use self::files::Files;
use self::node::Node;
use crate::admin::pages::Paging;
use crate::admin::session::Session;
use crate::client::{Failure, patiently};
use crate::terminal::{self, Cell, count, number};

pub const HELP: &str = "\
Each of the document's `webhooks` (or `x-webhooks`) becomes the type of that name. Its request's
JSON body gives the schema, with all that it refers to, and the example. References to files
beside the document are followed; a URL is never fetched.

A type that is the same already is left as it is, so an import is safe to repeat.
A bad one is reported by its name, and the others are imported.

Examples:
  malote event-type import openapi.yaml --dry-run
  malote event-type import openapi.json --skip-bad-examples";

const FIELDS: [&str; 4] = ["description", "schema", "example", "deprecated"];

#[derive(Args)]
pub struct Import {
    /// An OpenAPI 3 document in JSON or YAML, or - for standard input
    file: PathBuf,
    /// Check every type on the server, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Import a type whose example is refused without it, with a warning
    #[arg(long)]
    skip_bad_examples: bool,
}

impl Import {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let read = Files::open(&self.file).and_then(|files| webhooks::event_types(&files));
        let types = read.context("nothing was imported")?;
        let stored = super::fetch::list(session, Paging::all()).await?.data;
        let stored =
            HashMap::<_, _>::from_iter(stored.iter().map(|stored| (stored.name.as_str(), stored)));

        let mut results = vec![];
        let bar = terminal::progress(Some(types.len() as u64));
        for (name, event_type) in types {
            let stopped = || format!("the import stopped at {name}, and is safe to run again");
            let outcome = match event_type {
                Ok(event_type) => {
                    self.import(session, event_type, stored.get(name.as_str()).copied())
                        .await
                }
                Err(problem) => Err(Status::invalid_argument(problem)),
            };
            let (result, problem) = match outcome {
                Err(status) if is_about_the_type(&status) => {
                    ("invalid", Some(Failure(&status).to_string()))
                }
                outcome => outcome.with_context(stopped)?,
            };
            bar.inc(1);
            bar.suspend(|| report(session, &name, result, problem))
                .with_context(stopped)?;
            results.push(result);
        }
        drop(bar);

        let [created, updated, unchanged, invalid] = ["created", "updated", "unchanged", "invalid"]
            .map(|result| results.iter().filter(|it| **it == result).count() as u64);
        let [create, update] = if self.dry_run {
            ["Would create", "update"]
        } else {
            ["Created", "updated"]
        };
        let created = count(created, "event type");
        let updated = number(updated);
        let unchanged = number(unchanged);
        session.remark(format!(
            "{create} {created} and {update} {updated}; {unchanged} unchanged."
        ));
        let to_correct = format!(
            "{} to correct; then run this again",
            count(invalid, "event type")
        );
        ensure!(invalid == 0, Status::invalid_argument(to_correct));
        Ok(())
    }

    /// Tells what became of a type, and why its example was left out if it was.
    async fn import(
        &self,
        session: &Session,
        event_type: EventType,
        stored: Option<&EventType>,
    ) -> Result<(&'static str, Option<String>), Status> {
        match self.put(session, &event_type, stored).await {
            Err(status)
                if self.skip_bad_examples
                    && Failure(&status).field().as_deref() == Some("example") =>
            {
                let result = self
                    .put(
                        session,
                        &EventType {
                            example: None,
                            ..event_type
                        },
                        stored,
                    )
                    .await?;
                Ok((
                    result,
                    Some(format!("left out, since {}", Failure(&status))),
                ))
            }
            result => Ok((result?, None)),
        }
    }

    async fn put(
        &self,
        session: &Session,
        new: &EventType,
        stored: Option<&EventType>,
    ) -> Result<&'static str, Status> {
        if stored.is_some_and(|stored| is_same(stored, new)) {
            return Ok("unchanged");
        }
        let request = PutEventTypeRequest {
            name: new.name.clone(),
            event_type: Some(new.clone()),
            update_mask: Some(FieldMask {
                paths: FIELDS.map(String::from).into(),
            }),
            validate_only: self.dry_run,
        };
        patiently(async || session.catalog().put_event_type(request.clone()).await).await?;
        Ok(if stored.is_some() {
            "updated"
        } else {
            "created"
        })
    }
}

/// Whether two differ at most in the spacing of their JSON, or the order of its members.
fn is_same(a: &EventType, b: &EventType) -> bool {
    let read = |json: &Option<String>| json.as_deref().map(|json| Node::from_json(json).ok());
    let same_json = |a, b| a == b || read(a) == read(b);
    (a.description(), a.deprecated) == (b.description(), b.deprecated)
        && same_json(&a.schema, &b.schema)
        && same_json(&a.example, &b.example)
}

fn is_about_the_type(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::InvalidArgument | Code::OutOfRange | Code::FailedPrecondition
    )
}

fn report(
    session: &Session,
    name: &str,
    result: &str,
    problem: Option<String>,
) -> anyhow::Result<()> {
    let is_invalid = result == "invalid";
    let (error, warning) = if is_invalid {
        (problem, None)
    } else {
        (None, problem)
    };
    let shown = json!({
        "name": name,
        "result": result,
        "error": error,
        "warnings": Vec::from_iter(&warning),
    });
    error
        .iter()
        .for_each(|error| terminal::note(Cell::from(format!("{name}: {error}"))));
    session.show(&shown, |_| match is_invalid {
        true => Ok(()),
        false => terminal::print(format_args!(
            "{}: {}",
            Cell::from(name),
            Cell::status(result)
        )),
    })?;
    warning
        .iter()
        .for_each(|warning| terminal::warn(format!("{name}: its example is {warning}")));
    Ok(())
}
