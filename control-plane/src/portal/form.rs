//! What a viewer typed, kept as typed, so that it can be shown again beside what is wrong with it.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use malote_proto::{Timestamp, time};

use super::words::Language;
use crate::service::{Code, Error};

/// The fields of a query or a form. They are named as in the API, so that an error's `field` finds its input.
#[derive(Clone, Default)]
pub struct Form {
    fields: Vec<(String, String)>,
    pub problem: Option<Problem>,
}

/// Why a form was refused.
#[derive(Clone)]
pub struct Problem {
    /// Empty if no field is at fault.
    pub field: &'static str,
    pub rule: String,
    /// The service's own words, in English.
    pub detail: String,
}

impl Form {
    /// Reads `application/x-www-form-urlencoded`.
    pub fn parse(encoded: &[u8]) -> Self {
        Self { fields: url::form_urlencoded::parse(encoded).into_owned().collect(), problem: None }
    }

    /// Adds a field.
    pub fn push(&mut self, name: &str, value: impl Into<String>) {
        self.fields.push((name.into(), value.into()));
    }

    /// Every value of a field, without the space around it.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(field, _)| field == name).map(|(_, value)| value.trim())
    }

    /// A field's value, or nothing.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// A field's value with plain line ends, unless it is empty.
    pub fn given(&self, name: &str) -> Option<String> {
        Some(self.get(name).replace("\r\n", "\n")).filter(|value| !value.is_empty())
    }

    /// Whether any field whose name starts so has a value, or the problem.
    pub fn uses(&self, prefix: &str) -> bool {
        self.fields.iter().any(|(field, value)| field.starts_with(prefix) && !value.trim().is_empty())
            || self.problem.as_ref().is_some_and(|problem| problem.field.starts_with(prefix))
    }

    /// A field's moment. The script sends one with its zone; a browser without it sends a bare time, which is UTC.
    pub fn time(&self, name: &str) -> Result<Option<Timestamp>, Error> {
        let Some(text) = self.given(name) else { return Ok(None) };
        let moment = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
        moment.map(|at| Some(time::timestamp(at))).map_err(|_| Error::invalid(name, ""))
    }

    /// A field's moment in UTC, as a `datetime-local` input takes it.
    pub fn time_input(&self, name: &str) -> String {
        let at = self.time(name).ok().flatten().and_then(|at| time::instant(&at).ok());
        at.map(|at| at.strftime("%Y-%m-%dT%H:%M").to_string()).unwrap_or_default()
    }

    /// These fields and a cursor as a query, the empty ones aside.
    pub fn query(&self, names: &[&str], cursor: &str) -> String {
        let fields = names.iter().map(|name| (*name, self.get(name))).chain([("cursor", cursor)]);
        let given = fields.filter(|(_, value)| !value.is_empty());
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }

    /// The problem, if it is this field's.
    pub fn problem_at(&self, field: &str) -> Option<&Problem> {
        self.problem.as_ref().filter(|problem| problem.field == field)
    }

    /// This form with an error at one of its `inputs`, or above them all. An error that the viewer can't mend from
    /// the form is passed on.
    pub fn refused(&self, error: Error, inputs: &[&'static str], language: Language) -> Result<Self, Error> {
        if matches!(error.code, Code::NotFound | Code::Forbidden | Code::Unauthenticated) {
            return Err(error);
        }
        // `events[2]` is the fault of the input `events`, and `oauth2` of the first input under it.
        let at_fault = error.field.filter(|_| matches!(error.code, Code::InvalidArgument | Code::TooLarge));
        let input =
            at_fault.and_then(|at| inputs.iter().find(|input| at.starts_with(**input) || input.starts_with(&at)));
        let rule =
            input.map_or_else(|| language.refusal(error.code).join(". "), |input| language.field_rule(input).into());
        let problem = Problem { field: input.copied().unwrap_or_default(), rule, detail: error.message };
        Ok(Self { problem: Some(problem), ..self.clone() })
    }
}
