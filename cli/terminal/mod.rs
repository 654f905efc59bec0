//! What commands print. Results go to standard output, and all else to standard error.
//!
//! Tenants and receivers write much of what is shown. It passes through [`Cell`] or [`print_json`],
//! and so never reaches a terminal as control characters.

mod cell;
mod table;
mod words;

use std::fmt::{self, Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

pub use cell::Cell;
pub(crate) use cell::cells;
pub use table::Table;
pub use words::{clock, count, exact, number, relative, span};

/// Standard output was closed, as `head` does once it has enough.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for ReaderLeft {}

/// Writes a result, and a line end.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => bail!(ReaderLeft),
        written => Ok(written?),
    }
}

/// Writes an empty line, and a text of several lines.
pub fn print_paragraph(text: &str) -> anyhow::Result<()> {
    [""].into_iter()
        .chain(text.lines())
        .try_for_each(|line| print(Cell::from(line)))
}

/// Writes a value as JSON: indented on a terminal, and otherwise on one line.
pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let indented = io::stdout().is_terminal();
    let json = if indented {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    }?;
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\n' if indented => safe.push('\n'),
            // Inside a string these are escaped already, so here they are the spacing of embedded
            // JSON.
            '\n' | '\r' | '\t' => safe.push(' '),
            _ if cell::controls_terminal(character) => {
                write!(safe, "\\u{:04x}", u32::from(character))?
            }
            _ => safe.push(character),
        }
    }
    print(safe)
}

/// Writes a remark for the person at the keyboard. If nobody is reading, it is not missed.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Writes a remark about something that was done, but may not be what was wanted.
pub fn warn(text: impl Into<Cell>) {
    note(format_args!(
        "{} {}",
        console::style("warning:").for_stderr().yellow().bold(),
        text.into()
    ));
}

/// Asks before doing what cannot be undone, such as `delete tenant acme`.
pub fn confirm(action: &str) -> anyhow::Result<()> {
    let action = Cell::from(action);
    let unattended =
        || tonic::Status::invalid_argument(format!("this would {action}; pass --yes to go ahead"));
    ensure!(io::stdin().is_terminal(), unattended());
    write!(io::stderr(), "Really {action}? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "nothing was changed"
    );
    Ok(())
}

/// A progress bar of this length, or a spinner if that is not known. It shows only on a terminal.
pub fn progress(length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{bar:32.cyan/dim} {percent:>3}%  {msg}"
    } else {
        "{spinner} {msg}"
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(length.unwrap_or(0))
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
