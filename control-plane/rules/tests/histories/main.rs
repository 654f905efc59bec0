//! Seeded random histories in virtual time, with every invariant checked after every turn.
//!
//! A failure names its seed. `MALOTE_SEEDS=17..18` runs that one alone, and `just histories` runs a million.

mod cluster;
mod forecast;
mod history;
mod invariants;
mod postgres;
mod summary;

use std::ops::Range;

use history::History;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("MALOTE_SEEDS") else {
        return usual;
    };
    let (first, end) = range
        .split_once("..")
        .expect("MALOTE_SEEDS reads FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_invariants_hold_when_a_turn_sees_two_rows() {
    seeds(0..1000).for_each(|seed| History::new(seed, 2).play(|_, _| ()));
}

#[test]
fn the_invariants_hold_when_a_turn_sees_every_row() {
    seeds(1000..2000).for_each(|seed| History::new(seed, 2000).play(|_, _| ()));
}
