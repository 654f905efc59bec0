//! Lists, a page at a time. A cursor is the place of a page's last row, so rows that arrive meanwhile shift nothing.

use std::str::FromStr;

use super::{Error, input};
use crate::limits;

/// The page that a request asks for.
pub struct Page<C> {
    pub size: usize,
    /// `None` for the first.
    pub cursor: Option<C>,
}

impl<C: FromStr + ToString> Page<C> {
    /// Reads a request's `limit` and `cursor`.
    pub fn new(limit: Option<u32>, cursor: &str) -> Result<Self, Error> {
        let size = input::number("limit", limit.unwrap_or(limits::DEFAULT_PAGE_ROWS), 1..=limits::PAGE_ROWS)? as usize;
        let cursor = input::given(cursor).map(C::from_str).transpose();
        let cursor =
            cursor.map_err(|_| Error::field("cursor", "is not from this list; pass a next_cursor as it came"))?;
        Ok(Self { size, cursor })
    }

    /// How many rows to read: one more than the page holds, which shows whether another follows.
    pub fn rows(&self) -> i64 {
        self.size as i64 + 1
    }

    /// Cuts the rows that were read down to the page, and returns the next page's cursor.
    pub fn cut<R>(&self, rows: &mut Vec<R>, place: impl FnOnce(&R) -> C) -> Option<String> {
        self.cut_short(rows, false, place)
    }

    /// The same for large rows, of which fewer may have been read than there are.
    pub fn cut_short<R>(&self, rows: &mut Vec<R>, is_short: bool, place: impl FnOnce(&R) -> C) -> Option<String> {
        let more = is_short || rows.len() > self.size;
        rows.truncate(self.size);
        rows.last().filter(|_| more).map(|last| place(last).to_string())
    }
}

impl Page<i32> {
    /// The number that the page's rows are below.
    pub fn before(&self) -> i32 {
        self.cursor.unwrap_or(i32::MAX)
    }
}
