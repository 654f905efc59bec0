//! Takes an answer in whatever pieces it arrives, in constant memory.

use std::mem;
use std::time::Duration;

use super::head::{Framing, Head};
use super::sizes::{HEAD_BYTES, LEFTOVER_BYTES, LINE_BYTES};
use super::{Answer, Keep};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Expecting {
    StatusLine,
    Header,
    /// This many bytes of a body with a length.
    Body(u64),
    BodyUntilClose,
    ChunkSize,
    /// This many bytes of a chunk.
    Chunk(u64),
    Trailer,
    Nothing,
    /// What came is not HTTP.
    Nonsense,
}

/// Reads one answer.
#[derive(Debug)]
pub struct Reader {
    expecting: Expecting,
    head: Head,
    keep: Keep,
    body: Vec<u8>,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    bytes_read: usize,
}

impl Reader {
    /// A reader that has seen nothing yet.
    pub fn new(keep: Keep) -> Self {
        let body = Vec::new();
        let line = Vec::new();
        Self {
            expecting: Expecting::StatusLine,
            head: Head::default(),
            keep,
            body,
            line,
            bytes_read: 0,
        }
    }

    /// Reads the next bytes from the connection.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        self.bytes_read += bytes.len();
        while !bytes.is_empty() {
            bytes = match self.expecting {
                Expecting::Body(left) => {
                    self.feed_body(bytes, left, Expecting::Body, Expecting::Nothing)
                }
                Expecting::Chunk(left) => {
                    self.feed_body(bytes, left, Expecting::Chunk, Expecting::ChunkSize)
                }
                Expecting::BodyUntilClose => return self.keep_body(bytes),
                Expecting::Nothing | Expecting::Nonsense => return self.head.keep_alive = false,
                _ => self.feed_line(bytes),
            };
        }
        if self.is_in_head() && self.bytes_read > HEAD_BYTES {
            self.end();
        }
    }

    /// Nothing more will come. A final status line still stands.
    pub fn end(&mut self) {
        if self.is_in_head() && !self.line.is_empty() {
            self.feed_line(b"\n");
        }
        self.head.keep_alive = false;
        self.expecting = match self.expecting {
            Expecting::StatusLine | Expecting::Nonsense => Expecting::Nonsense,
            _ if self.head.is_interim() => Expecting::Nonsense,
            _ => Expecting::Nothing,
        };
    }

    /// The final status, once all its headers have come.
    pub fn status(&self) -> Option<u16> {
        (!self.is_in_head() && self.expecting != Expecting::Nonsense).then_some(self.head.status)
    }

    /// Whether reading on would change nothing about the outcome.
    pub fn has_enough(&self) -> bool {
        matches!(self.expecting, Expecting::Nothing | Expecting::Nonsense)
            || self
                .status()
                .is_some_and(|status| self.body.len() >= self.keep.bytes(status))
    }

    /// Whether not a byte has come.
    pub fn is_silent(&self) -> bool {
        self.bytes_read == 0
    }

    /// Whether the answer is over, and the connection good for another request.
    pub fn is_reusable(&self) -> bool {
        self.head.keep_alive && self.expecting == Expecting::Nothing
    }

    /// Whether a little more reading may make the connection reusable.
    pub fn is_worth_finishing(&self) -> bool {
        let left = match self.expecting {
            Expecting::Body(left) | Expecting::Chunk(left) => left,
            Expecting::ChunkSize | Expecting::Trailer => 0,
            _ => return false,
        };
        self.head.keep_alive && left.saturating_add(self.bytes_read as u64) <= LEFTOVER_BYTES as u64
    }

    /// How long the receiver says that it keeps an idle connection.
    pub fn idle_timeout(&self) -> Option<Duration> {
        self.head.idle_timeout
    }

    /// The answer, with as much of its body as has come.
    pub fn take_answer(&mut self) -> Option<Answer> {
        let status = self.status()?;
        self.keep = Keep::Nothing;
        let location = mem::take(&mut self.head.location);
        let body = mem::take(&mut self.body);
        Some(Answer {
            status,
            retry_after_ms: self.head.retry_after_ms,
            location,
            body,
        })
    }

    fn is_in_head(&self) -> bool {
        matches!(self.expecting, Expecting::StatusLine | Expecting::Header)
    }

    fn feed_body<'a>(
        &mut self,
        bytes: &'a [u8],
        left: u64,
        more: fn(u64) -> Expecting,
        then: Expecting,
    ) -> &'a [u8] {
        let (body, rest) = bytes.split_at(left.min(bytes.len() as u64) as usize);
        self.keep_body(body);
        let left = left - body.len() as u64;
        self.expecting = if left == 0 { then } else { more(left) };
        rest
    }

    fn keep_body(&mut self, bytes: &[u8]) {
        append_up_to(&mut self.body, bytes, self.keep.bytes(self.head.status));
    }

    fn feed_line<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let Some(end) = bytes.iter().position(|byte| *byte == b'\n') else {
            append_up_to(&mut self.line, bytes, LINE_BYTES);
            if self.expecting == Expecting::StatusLine && !Head::may_start_with(&self.line) {
                self.expecting = Expecting::Nonsense;
            }
            return &[];
        };
        let mut joined = mem::take(&mut self.line);
        let line = if joined.is_empty() {
            &bytes[..end.min(LINE_BYTES)]
        } else {
            append_up_to(&mut joined, &bytes[..end], LINE_BYTES);
            &joined
        };
        self.expecting = self.read_line(line.strip_suffix(b"\r").unwrap_or(line));
        &bytes[end + 1..]
    }

    fn read_line(&mut self, line: &[u8]) -> Expecting {
        match (self.expecting, line) {
            (Expecting::Header, []) => self.after_head(),
            (Expecting::Trailer, []) => Expecting::Nothing,
            (Expecting::Header, _) => {
                self.head.read_header(line);
                Expecting::Header
            }
            (Expecting::StatusLine, [_, ..]) => {
                Head::from_status_line(line).map_or(Expecting::Nonsense, |head| {
                    self.head = head;
                    Expecting::Header
                })
            }
            (Expecting::ChunkSize, [_, ..]) => match chunk_size(line) {
                Some(0) => Expecting::Trailer,
                Some(size) => Expecting::Chunk(size),
                None => {
                    self.keep_body(line);
                    self.head.keep_alive = false;
                    Expecting::Nothing
                }
            },
            // A trailer, or an empty line before a status line or after a chunk.
            (unchanged, _) => unchanged,
        }
    }

    fn after_head(&mut self) -> Expecting {
        match (self.head.status, self.head.framing) {
            _ if self.head.is_interim() => Expecting::StatusLine,
            (204 | 304, Framing::Unstated) | (200.., Framing::Length(0)) => Expecting::Nothing,
            // These statuses have no body, but a receiver that announces one may well send it.
            (101 | 204 | 304, _) => {
                self.head.keep_alive = false;
                Expecting::Nothing
            }
            (_, Framing::Length(length)) => Expecting::Body(length),
            (_, Framing::Chunked) => Expecting::ChunkSize,
            (_, Framing::Unstated | Framing::Unclear) => Expecting::BodyUntilClose,
        }
    }
}

fn append_up_to(kept: &mut Vec<u8>, bytes: &[u8], limit: usize) {
    kept.extend_from_slice(&bytes[..bytes.len().min(limit.saturating_sub(kept.len()))]);
}

fn chunk_size(line: &[u8]) -> Option<u64> {
    let digits = line.split(|byte| *byte == b';').next()?.trim_ascii();
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
