//! Does a webhook's due work that needs no dispatcher, and asks for the rows that the turn lacks.

use super::state::Webhook;
use super::{followers, outcome, sending};
use crate::decisions::context::Context;
use crate::decisions::fleet::Credit;
use crate::decisions::policy::breaker::Phase;
use crate::decisions::queue::{RowScan, Scanner};
use crate::domain::Lane;

impl Webhook {
    /// Does what is due and needs no dispatcher, as far as the loaded rows go.
    pub fn do_chores(&mut self, cx: &mut Context) {
        self.queue.sweep_loaded();
        outcome::expire_leases(self, cx);
        self.settle_keys();
        followers::judge(self, cx);
    }

    /// Frees the keys whose head is known, and returns the scans for the others.
    pub fn settle_keys(&mut self) -> Vec<RowScan> {
        self.queue
            .settle_keys(matches!(self.standing.phase(), Phase::Cooling(_)));
        Scanner::heads(&self.queue).collect()
    }

    /// The scans for the chores that are due.
    pub fn chore_scans(&mut self, cx: &Context) -> Vec<RowScan> {
        let mut scans = self.scanner.long_work(&self.queue, cx.settings.share);
        for lane in Lane::ALL {
            let rows = match lane {
                Lane::Leased => cx.settings.share,
                Lane::TimedFollower if followers::fall_due(self, cx) => cx.settings.share,
                _ => sending::room_to_spend(self, lane, cx),
            };
            scans.extend(self.scanner.lane(&self.queue, lane, rows));
        }
        scans
    }

    /// The scans for what could be sent now.
    pub fn send_scans(&mut self, credit: &Credit, cx: &Context) -> Vec<RowScan> {
        let rooms = Lane::ALL.map(|lane| (lane, sending::room_to_send(self, lane, credit, cx)));
        rooms
            .into_iter()
            .filter_map(|(lane, rows)| self.scanner.lane(&self.queue, lane, rows))
            .collect()
    }
}
