//! From a file in any of the formats to its webhooks. No error quotes a value, which may be a secret.

use std::path::Path;
use std::{fmt, fs, io};

use anyhow::Context;
use clap::ValueEnum;
use malote_proto::v1::Webhook;
use tonic::Status;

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

/// One webhook of a file.
pub struct Entry {
    pub place: LineAndItem,
    /// The webhook, or what is wrong with it.
    pub webhook: Result<Webhook, String>,
    /// What the file says of it that can't be carried over.
    pub warnings: Vec<String>,
}

impl Entry {
    pub fn new(line: usize, webhook: Result<Webhook, String>) -> Self {
        Self {
            place: LineAndItem { line, item: None },
            webhook,
            warnings: vec![],
        }
    }
}

/// Where an entry begins. Both numbers count from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineAndItem {
    pub line: usize,
    /// Which of its line's entries it is, if there are several.
    pub item: Option<usize>,
}

impl fmt::Display for LineAndItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        self.item.map_or(Ok(()), |item| write!(f, ", item {item}"))
    }
}

/// A file's text.
pub struct Text<'a> {
    pub all: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> Text<'a> {
    fn new(all: &'a str) -> Self {
        let ends = all
            .match_indices(['\n', '\r'])
            .map(|(at, _)| at)
            .filter(|at| !all[*at..].starts_with("\r\n"));
        Self {
            all,
            line_ends: ends.collect(),
        }
    }

    /// The line on which a slice of the text begins.
    pub fn line_of(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.all.as_ptr().addr();
        1 + self.line_ends.partition_point(|end| *end < offset)
    }
}

/// Reads `path`, or standard input for `-`. A fault of the whole file is one error, before anything is imported.
pub fn read(path: &Path, format: Option<Format>) -> anyhow::Result<Vec<Entry>> {
    let text = if path == Path::new("-") {
        io::read_to_string(io::stdin())
    } else {
        fs::read_to_string(path)
    };
    let entries = match text {
        // UTF-16 without a byte order mark passes for UTF-8 that is full of NULs.
        Ok(text) if !text.contains('\0') => entries(&Text::new(text.trim_start_matches('\u{feff}')), format),
        Err(error) if error.kind() != io::ErrorKind::InvalidData => {
            return Err(error).with_context(|| format!("cannot read {path:?}"));
        }
        _ => Err("the file is not text in UTF-8; save it in that encoding (in a spreadsheet, as CSV UTF-8)".into()),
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
