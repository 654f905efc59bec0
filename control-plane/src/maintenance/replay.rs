//! One step of a replay. It walks the events in the order of publishing, so it meets each of them once.

use std::collections::BTreeMap;

use super::jobs::Step;
use crate::domain::{Ending, History, Origin, Replay, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::rules::{Command, Resend};
use crate::store::replays::{self, Candidate};
use crate::store::{Connection, Error, events};

/// Judges the next events, moves the replay past them, and returns the commands that send the failed ones again.
pub async fn step(connection: &Connection, tenant: TenantNo, replay: &mut Replay, cutoff: Seq) -> Result<Step, Error> {
    replay.after = replay.after.max(Seq(cutoff.0 - 1));
    match replays::state(connection, tenant, replay).await?.filter(|_| replay.after.next() < replay.end) {
        None => return Ok(Step { done: true, ..Step::default() }),
        Some(state) if state.paused.is_some() => {
            return Ok(Step { rest_ms: limits::PAUSED_REPLAY_MS, ..Step::default() });
        }
        // Deliveries that a pause cancelled are on their way to the log, where the replay has to find them.
        Some(state) if state.backlog.dropped > 0 => return Ok(Step { rest_ms: 1, ..Step::default() }),
        Some(_) => {}
    }

    let candidates = replays::candidates(connection, tenant, replay).await?;
    let mut done = candidates.len() < limits::JOB_STEP_EVENTS;
    let (mut chosen, mut bytes) = (BTreeMap::new(), 0);
    for candidate in &candidates {
        if bytes >= limits::JOB_STEP_BYTES {
            done = false;
            break;
        }
        replay.after = candidate.seq;
        if let Some((size, history)) = to_send_again(candidate) {
            bytes += size;
            chosen.insert(candidate.seq, (candidate.latest, history));
        }
    }

    let events = events::get(connection, tenant, &chosen.keys().copied().collect::<Vec<_>>()).await?;
    let webhook = WebhookNo(replay.webhook);
    let commands: Vec<_> = events
        .into_iter()
        .map(|event| {
            let (latest, &History { body, bulk, .. }) = chosen[&event.seq];
            Command::Resend(Resend { webhook, event, origin: Origin::Replay(latest), body, bulk, replay: None })
        })
        .collect();
    Ok(Step { count: commands.len(), commands, done, rest_ms: 0 })
}

/// The event's size and first delivery, if it was published, still has its data, and did not arrive the last time.
fn to_send_again(candidate: &Candidate) -> Option<(usize, &History)> {
    let history = candidate.history.as_ref().filter(|history| history.origin == Origin::Publish)?;
    matches!(candidate.ending?, Ending::Failed | Ending::Cancelled).then_some((candidate.bytes?, history))
}
