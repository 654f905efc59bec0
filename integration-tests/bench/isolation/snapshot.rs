//! One tenant's single events while a snapshot stays open, as under `pg_dump`, and no dead row can
//! be removed.

use std::time::Duration;

use super::bystander::Bystander;
use super::{FAILED, Flags, sleep};
use crate::report::Report;

const NAME: &str = "100 a second under a long snapshot";

/// Compares the first half minute with the last.
pub async fn long(flags: &Flags, report: &mut Report) {
    let stage = super::stage(flags).await;
    let tenant = Bystander::start(&stage, 100, Duration::ZERO).await;
    tenant.watch(sleep(2)).await;

    let reader = stage.database.connect().await;
    reader
        .batch_execute("begin isolation level repeatable read; select from malote.queue limit 1")
        .await
        .unwrap();
    let ends = (flags.snapshot_seconds / 3).clamp(1, 30);
    let mut failed = 0;
    let middle = flags.snapshot_seconds.saturating_sub(2 * ends).max(1);
    for (part, seconds) in [
        ("at the start", ends),
        ("in between", middle),
        ("at the end", ends),
    ] {
        let before = stage.reading().postgres();
        let figures = tenant.watch(sleep(seconds)).await;
        let cpu = stage.reading().postgres() - before;
        report.add(NAME, &format!("ms, p99 {part}"), figures.p99_ms);
        report.add(
            NAME,
            &format!("µs, PostgreSQL {part}"),
            cpu * 1e6 / figures.events as f64,
        );
        failed += figures.failed;
    }
    report.add(NAME, FAILED, failed as f64);
}
