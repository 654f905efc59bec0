//! The rows that a turn has loaded of one webhook's queue, and where the unloaded rest begins.
//!
//! A row changes by [`Rows::take`] and then [`Rows::put`] or [`Rows::finish`], which keeps every
//! count right.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::domain::{
    Backlog, DropMark, Ending, Finished, Lane, LanePosition, LaneSummary, Pending, Seq, Time,
};

/// The loaded part of a webhook's queue.
#[derive(Default)]
pub struct Rows {
    /// The queue's summary. Until [`Rows::close`], its `lanes` and `floor` describe only the rows
    /// that are not loaded.
    pub rest: Backlog,
    /// How many stored rows are not loaded, dropped ones included.
    unloaded: u64,
    /// Whether any stored row may be a follower.
    has_followers: bool,
    rows: BTreeMap<Seq, Box<Row>>,
    /// The loaded rows of each lane, without the dropped ones.
    lanes: [BTreeSet<LanePosition>; Lane::ALL.len()],
    keys: HashMap<Arc<str>, Key>,
    /// Stored rows that have changed or finished.
    outdated: HashSet<Seq>,
    finished: Vec<Finished>,
}

struct Row {
    pending: Pending,
    /// Whether the row is unchanged since it was read from the table.
    stored: bool,
}

/// The loaded part of an ordering key.
struct Key {
    loaded: BTreeSet<Seq>,
    /// No unloaded row of the key has a lower seq.
    rest_from: Option<Seq>,
    /// How many of the key's stored rows this turn has changed or finished. A scan of the table
    /// still returns them.
    outdated: usize,
}

/// What comes first in a lane or a key.
pub enum Front<T> {
    Nothing,
    Row(T),
    /// The answer is unknown until the rows from this seq on are loaded.
    Unloaded(Seq),
}

/// What a turn did to a queue.
pub struct Closed {
    pub backlog: Backlog,
    pub removed: Vec<Seq>,
    pub written: Vec<Pending>,
    pub finished: Vec<Finished>,
}

impl Rows {
    /// A queue of which nothing is loaded.
    pub fn new(backlog: Backlog) -> Self {
        Self {
            unloaded: backlog.pending() + backlog.dropped,
            has_followers: backlog.dropped > 0 || backlog.lanes.keys().any(|lane| lane.follows()),
            rest: backlog,
            ..Self::default()
        }
    }

    /// How many rows a lane has, loaded or not.
    pub fn count(&self, lane: Lane) -> u64 {
        self.rest.count(lane) + self.lanes[lane as usize].len() as u64
    }

    /// A lower bound on the seqs of all rows, loaded or not. `None` if there is no row.
    pub fn floor(&self) -> Option<Seq> {
        self.rows
            .keys()
            .next()
            .copied()
            .into_iter()
            .chain(self.rest.floor)
            .min()
    }

    /// A loaded row.
    pub fn get(&self, seq: Seq) -> Option<&Pending> {
        self.rows.get(&seq).map(|row| &row.pending)
    }

    /// All loaded rows, oldest first.
    pub fn rows(&self) -> impl Iterator<Item = &Pending> {
        self.rows.values().map(|row| &row.pending)
    }

    /// The loaded rows of a lane that are due, in its order.
    pub fn due(&self, lane: Lane, now: Time) -> impl Iterator<Item = &Pending> {
        let places = self.lanes[lane as usize]
            .iter()
            .take_while(move |place| lane.due(place.0, now) <= now);
        places.filter_map(|place| self.get(place.1))
    }

    /// Where the unloaded rows of a lane begin, if any of them may be due.
    pub fn due_rest(&self, lane: Lane, now: Time) -> Option<LanePosition> {
        self.rest
            .lanes
            .get(&lane)
            .map(|rest| rest.from)
            .filter(|from| lane.due(from.0, now) <= now)
    }

    /// The first row of a lane, if it is due.
    pub fn front(&self, lane: Lane, now: Time) -> Front<&Pending> {
        match (self.due(lane, now).next(), self.due_rest(lane, now)) {
            (Some(row), rest) if rest.is_none_or(|rest| row.place() < rest) => Front::Row(row),
            (_, Some(rest)) => Front::Unloaded(rest.1),
            (_, None) => Front::Nothing,
        }
    }

    /// The first unfinished row of a key.
    pub fn head(&self, key: &str) -> Front<&Pending> {
        let Some(key) = self.keys.get(key) else {
            return Front::Nothing;
        };
        let first = key.loaded.first().and_then(|seq| self.get(*seq));
        match (first, key.rest_from.filter(|_| self.unloaded > 0)) {
            (Some(row), rest) if rest.is_none_or(|rest| row.seq() < rest) => Front::Row(row),
            (_, Some(rest)) => Front::Unloaded(rest),
            (_, None) => Front::Nothing,
        }
    }

    /// How many rows a scan of a key must return to be sure of its head.
    pub fn head_scan_limit(&self, key: &str) -> usize {
        1 + self.keys.get(key).map_or(0, |key| key.outdated)
    }

    /// The loaded rows of a key, in order.
    pub fn members(&self, key: &str) -> impl Iterator<Item = &Pending> {
        self.keys
            .get(key)
            .into_iter()
            .flat_map(|key| &key.loaded)
            .filter_map(|seq| self.get(*seq))
    }

    /// Adds a row from the table, unless the turn has it already.
    pub fn load(&mut self, row: Pending) {
        if self.rows.contains_key(&row.seq()) || self.outdated.contains(&row.seq()) {
            return;
        }
        if self.rest.drops(&row).is_none()
            && let Some(rest) = self.rest.lanes.get_mut(&row.lane)
        {
            rest.count -= 1;
            if rest.count == 0 {
                self.rest.lanes.remove(&row.lane);
            }
        }
        self.unloaded = self.unloaded.saturating_sub(1);
        if self.unloaded == 0 {
            self.rest.floor = None;
        }
        let head_of = row.key.clone().filter(|_| !row.lane.follows());
        let after = row.seq().next();
        self.insert(row, true);
        if let Some(key) = head_of {
            self.loaded_key_to(&key, self.has_followers.then_some(after));
        }
    }

    /// Notes that a lane is loaded up to `next`, or to its end.
    pub fn loaded_lane_to(&mut self, lane: Lane, next: Option<LanePosition>) {
        match (self.rest.lanes.get_mut(&lane), next) {
            (Some(rest), Some(next)) => rest.from = next,
            _ => drop(self.rest.lanes.remove(&lane)),
        }
    }

    /// Notes that a key is loaded up to `next`, or to its end.
    pub fn loaded_key_to(&mut self, key: &str, next: Option<Seq>) {
        if let Some(key) = self.keys.get_mut(key) {
            key.rest_from = key.rest_from.zip(next).map(|(from, next)| from.max(next));
        }
    }

    /// Removes a loaded row, to be put back changed or to be finished.
    pub fn take(&mut self, seq: Seq) -> Option<Pending> {
        let Row {
            pending: row,
            stored,
        } = *self.rows.remove(&seq)?;
        self.rest.bytes -= u64::from(row.lease_bytes());
        if row.lane == Lane::Leased {
            self.rest.leased_bytes -= u64::from(row.lease_bytes());
        }
        if !self.lanes[row.lane as usize].remove(&row.place()) {
            self.rest.dropped = self.rest.dropped.saturating_sub(1);
        }
        if let Some(key) = row.key.as_ref().and_then(|key| self.keys.get_mut(key)) {
            key.loaded.remove(&seq);
            key.outdated += usize::from(stored);
        }
        if stored {
            self.outdated.insert(seq);
        }
        Some(row)
    }

    /// Adds a new or changed row.
    pub fn put(&mut self, row: Pending) {
        self.rest.dropped += u64::from(self.rest.drops(&row).is_some());
        self.rest.bytes += u64::from(row.lease_bytes());
        if row.lane == Lane::Leased {
            self.rest.leased_bytes += u64::from(row.lease_bytes());
        }
        self.insert(row, false);
    }

    /// Moves a row to the log.
    pub fn finish(&mut self, row: Pending, ending: Ending) {
        self.finished.push(Finished {
            delivery: row.delivery,
            ending,
        });
    }

    /// Cancels everything up to the mark at once, however much there is. A sweep moves the rows to
    /// the log later.
    pub fn drop_through(&mut self, mark: DropMark) {
        let spared = |lane| lane == Lane::Leased || (lane == Lane::Test && mark.spares_tests());
        let dropped_before = self.rest.dropped;
        for lane in Lane::ALL.into_iter().filter(|lane| !spared(*lane)) {
            self.rest.dropped += self.count(lane);
            self.rest.lanes.remove(&lane);
            self.lanes[lane as usize].clear();
        }
        self.rest.mark = Some(mark);
        // Restart the sweep only if more rows were dropped. A sweep that restarted in every turn
        // would never get past the rows in flight.
        if self.rest.dropped > dropped_before {
            self.rest.sweep_from = self.floor();
        }
    }

    /// Ends the turn. Returns the new summary of the queue, and the rows that changed.
    pub fn close(self) -> Closed {
        let mut backlog = Backlog {
            floor: self.floor(),
            ..self.rest
        };
        for (lane, places) in Lane::ALL.into_iter().zip(&self.lanes) {
            let Some(&first) = places.first() else {
                continue;
            };
            let summary = backlog.lanes.entry(lane).or_insert(LaneSummary {
                count: 0,
                from: first,
            });
            summary.count += places.len() as u64;
            summary.from = summary.from.min(first);
        }
        let mut removed = Vec::from_iter(self.outdated);
        removed.sort_unstable();
        Closed {
            backlog: if backlog.floor.is_some() {
                backlog
            } else {
                Backlog::default()
            },
            removed,
            written: self
                .rows
                .into_values()
                .filter(|row| !row.stored)
                .map(|row| row.pending)
                .collect(),
            finished: self.finished,
        }
    }

    fn insert(&mut self, pending: Pending, stored: bool) {
        self.rest.longest_history = self
            .rest
            .longest_history
            .max(pending.delivery.history.text_bytes() as u32);
        if self.rest.drops(&pending).is_none() {
            self.lanes[pending.lane as usize].insert(pending.place());
        }
        if let Some(key) = &pending.key {
            let unknown = || Key {
                loaded: BTreeSet::new(),
                rest_from: self.rest.floor,
                outdated: 0,
            };
            self.keys
                .entry(key.clone())
                .or_insert_with(unknown)
                .loaded
                .insert(pending.seq());
        }
        self.rows
            .insert(pending.seq(), Box::new(Row { pending, stored }));
    }
}
