//! JSON Lines files, read as a stream in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Context;
use malote_proto::json::{Message, RawValue};
use tokio::sync::mpsc;

use crate::client::{BATCH_BYTES, BATCH_EVENTS};

/// Twice what the largest event takes.
const LINE_BYTES: usize = 2 << 20;

/// A line that is not blank.
pub struct Line<M> {
    /// Its number in the file, from 1.
    pub number: u64,
    /// How many bytes of the file there are up to its end.
    pub end: u64,
    /// What it holds, or what is wrong with it.
    pub message: Result<M, String>,
}

/// The lines of a file, or of standard input.
pub struct Lines<M> {
    /// The file's size, if it has one.
    pub size: Option<u64>,
    batches: mpsc::Receiver<io::Result<Vec<Line<M>>>>,
}

impl<M: Message + Send + 'static> Lines<M> {
    /// Starts reading `path`, or standard input for `-`.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let (input, size): (Box<dyn Read + Send>, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).with_context(|| format!("cannot read {path:?}"))?;
            let size = file
                .metadata()
                .ok()
                .filter(|metadata| metadata.is_file())
                .map(|metadata| metadata.len());
            (Box::new(file), size)
        };
        let (sender, batches) = mpsc::channel(1);
        let mut reader = Reader {
            input: BufReader::with_capacity(BATCH_BYTES, input),
            number: 0,
            end: 0,
        };
        // A thread of its own, since the runtime would not let the program exit while a read of a
        // silent pipe waits.
        std::thread::spawn(move || {
            while let Some(batch) = reader.batch().transpose()
                && sender.blocking_send(batch).is_ok()
            {}
        });
        Ok(Self { size, batches })
    }

    /// The next lines: as many as have arrived, up to what one request may carry.
    pub async fn next(&mut self) -> anyhow::Result<Option<Vec<Line<M>>>> {
        self.batches
            .recv()
            .await
            .transpose()
            .context("cannot read the file")
    }
}

struct Reader<R> {
    input: BufReader<R>,
    number: u64,
    end: u64,
}

impl<R: Read> Reader<R> {
    fn batch<M: Message>(&mut self) -> io::Result<Option<Vec<Line<M>>>> {
        let mut batch = Vec::new();
        let mut text = Vec::new();
        // After its first line a batch takes only what is buffered: that bounds its size, and a
        // slow pipe delays none.
        while batch.is_empty() || batch.len() < BATCH_EVENTS && self.input.buffer().contains(&b'\n')
        {
            text.clear();
            let mut length = (&mut self.input)
                .take(LINE_BYTES as u64)
                .read_until(b'\n', &mut text)?;
            if length == 0 {
                return Ok(None);
            }
            let message = if length == LINE_BYTES && !text.ends_with(b"\n") {
                length += self.input.skip_until(b'\n')?;
                Some(Err(
                    "is too long; put one object on each line, with at most 1 MiB of data"
                        .to_owned(),
                ))
            } else {
                parse(&text).transpose()
            };
            self.number += 1;
            self.end += length as u64;
            batch.extend(message.map(|message| Line {
                number: self.number,
                end: self.end,
                message,
            }));
        }
        Ok(Some(batch))
    }
}

/// Reads one line; `None` if it is blank. An error never quotes the line, which may hold a secret.
fn parse<M: Message>(line: &[u8]) -> Result<Option<M>, String> {
    let text = std::str::from_utf8(line).map_err(|_| "is not UTF-8; save the file as UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').trim_end();
    if text.is_empty() {
        return Ok(None);
    }
    if text.trim_start().starts_with('[') {
        return Err("starts a list; put one object on each line, as `jq -c '.[]'` does".into());
    }
    let json: &RawValue = serde_json::from_str(text).map_err(|error| {
        let problem = error.to_string().replace(" at line 1 column", " at column");
        format!("is not one JSON object ({problem}); put one whole object on each line")
    })?;
    M::from_json(json)
        .map(Some)
        .map_err(|invalid| invalid.to_string())
}

#[cfg(test)]
mod tests {
    use malote_proto::v1::Event;

    use super::*;

    fn batches(file: &[u8]) -> Vec<Vec<Line<Event>>> {
        let mut reader = Reader {
            input: BufReader::with_capacity(BATCH_BYTES, file),
            number: 0,
            end: 0,
        };
        std::iter::from_fn(|| reader.batch().unwrap()).collect()
    }

    #[test]
    fn a_batch_fits_in_a_request() {
        let sizes = |file: String| {
            batches(file.as_bytes())
                .iter()
                .map(Vec::len)
                .collect::<Vec<_>>()
        };
        assert_eq!(sizes("{}\n".repeat(2500)), [1000, 1000, 500]);
        assert_eq!(
            sizes(format!("{{\"data\":\"{}\"}}\n", "x".repeat(1_000_000)).repeat(9)),
            [4, 4, 1]
        );
    }

    #[test]
    fn a_bad_line_has_its_number_and_spoils_no_other() {
        let file = [
            b"\n{\"type\":\n\xff\n[{}]\n",
            &[b'x'; LINE_BYTES + 1][..],
            b"\n{\"typo\":1}\n{}",
        ]
        .concat();
        let lines: Vec<_> = batches(&file).into_iter().flatten().collect();
        let problems = [
            "is not one JSON object",
            "is not UTF-8",
            "starts a list",
            "is too long",
            "typo is unknown",
        ];
        for ((line, number), problem) in lines.iter().zip(2..).zip(problems) {
            assert_eq!(line.number, number);
            assert!(
                line.message.as_ref().unwrap_err().starts_with(problem),
                "{:?}",
                line.message
            );
        }
        assert_eq!(
            (lines[5].number, lines[5].end, lines[5].message.is_ok()),
            (7, file.len() as u64, true)
        );
    }
}
