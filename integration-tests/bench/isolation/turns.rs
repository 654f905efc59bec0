//! Tenants whose work is long, in a turn or while they wait for one.

use futures_util::future::{join, join_all};
use malote_harness::id;
use serde_json::{Value, json};

use super::{Flags, Run, no_fields, note_refusal, sleep};
use crate::publisher::Work;
use crate::report::Report;

/// The webhooks that a backlog is spread over, which makes it quick to publish.
const WEBHOOKS: usize = 10;

pub async fn filters(flags: &Flags, report: &mut Report) {
    let run = Run::start("100 filters of 4,000 ids, and batches of 1,000", flags).await;
    let ids = |webhook: usize| Vec::from_iter((0..4000).map(|id| 1_000_000 + id * 100 + webhook));
    let filter = |webhook| json!({"filter": {"id": ids(webhook)}});
    let webhooks = run.tenant("loud", 100, "/instant", filter).await;
    // One event in ten matches, and only one webhook.
    let id_of = |n: usize| {
        n + if n.is_multiple_of(10) {
            1_000_000
        } else {
            2_000_000
        }
    };
    let event = |n| json!({"type": "deal.won", "data": {"id": id_of(n)}});
    let batch = json!({"events": Vec::from_iter((0..1000).map(event))});
    let batches = async {
        for round in 0..3 {
            // A change has the filters read again.
            note_refusal(
                run.api("loud", 0)
                    .patch(&path(&webhooks[0]), json!({"name": round.to_string()}))
                    .await,
            );
            note_refusal(
                run.api("loud", round)
                    .post("/v1/events/batch", batch.clone())
                    .await,
            );
            sleep(2).await;
        }
    };
    run.compare(10, report, batches).await;
}

pub async fn locked(flags: &Flags, report: &mut Report) {
    let run = Run::start("a tenant locked for 5 s, with 16 edits waiting", flags).await;
    let path = path(&run.tenant("loud", 1, "/instant", no_fields).await[0]);
    let holder = run.stage.database.connect().await;
    let edits = async {
        holder
            .batch_execute("begin; select from malote.tenants where id = 'loud' for update")
            .await
            .unwrap();
        let edit = async |call: usize| {
            run.api("loud", call)
                .patch(&path, json!({"name": call.to_string()}))
                .await
        };
        let unlock = async {
            sleep(5).await;
            holder.batch_execute("commit").await.unwrap();
        };
        let on_each_replica = 16 * run.stage.replicas.len();
        join(join_all((0..on_each_replica).map(edit)), unlock)
            .await
            .0
            .into_iter()
            .for_each(note_refusal);
    };
    run.compare(8, report, edits).await;
}

pub async fn deleted_tenant(flags: &Flags, pending: usize, report: &mut Report) {
    let run = Run::start("a tenant with 200,000 pending is deleted", flags).await;
    backlog(&run, pending).await;
    run.compare(12, report, async {
        note_refusal(run.stage.api().delete("/v1/tenants/t0").await)
    })
    .await;
}

pub async fn sweep(flags: &Flags, pending: usize, report: &mut Report) {
    let run = Run::start("a million pending are swept", flags).await;
    let webhooks = backlog(&run, pending).await;
    let deletions = async {
        for webhook in &webhooks {
            note_refusal(run.api("t0", 0).delete(&path(webhook)).await);
        }
    };
    run.compare(15, report, deletions).await;
    let left = run
        .stage
        .database
        .count("select count(*) from malote.queue")
        .await;
    report.add(
        run.name,
        "rows swept meanwhile",
        pending.saturating_sub(left as usize) as f64,
    );
}

/// Gives the tenant `t0` so many deliveries that wait behind paused webhooks, and returns those.
async fn backlog(run: &Run, pending: usize) -> Vec<Value> {
    let webhooks = run
        .tenant("t0", WEBHOOKS, "/dead", |_| json!({"status": "paused"}))
        .await;
    Work::new(pending / WEBHOOKS, 1)
        .publish(&run.stage.replicas, 0)
        .await;
    let first = run.api("t0", 0).get(&path(&webhooks[0])).await.expect(200);
    assert_eq!(first["stats"]["pending"], pending / WEBHOOKS);
    webhooks
}

fn path(webhook: &Value) -> String {
    format!("/v1/webhooks/{}", id(webhook))
}
