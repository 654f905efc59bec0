//! The queue's table, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::decisions::Range;
use crate::domain::{Lane, LanePosition, Pending, Seq};

/// One webhook's rows of the queue, with the table's indexes.
#[derive(Clone, Default)]
pub struct Table {
    rows: BTreeMap<Seq, Pending>,
    by_lane: BTreeSet<(Lane, LanePosition)>,
    by_key: BTreeSet<(Arc<str>, Seq)>,
}

impl Table {
    /// The rows, oldest first.
    pub fn rows(&self) -> impl Iterator<Item = &Pending> {
        self.rows.values()
    }

    pub(super) fn get(&self, seq: Seq) -> Option<&Pending> {
        self.rows.get(&seq)
    }

    /// A row, and the next row with its ordering key.
    pub(super) fn with_next(&self, seq: Seq) -> Option<(Pending, Option<Pending>)> {
        let row = self.rows.get(&seq)?;
        Some((
            row.clone(),
            row.key
                .clone()
                .and_then(|key| self.scan(&Range::Key(key, seq.next()), 1).pop()),
        ))
    }

    pub(super) fn insert(&mut self, row: Pending) {
        if row.lane != Lane::Follower {
            self.by_lane.insert((row.lane, row.place()));
        }
        self.by_key
            .extend(row.key.clone().map(|key| (key, row.seq())));
        let replaced = self.rows.insert(row.seq(), row);
        assert!(
            replaced.is_none(),
            "a row was written twice, which the table's primary key forbids"
        );
    }

    pub(super) fn remove(&mut self, seq: Seq) {
        let row = self
            .rows
            .remove(&seq)
            .expect("only a stored row is removed");
        self.by_lane.remove(&(row.lane, row.place()));
        if let Some(key) = &row.key {
            self.by_key.remove(&(key.clone(), seq));
        }
    }

    pub(super) fn scan(&self, range: &Range, limit: usize) -> Vec<Pending> {
        let seqs: &mut dyn Iterator<Item = Seq> = match range {
            Range::Lane(lane, from) => &mut self
                .by_lane
                .range((*lane, *from)..)
                .map_while(move |(of, place)| (of == lane).then_some(place.1)),
            Range::Key(key, from) => &mut self
                .by_key
                .range((key.clone(), *from)..)
                .map_while(move |(of, seq)| (of == key).then_some(*seq)),
            Range::All(from) => &mut self.rows.range(from..).map(|(seq, _)| *seq),
        };
        seqs.take(limit)
            .map(|seq| self.rows[&seq].clone())
            .collect()
    }
}
