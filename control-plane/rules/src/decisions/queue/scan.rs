//! Which rows a turn asks for, and what it learns from the answer.

use std::sync::Arc;

use super::rows::Front;
use super::state::Queue;
use crate::decisions::weight::weight;
use crate::domain::{Lane, LanePosition, Pending, Seq};

/// A scan of a lane with timers loads this many rows for each millisecond by which the lane's first
/// row is overdue.
const TIMERS_PER_MS: usize = 16;

/// A request for the first `limit` stored rows of a webhook's queue in a range.
#[derive(Clone, Debug)]
pub struct RowScan {
    pub range: Range,
    pub limit: usize,
    /// How many ordinary rows each of the scanned rows counts as, going by the largest.
    pub weight: usize,
    purpose: Purpose,
}

/// A range of rows in the order of an index. The start is inclusive.
#[derive(Clone, Debug)]
pub enum Range {
    /// The rows of one lane, by position.
    Lane(Lane, LanePosition),
    /// The rows of one ordering key, by seq.
    Key(Arc<str>, Seq),
    /// All of the webhook's rows, by seq.
    All(Seq),
}

#[derive(Clone, Copy, Debug)]
enum Purpose {
    /// To find what comes first.
    Front,
    /// To judge a key's followers after a stall.
    Stall,
    /// To bring a lane's retries forward.
    Expedite,
}

/// Creates the scans of one queue. It scans each lane, and the long work, at most once in a turn,
/// which bounds the turn.
#[derive(Default)]
pub struct Scanner {
    lanes_scanned: [bool; Lane::ALL.len()],
    long_work_scanned: bool,
}

impl Scanner {
    /// A scan for up to `rows` due rows of a lane, if any due row may not be loaded yet.
    pub fn lane(&mut self, queue: &Queue, lane: Lane, rows: usize) -> Option<RowScan> {
        let from = queue.rows.due_rest(lane, queue.now).filter(|_| rows > 0)?;
        // A scan cannot stop at the last row that is due, so its length is in proportion to how far
        // the lane is behind.
        let behind = (queue.now.since(from.0) as usize)
            .saturating_add(1)
            .saturating_mul(TIMERS_PER_MS);
        let rows = if lane.has_timers() {
            rows.min(behind)
        } else {
            rows
        };
        let scanned = std::mem::replace(&mut self.lanes_scanned[lane as usize], true);
        (!scanned).then(|| RowScan::new(queue, Range::Lane(lane, from), rows, Purpose::Front))
    }

    /// The scans that continue the work that takes several turns: a sweep, stalled keys and
    /// expedited retries.
    pub fn long_work(&mut self, queue: &Queue, rows: usize) -> Vec<RowScan> {
        let rest = &queue.rows.rest;
        if !rest.has_long_work() || std::mem::replace(&mut self.long_work_scanned, true) {
            return vec![];
        }
        let sweep = rest
            .sweep_from
            .map(|from| (Range::All(from), Purpose::Front));
        let stalls = rest
            .stalls
            .iter()
            .take(rows)
            .map(|(key, from)| (Range::Key(key.clone(), *from), Purpose::Stall));
        let retries = rest
            .expedited
            .iter()
            .map(|(lane, retries)| (Range::Lane(*lane, retries.from), Purpose::Expedite));
        let ranges = sweep.into_iter().chain(stalls).chain(retries);
        ranges
            .map(|(range, purpose)| RowScan::new(queue, range, rows, purpose))
            .collect()
    }

    /// The scans for the heads of unsettled keys.
    pub fn heads(queue: &Queue) -> impl Iterator<Item = RowScan> {
        queue
            .unsettled
            .iter()
            .filter_map(|key| match queue.rows.head(key) {
                Front::Unloaded(from) => Some(RowScan::new(
                    queue,
                    Range::Key(key.clone(), from),
                    queue.rows.head_scan_limit(key),
                    Purpose::Front,
                )),
                Front::Row(_) | Front::Nothing => None,
            })
    }
}

impl RowScan {
    /// Gives a queue the rows that the scan found.
    pub fn supply(&self, queue: &mut Queue, rows: Vec<Pending>) {
        // Where the next scan of the range would start. `None` if this scan reached the end.
        let next = rows
            .last()
            .filter(|_| rows.len() >= self.limit)
            .map(|last| LanePosition(last.due_at, last.seq().next()));
        let next_seq = next.map(|place| place.1);
        rows.into_iter().for_each(|row| queue.rows.load(row));
        match (&self.range, self.purpose) {
            (Range::Lane(lane, _), Purpose::Expedite) => queue.continue_expediting(*lane, next),
            (Range::Lane(lane, _), _) => queue.rows.loaded_lane_to(*lane, next),
            (Range::Key(key, _), Purpose::Stall) => queue.continue_stall(key, next_seq),
            (Range::Key(key, _), _) => queue.rows.loaded_key_to(key, next_seq),
            (Range::All(from), _) => queue.continue_sweep(*from, next_seq),
        }
    }

    fn new(queue: &Queue, range: Range, limit: usize, purpose: Purpose) -> Self {
        Self {
            range,
            limit,
            weight: weight(queue.rows.rest.longest_history as usize),
            purpose,
        }
    }
}
