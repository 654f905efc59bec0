//! Seeded random histories in virtual time, with every invariant checked after every turn.
//!
//! A failure names its seed. `MALOTE_SEEDS=17..18` runs that one alone, and `just histories` runs a
//! million.

mod cluster;
mod coverage;
mod generator;
mod invariants;
mod seeds;

use generator::History;
use invariants::Ledger;
use seeds::for_each_seed;

#[test]
fn the_invariants_hold_when_a_turn_sees_two_rows() {
    for_each_seed(0..500, |seed| {
        History::new(seed, 2).play(&mut Ledger::default())
    });
}

#[test]
fn the_invariants_hold_when_a_turn_sees_every_row() {
    for_each_seed(500..1000, |seed| {
        History::new(seed, 2000).play(&mut Ledger::default())
    });
}
