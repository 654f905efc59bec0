//! The policies that `--policy` names.

use std::path::Path;

use anyhow::Context;
use malote_proto::v1;
use malote_rules::domain::Policy;
use malote_server::service::policy_message;

use crate::admin::changes::Changes;
use crate::admin::values;

/// A policy, and the heading of its column.
#[derive(Clone)]
pub struct NamedPolicy {
    pub name: String,
    pub policy: Policy,
}

/// A built-in policy by its name, or one from a file, which is checked as the API checks it.
pub fn read(text: &str) -> Result<NamedPolicy, String> {
    let text = text.trim();
    let name = text.to_lowercase();
    if let Some(policy) = Policy::built_in(&name) {
        return Ok(NamedPolicy { name, policy });
    }
    let path = text.trim_start_matches('@');
    let json = values::file(path).map_err(|error| {
        format!(
            "it is none of {}, and as a file: {error}",
            Policy::BUILT_IN.join(", ")
        )
    })?;
    let name = Path::new(path)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    Ok(NamedPolicy {
        name,
        policy: from_json(&json).map_err(|error| format!("{error:#}"))?,
    })
}

fn from_json(json: &str) -> anyhow::Result<Policy> {
    let mut changes = Changes::<v1::Policy>::default();
    changes.set_all(serde_json::from_str(json).context("it is not JSON")?)?;
    let (fields, mask) = changes.into_parts();
    let fields = fields.unwrap_or_default();
    let base = fields
        .base
        .as_deref()
        .map_or(Some(Policy::durable()), Policy::built_in);
    let base =
        base.with_context(|| format!("base must be one of {} here", Policy::BUILT_IN.join(", ")))?;
    Ok(policy_message::apply(base, &fields, mask)?)
}
