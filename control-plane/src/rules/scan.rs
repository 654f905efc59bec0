//! Which rows a turn asks for, and what it learns from the answer.

use std::sync::Arc;

use super::credit::Credit;
use super::queue::Front;
use super::tenant::{Context, Tenant};
use super::webhook::Webhook;
use crate::domain::{Lane, Pending, Place, Seq, TenantId, TenantNo, WebhookNo};
use crate::limits;

/// A request for the first `limit` stored rows of a webhook's queue in a range.
#[derive(Clone, Debug)]
pub struct Scan {
    pub tenant_id: TenantId,
    pub tenant: TenantNo,
    pub webhook: WebhookNo,
    pub range: Range,
    pub limit: usize,
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug)]
enum Purpose {
    /// To find what comes first.
    Front,
    /// To judge a key's followers after a stall.
    Stall,
    /// To bring a lane's retries forward.
    Hurry,
}

/// Rows in an index's order, from a start that is included.
#[derive(Clone, Debug)]
pub enum Range {
    /// One lane, by place.
    Lane(Lane, Place),
    /// One ordering key, by seq.
    Key(Arc<str>, Seq),
    /// Everything, by seq.
    All(Seq),
}

/// What a turn has scanned of a webhook. Scanning each thing once is what bounds it.
#[derive(Default)]
pub struct Asked {
    lanes: [bool; Lane::ALL.len()],
    /// Whether it has gone on with the work that takes several turns: a sweep, stalls and hurries.
    long_work: bool,
}

/// The scans for what is due. Chores and sends each share one window's worth of rows.
pub fn fronts(tenants: &mut [Tenant], credit: &Credit, window: usize) -> Vec<Scan> {
    let (mut chores, mut sends) = (vec![], vec![]);
    for Tenant { webhooks, cx, .. } in tenants {
        for webhook in webhooks.values_mut().filter(|webhook| webhook.queue.rest.floor.is_some()) {
            webhook.ask_for_chores(&mut chores, cx);
            for lane in Lane::ALL {
                let room = webhook.room_to_send(lane, credit, cx);
                sends.extend(webhook.ask_for_lane(lane, room, cx));
            }
        }
    }
    share_out(&mut chores, window);
    share_out(&mut sends, window.min(credit.slots(true)));
    chores.extend(sends);
    chores
}

/// Cuts the longest scans until all fit in `rows`, leaving each at least one row.
fn share_out(scans: &mut [Scan], mut rows: usize) {
    scans.sort_by_key(|scan| scan.limit);
    for (left, scan) in (1..=scans.len()).rev().zip(scans) {
        scan.limit = scan.limit.min(rows / left).max(1);
        rows = rows.saturating_sub(scan.limit);
    }
}

impl Webhook {
    /// The scans for the heads of unsettled keys.
    pub(super) fn heads(&self, cx: &Context) -> impl Iterator<Item = Scan> {
        self.unsettled.iter().filter_map(move |key| match self.queue.head(key) {
            Front::Unloaded(from) => Some(self.scan(Range::Key(key.clone(), from), self.queue.reach(key), cx)),
            Front::Row(_) | Front::Nothing => None,
        })
    }

    /// Takes the rows that a scan found.
    pub(super) fn supply(&mut self, scan: &Scan, rows: Vec<Pending>, cx: &mut Context) {
        // Where the range goes on, unless the scan reached its end.
        let next = rows.last().filter(|_| rows.len() >= scan.limit).map(|last| Place(last.due_at, last.seq().next()));
        let next_seq = next.map(|place| place.1);
        rows.into_iter().for_each(|row| self.queue.load(row, true));
        match (&scan.range, scan.purpose) {
            (Range::Lane(lane, _), Purpose::Hurry) => self.hurry_loaded(*lane, next),
            (Range::Lane(lane, _), _) => self.queue.loaded_lane_to(*lane, next),
            (Range::Key(key, _), Purpose::Stall) => self.rouse_followers(key, next_seq),
            (Range::Key(key, _), _) => self.queue.loaded_key_to(key, next_seq),
            (Range::All(from), _) => self.sweep(*from, next_seq, cx),
        }
    }

    fn ask_for_chores(&mut self, scans: &mut Vec<Scan>, cx: &Context) {
        let window = cx.settings.window;
        scans.extend(self.ask_for_lane(Lane::Leased, window, cx));
        if self.judges_followers(cx) {
            scans.extend(self.ask_for_lane(Lane::TimedFollower, window, cx));
        }
        for lane in Lane::ALL {
            scans.extend(self.ask_for_lane(lane, self.room_to_spend(lane, cx), cx));
        }
        let rest = &self.queue.rest;
        if rest.has_long_work() && !std::mem::replace(&mut self.asked.long_work, true) {
            let sweep = rest.sweep_from.map(|from| (Range::All(from), Purpose::Front));
            let stalls = rest.stalls.iter().map(|(key, from)| (Range::Key(key.clone(), *from), Purpose::Stall));
            let hurries = rest.hurries.iter().map(|(lane, hurry)| (Range::Lane(*lane, hurry.from), Purpose::Hurry));
            let ranges = sweep.into_iter().chain(stalls).chain(hurries);
            scans.extend(ranges.map(|(range, purpose)| Scan { purpose, ..self.scan(range, window, cx) }));
        }
    }

    fn ask_for_lane(&mut self, lane: Lane, rows: usize, cx: &Context) -> Option<Scan> {
        let from = self.queue.due_rest(lane, cx.now).filter(|_| rows > 0)?;
        // A scan cannot stop at the last row that is due, so it reaches only as far as the lane is behind.
        let behind = (cx.now.since(from.0) as usize).saturating_add(1).saturating_mul(limits::TIMERS_PER_MS);
        let rows = if lane.has_timers() { rows.min(behind) } else { rows };
        let asked = std::mem::replace(&mut self.asked.lanes[lane as usize], true);
        (!asked).then(|| self.scan(Range::Lane(lane, from), rows, cx))
    }

    fn scan(&self, range: Range, limit: usize, cx: &Context) -> Scan {
        Scan {
            tenant_id: cx.changes.id.clone(),
            tenant: cx.changes.no,
            webhook: self.no,
            range,
            limit,
            purpose: Purpose::Front,
        }
    }
}
