//! Runs a check for each seed of a range.

use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crate::generator::chosen_seeds;

/// A long run reports its progress at every seed that is a multiple of this.
const SEEDS_PER_REPORT: u64 = 10_000;

/// Checks the `usual` seeds, up to the first failure. If `MALOTE_SEEDS` chooses others, it checks
/// all of those on every core, and then names each one that failed.
pub fn for_each_seed(usual: Range<u64>, check: impl Fn(u64) + Sync + RefUnwindSafe) {
    let Some(seeds) = chosen_seeds() else {
        return usual.for_each(check);
    };
    let test = thread::current().name().unwrap_or_default().to_owned();
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let mut failed = vec![];
        loop {
            let seed = next.fetch_add(1, Relaxed);
            if seed >= seeds.end {
                return failed;
            }
            if seed.is_multiple_of(SEEDS_PER_REPORT) {
                eprintln!("{test}: at seed {seed} of {seeds:?}");
            }
            if catch_unwind(|| check(seed)).is_err() {
                eprintln!("{test}: seed {seed} failed");
                failed.push(seed);
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut failed: Vec<_> = thread::scope(|scope| {
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        let results = workers.into_iter().map(|worker| worker.join().unwrap());
        results.flatten().collect()
    });
    failed.sort_unstable();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
