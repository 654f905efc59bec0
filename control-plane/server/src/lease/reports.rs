//! A stream's reports that are not yet committed.
//!
//! A report has the outcomes of many tenants, and is acknowledged when all are committed. So a
//! tenant that is locked, or whose node is down, keeps the others' outcomes unacknowledged too, and
//! a dispatcher with too many of those takes no more leases. To prevent that, a late report is
//! acknowledged in part: the dispatcher is told which of its outcomes are still uncommitted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use malote_proto::lease::LateReport;
use tokio::time::Instant;

use super::wire;
use crate::scheduler::Receipt;

/// How long a report may stay uncommitted before it is acknowledged in part.
const LATE_REPORT: Duration = Duration::from_millis(500);

/// The open reports, by their numbers.
#[derive(Default)]
pub struct Reports(BTreeMap<u64, Open>);

struct Open {
    since: Instant,
    receipt: Arc<Receipt>,
    /// The lease ids of the outcomes that the dispatcher still has to keep.
    lease_ids: Vec<Bytes>,
}

impl Reports {
    /// Adds a report that has just arrived.
    pub fn open(&mut self, report: u64, receipt: Arc<Receipt>, lease_ids: Vec<Bytes>) {
        self.0.insert(
            report,
            Open {
                since: Instant::now(),
                receipt,
                lease_ids,
            },
        );
    }

    /// Forgets a report that is committed.
    pub fn close(&mut self, report: u64) {
        self.0.remove(&report);
    }

    /// Whether all reports are committed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the late reports that have had more outcomes committed since the last call.
    pub fn take_late(&mut self) -> Vec<LateReport> {
        let late = self
            .0
            .iter_mut()
            .filter(|(_, open)| open.since.elapsed() >= LATE_REPORT);
        let trimmed = |(report, open): (&u64, &mut Open)| {
            let Open {
                receipt, lease_ids, ..
            } = open;
            let before = lease_ids.len();
            lease_ids.retain(|id| {
                wire::read_lease_id(id).is_some_and(|(tenant, ..)| receipt.awaits(&tenant))
            });
            (lease_ids.len() < before).then(|| LateReport {
                report: *report,
                uncommitted: lease_ids.clone(),
            })
        };
        late.filter_map(trimmed).collect()
    }
}
