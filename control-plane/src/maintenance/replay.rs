//! One step of a replay. It walks the events in the order of publishing, so it meets each of them once.

use std::collections::HashMap;

use super::jobs::Step;
use crate::domain::{Origin, Replay, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::rules::{Command, Resend};
use crate::store::replays::{self, Missed};
use crate::store::{Connection, Error, events};

/// Judges the next events, moves the replay past them, and returns the commands that send the missed ones again.
pub async fn step(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
    replay: &mut Replay,
    cutoff: Seq,
) -> Result<Step, Error> {
    match replays::state(connection, tenant, replay).await?.filter(|_| replay.after.next() < replay.end) {
        None => return Ok(Step { done: true, ..Step::default() }),
        Some(state) if state.paused.is_some() => {
            return Ok(Step { rest_ms: limits::PAUSED_REPLAY_MS, ..Step::default() });
        }
        // Deliveries that a pause cancelled are on their way to the log, where the replay has to find them.
        Some(state) if state.backlog.dropped > 0 => return Ok(Step { rest_ms: 1, ..Step::default() }),
        Some(_) => {}
    }

    let (candidates, more) = replays::candidates(connection, tenant, replay).await?;
    let mut done = !more;
    let (mut chosen, mut bytes) = (vec![], 0);
    for candidate in &candidates {
        if bytes >= limits::JOB_STEP_BYTES {
            done = false;
            break;
        }
        replay.after = candidate.seq;
        if let Some(missed) = candidate.missed(replay, cutoff) {
            bytes += missed.bytes;
            chosen.push(missed);
        }
    }

    // The latest delivery's copy of an event is the one that the retention keeps longest.
    let seqs: Vec<_> = chosen.iter().map(|missed| missed.latest.id.seq).collect();
    let events = events::get(connection, tenant, &seqs).await?;
    let mut events: HashMap<_, _> = events.into_iter().map(|event| (event.seq, event)).collect();
    let resend = |Missed { first, latest, .. }| {
        Some(Command::Resend(Resend {
            webhook: WebhookNo(replay.webhook),
            event: events.remove(&latest.id.seq)?,
            origin: Origin::Replay(latest.id.seq),
            body: first.history.body,
            bulk: first.history.bulk,
            replay: replay.followed.then(|| id.into()),
        }))
    };
    let commands: Vec<_> = chosen.into_iter().filter_map(resend).collect();
    Ok(Step { count: commands.len(), commands, done, rest_ms: 0 })
}
