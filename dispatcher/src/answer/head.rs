//! The status line, and the few headers that matter to a sender.

use std::time::Duration;

use jiff::Timestamp;

use super::{retry_after, safe_text};

/// How the end of a body is recognized.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Framing {
    /// No header gives a length, so the body ends with the connection.
    #[default]
    Unstated,
    Length(u64),
    Chunked,
    /// The headers make no sense, or contradict each other.
    Unclear,
}

/// What has been read of an answer's head.
#[derive(Debug, Default)]
pub struct Head {
    pub status: u16,
    pub framing: Framing,
    /// Whether the connection is good for another request.
    pub keep_alive: bool,
    /// How long the receiver says that it keeps an idle connection.
    pub idle_timeout: Option<Duration>,
    pub retry_after_ms: u64,
    /// Where a redirect points, as safe text.
    pub location: String,
}

impl Head {
    /// Whether a status line can begin like this.
    pub fn may_start_with(start: &[u8]) -> bool {
        start
            .trim_ascii_start()
            .iter()
            .zip(b"HTTP/")
            .all(|(byte, expected)| byte.eq_ignore_ascii_case(expected))
    }

    /// Reads `HTTP/1.1 200 OK`, with any version, spacing and reason.
    pub fn from_status_line(line: &[u8]) -> Option<Self> {
        let mut words = line
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        let version = words
            .next()
            .filter(|word| Self::may_start_with(word))?
            .get("HTTP/".len()..)?;
        let (digits, rest) = words.next()?.split_at_checked(3)?;
        let status = number(digits)
            .filter(|status| *status >= 100 && !rest.first().is_some_and(u8::is_ascii_digit))?;
        Some(Self {
            status: status as u16,
            keep_alive: version == b"1.1",
            ..Self::default()
        })
    }

    /// Whether another answer follows. After a 101 none does.
    pub fn is_interim(&self) -> bool {
        self.status < 200 && self.status != 101
    }

    /// Takes note of a header. A line that is not a header, or that continues the previous one, is
    /// ignored.
    pub fn read_header(&mut self, line: &[u8]) {
        let Some(colon) = line.iter().position(|byte| *byte == b':') else {
            return;
        };
        let name = line[..colon].trim_ascii_end();
        let value = line[colon + 1..].trim_ascii();
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        let mut items = value.split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
        if is("content-length") {
            self.frame(number(value).map_or(Framing::Unclear, Framing::Length));
        } else if is("transfer-encoding") {
            let chunked = items
                .next_back()
                .is_some_and(|last| last.eq_ignore_ascii_case(b"chunked"));
            self.frame(if chunked {
                Framing::Chunked
            } else {
                Framing::Unclear
            });
        } else if is("connection") {
            self.keep_alive &= !items.any(|item| item.eq_ignore_ascii_case(b"close"));
        } else if is("keep-alive") {
            self.idle_timeout = items
                .find_map(|item| number(item.strip_prefix(b"timeout=")?))
                .map(Duration::from_secs);
        } else if is("retry-after") {
            let wait = str::from_utf8(value)
                .ok()
                .and_then(|value| retry_after::parse(value, Timestamp::now()));
            self.retry_after_ms = wait.unwrap_or(self.retry_after_ms);
        } else if is("location") && (300..400).contains(&self.status) {
            self.location = safe_text(value);
        }
    }

    fn frame(&mut self, framing: Framing) {
        if self.framing == Framing::Unstated || self.framing == framing {
            self.framing = framing;
        } else {
            self.keep_alive = false;
            // Chunking overrides a length (RFC 9112, 6.3).
            let chunked = [self.framing, framing].contains(&Framing::Chunked);
            self.framing = if chunked {
                Framing::Chunked
            } else {
                Framing::Unclear
            };
        }
    }
}

fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
