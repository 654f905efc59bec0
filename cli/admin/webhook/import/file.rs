//! From a file in any of the formats to its webhooks. No error quotes a value, which may be a
//! secret.

use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use clap::ValueEnum;
use tonic::Status;

use super::entry::{Entry, Text};
use super::{json, spreadsheet, svix};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// JSON Lines, or a JSON array
    Json,
    /// A spreadsheet's rows, with commas, semicolons or tabs
    Csv,
    /// Endpoints as Svix's API lists them
    Svix,
}

/// Reads `path`, or standard input for `-`. A fault of the whole file is one error, before anything
/// is imported.
pub fn read(path: &Path, format: Option<Format>) -> anyhow::Result<Vec<Entry>> {
    let text = if path == Path::new("-") {
        io::read_to_string(io::stdin())
    } else {
        fs::read_to_string(path)
    };
    let entries = match text {
        // UTF-16 without a byte order mark passes for UTF-8 that is full of NULs.
        Ok(text) if !text.contains('\0') => {
            entries(&Text::new(text.trim_start_matches('\u{feff}')), format)
        }
        Err(error) if error.kind() != io::ErrorKind::InvalidData => {
            return Err(error).with_context(|| format!("cannot read {path:?}"));
        }
        _ => Err(
            "the file is not text in UTF-8; save it in that encoding (in a spreadsheet, as \
            CSV UTF-8)"
                .into(),
        ),
    };
    entries
        .map_err(Status::invalid_argument)
        .context("nothing was imported")
}

fn entries(text: &Text, format: Option<Format>) -> Result<Vec<Entry>, String> {
    let mut entries = match format.unwrap_or_else(|| format_of(text.all)) {
        Format::Json => json::entries(text)?,
        Format::Csv => spreadsheet::entries(text)?,
        Format::Svix => svix::entries(text)?,
    };
    for shared in entries
        .chunk_by_mut(|a, b| a.place.line == b.place.line)
        .filter(|line| line.len() > 1)
    {
        shared
            .iter_mut()
            .zip(1..)
            .for_each(|(entry, item)| entry.place.item = Some(item));
    }
    Ok(entries)
}

fn format_of(text: &str) -> Format {
    let is_json = |text: &str| {
        text.trim_start()
            .chars()
            .next()
            .is_none_or(|first| "{[".contains(first))
    };
    // JSON Lines may begin with a bad line.
    let has_objects =
        || text.lines().any(|line| line.starts_with('{')) && !spreadsheet::has_header(text);
    if is_json(text) || has_objects() {
        Format::Json
    } else {
        Format::Csv
    }
}
