//! A tenant that is locked holds up only its own changes.

use tokio::task::JoinSet;
use tokio::time::timeout;

use super::*;

/// Takes a tenant's lock. The future that it returns releases it once a transaction has waited for
/// it and given up.
async fn lock_until_missed(database: &Database, tenant: &str) -> impl Future<Output = ()> {
    // An edit's first wait lasts only milliseconds, so the server itself watches for it.
    const WATCH: &str = "
        do $$ declare waiter text; begin
            while waiter is null loop
                perform pg_sleep(0.001);
                select virtualtransaction into waiter from pg_locks
                where not granted and transactionid = pg_current_xact_id()::xid;
            end loop;
            while exists (select from pg_locks where not granted and virtualtransaction = waiter) loop
                perform pg_sleep(0.001);
            end loop;
        end $$;
        rollback";
    let lock = format!("select from shard.tenants where id = '{tenant}' for no key update");
    let holder = holding(
        &database.node_of(tenant).await,
        &database.of_tenant(tenant, &lock).await,
    )
    .await;
    async move {
        timeout(PATIENCE, holder.batch_execute(WATCH))
            .await
            .expect("somebody waits for the lock")
            .unwrap()
    }
}

/// Locks so many tenants, has so many edits wait for each, and has another tenant make every kind
/// of call meanwhile.
async fn beside_waiting_edits(tenants: usize, edits: usize) {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let quiet = malote.tenant("quiet").await;
    let own = format!("/v1/webhooks/{}", id(&quiet.webhook(&receiver).await));
    let mut requests = Vec::new();
    for number in 0..tenants {
        let loud = malote.tenant(&format!("loud{number}")).await;
        let path = format!("/v1/webhooks/{}", id(&loud.webhook(&receiver).await));
        requests.extend((0..edits).map(|edit| {
            loud.request("PATCH", &path)
                .json(&json!({"name": edit.to_string()}))
        }));
    }

    let holder = holding(
        &malote.database,
        "select from shard.tenants where id like 'loud%' for update",
    )
    .await;
    let mut waiting: JoinSet<_> = requests.into_iter().map(Answer::to).collect();
    for round in 0..3 {
        with_key(&malote, "quiet").await.list("/v1/webhooks").await;
        // Its own lock is taken for a moment, as by one of its turns.
        let own_turn = lock_until_missed(&malote.database, "quiet").await;
        tokio::join!(biased; own_turn, quiet.patch(&own, json!({"name": round.to_string()})))
            .1
            .expect(200);
    }
    receiver
        .received_all(&[with_key(&malote, "quiet").await.publish(json!({})).await])
        .await;
    assert!(
        waiting.try_join_next().is_none(),
        "the others' calls had to wait until an edit gave up"
    );
    drop(holder);
    assert!(
        waiting
            .join_all()
            .await
            .iter()
            .all(|answer| answer.status == 200)
    );
}

#[tokio::test]
async fn many_edits_that_wait_for_one_tenant_fail_nobody_else() {
    beside_waiting_edits(1, 32).await;
}

#[tokio::test]
async fn edits_that_wait_for_many_tenants_fail_nobody_else() {
    beside_waiting_edits(20, 1).await;
}

#[tokio::test]
async fn saving_a_policy_waits_for_no_tenant_and_holds_at_once_on_every_replica() {
    let fleet = Fleet::start(2, 2, &[]).await;
    let saver = &fleet.replicas[0];
    let receiver = Receiver::start().await;
    saver
        .put(
            "/v1/policies/shared",
            json!({"retry_delays_ms": [3_600_000]}),
        )
        .await
        .expect(200);
    let outcome_on_each_replica = async |tenant: &str, status: &str| {
        for tenant in fleet
            .replicas
            .iter()
            .map(|replica| replica.for_tenant(tenant))
        {
            tenant
                .delivery(&tenant.publish(json!({})).await, status)
                .await;
        }
    };
    for tenant in ["locked", "free"] {
        saver
            .tenant_with(tenant, json!({"policy": "shared"}))
            .await
            .webhook(&receiver)
            .await;
        outcome_on_each_replica(tenant, "succeeded").await;
    }

    receiver.answer(|_| 500);
    let holder = lock_tenant(&fleet.database, "locked").await;
    saver
        .put(
            "/v1/policies/shared",
            json!({"retry_delays_ms": [], "breaker": null}),
        )
        .await
        .expect(200);
    outcome_on_each_replica("free", "failed").await;
    drop(holder);
    outcome_on_each_replica("locked", "failed").await;
}
