//! Which rows go next, and which wait behind a row of their key that was set aside.
//!
//! A scan reads the table's keys from its first row, in one snapshot, and lists the rows that may
//! go. The list then serves many turns, so the rows that wait are not read again for each batch. A
//! listed row has every earlier row of its key before it in the list. So if one of those is set
//! aside later, by any relay, this one sees that in time.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

/// A scan ends once it has listed this many rows.
const LISTED_ROWS: usize = 10_000;
/// The next scan waits this many times as long as the last one spent on rows that could not go.
const REST: u32 = 5;
/// Replaces [`REST`] while no row has been added. A scan can then only find a row that was
/// corrected, or that committed late.
const IDLE_REST: u32 = 50;
/// The most that the longer rest may last.
const LONGEST_IDLE_REST: Duration = Duration::from_secs(10);

/// A tenant's id and an ordering key that is not empty.
pub type Key = (String, String);

/// A row as a scan saw it. It keeps this key in the list, even if a correction gives the row
/// another.
pub struct Entry {
    pub position: i64,
    pub key: Option<Key>,
    pub is_set_aside: bool,
}

/// What one scan has found, less the rows that have been dealt with since.
#[derive(Default)]
pub struct Worklist {
    listed: VecDeque<Entry>,
    /// The keys whose further rows wait.
    blocked: HashSet<Key>,
    /// How many rows the scan left out.
    skipped: usize,
    /// The last position that the scan read.
    scanned_to: i64,
    /// When the scan reached the end of the table, and how much of its time went into the rows that
    /// it left out.
    ended: Option<(Instant, Duration)>,
}

impl Worklist {
    /// Takes the scan's next rows, in the order of their positions, and tells whether it has room
    /// for more.
    pub fn add(&mut self, entries: Vec<Entry>) -> bool {
        for entry in entries {
            self.scanned_to = entry.position;
            if entry.is_set_aside || self.is_blocked(&entry) {
                self.blocked.extend(entry.key);
                self.skipped += 1;
            } else {
                self.listed.push_back(entry);
            }
        }
        self.listed.len() < LISTED_ROWS
    }

    /// Notes that the scan is over.
    pub fn end_scan(&mut self, began: Instant, now: Instant) {
        // The rows that are listed precede whatever blocked their keys.
        self.blocked.clear();
        let skipped_share = self.skipped as f64 / (self.skipped + self.listed.len()).max(1) as f64;
        // After a full list more rows are likely to be ready, so the next scan follows at once.
        self.ended =
            (self.listed.len() < LISTED_ROWS).then(|| (now, (now - began).mul_f64(skipped_share)));
    }

    /// Whether no row is left on the list.
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// Whether it is time for the next scan, given the position of the table's newest row that is
    /// not set aside.
    pub fn has_rested(&self, newest: i64, now: Instant) -> bool {
        self.ended.is_none_or(|(at, wasted)| {
            let is_idle = newest <= self.scanned_to;
            now - at >= wasted * REST
                && (!is_idle || now - at >= (wasted * IDLE_REST).min(LONGEST_IDLE_REST))
        })
    }

    /// The positions of up to so many rows that go next.
    pub fn next(&mut self, rows: usize) -> Vec<i64> {
        let mut next = Vec::new();
        while next.len() < rows
            && let Some(entry) = self.listed.pop_front()
        {
            if !self.is_blocked(&entry) {
                next.push(entry);
            }
        }
        let positions = next.iter().map(|entry| entry.position).collect();
        next.into_iter()
            .rev()
            .for_each(|entry| self.listed.push_front(entry));
        positions
    }

    /// Notes that the rows up to this one have left the table.
    pub fn gone_through(&mut self, position: i64) {
        self.listed.drain(
            ..self
                .listed
                .partition_point(|entry| entry.position <= position),
        );
    }

    /// Notes that this row is set aside, and that those before it have left the table.
    pub fn set_aside(&mut self, position: i64) {
        let entry = self.listed.iter().find(|entry| entry.position == position);
        self.blocked
            .extend(entry.and_then(|entry| entry.key.clone()));
        self.gone_through(position);
    }

    fn is_blocked(&self, entry: &Entry) -> bool {
        entry
            .key
            .as_ref()
            .is_some_and(|key| self.blocked.contains(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A list of rows from position 1, whose scan took 100 ms. A letter is a key, and a capital is
    /// a row set aside.
    fn scanned(rows: &str, now: Instant) -> Worklist {
        let entry = |(position, letter): (i64, char)| Entry {
            position,
            key: Some(("acme".into(), letter.to_lowercase().collect())),
            is_set_aside: letter.is_uppercase(),
        };
        let mut list = Worklist::default();
        list.add((1..).zip(rows.chars()).map(entry).collect());
        list.end_scan(now - Duration::from_millis(100), now);
        list
    }

    #[test]
    fn a_row_waits_behind_one_that_was_set_aside_before_the_scan_or_after_it() {
        let mut list = scanned("aAabcbc", Instant::now());
        assert_eq!(list.next(9), [1, 4, 5, 6, 7]);
        list.set_aside(4);
        assert_eq!(list.next(9), [5, 7]);
        list.gone_through(7);
        assert!(list.is_empty());
    }

    #[test]
    fn a_scan_rests_by_the_time_that_the_last_one_wasted_and_longer_while_no_row_is_new() {
        let now = Instant::now();
        let full = format!("A{}", "b".repeat(LISTED_ROWS));
        for (rows, newest, rest_ms) in [
            ("aa", 2, 0),
            (&full, 20_000, 0),
            ("Aa", 3, 500),
            ("Ab", 3, 250),
            ("Aa", 2, 5000),
        ] {
            let has_rested =
                |ms| scanned(rows, now).has_rested(newest, now + Duration::from_millis(ms));
            assert!(
                has_rested(rest_ms) && (rest_ms == 0 || !has_rested(rest_ms - 1)),
                "{rows}, {newest}"
            );
        }
    }
}
