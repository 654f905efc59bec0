//! The same turns through PostgreSQL, so that the simulator's store cannot drift from the real one.

use std::collections::HashMap;
use std::sync::Arc;

use malote_rules::decisions::{Changes, Settings};
use malote_rules::domain::{Seq, TenantNo, Time};
use malote_rules::simulation::{StoredTenant, Turn};
use malote_rules::turn::{Decided, decide};
use malote_store::turn::LockedTables;
use malote_store::turn::locks::Locks;
use malote_store::turn::named::Names;
use malote_store::{self as store, Database, DatabaseConfig};

use super::history::History;
use super::seeds;

/// Virtual time lies outside every period that a server would make a partition for.
const PARTITIONS: &str = "
    create table malote.all_events partition of malote.events default;
    create table malote.all_log partition of malote.log default";

const FRESH_TENANTS: &str = "
    delete from malote.queue; delete from malote.webhook_states; delete from malote.events; delete from malote.log;
    delete from malote.tenants;
    insert into malote.tenants (no, id, policy) overriding system value
    select no, 'tenant-' || no, 'durable' from generate_series(0, 1) no;
    insert into malote.webhooks (tenant, no, id, url, events, max_concurrency) overriding system value
    select tenant, no, no, '', '{*}', 1 from generate_series(0, 1) tenant, generate_series(0, 3) no";

const SET_WEBHOOK: &str = "
    update malote.webhooks set max_concurrency = $3, url_version = $4, deleted_at = case when $5 then 0 end
    where tenant = $1 and no = $2";

#[tokio::test]
async fn histories_come_out_the_same_through_postgresql() {
    let server = malote_harness::Database::empty().await;
    let config = DatabaseConfig {
        url: server.url.clone(),
        pool_size: 1,
        prepared_statements: true,
    };
    let database = Database::new(&config).unwrap();
    database.migrate(None).await.unwrap();
    let client = server.connect().await;
    client.batch_execute(PARTITIONS).await.unwrap();

    for seed in seeds(0..24) {
        client.batch_execute(FRESH_TENANTS).await.unwrap();
        let mut turns = vec![];
        History::new(seed, if seed % 4 == 0 { 2000 } else { 2 }).play(|turn, simulation| {
            let tenants: Vec<_> = turn
                .changes
                .iter()
                .map(|it| simulation.tenant(it.no).clone())
                .collect();
            turns.push((turn, tenants, simulation.settings));
        });
        let (mut finished, mut set_up) = (0, HashMap::new());
        for (index, (turn, tenants, settings)) in turns.into_iter().enumerate() {
            for (tenant, changes) in tenants.iter().zip(&turn.changes) {
                if set_up
                    .insert(tenant.no, tenant.setup.clone())
                    .is_none_or(|old| !Arc::ptr_eq(&old, &tenant.setup))
                {
                    set_webhooks(&client, tenant).await;
                }
                // A new policy wakes its tenants.
                if changes.before.schedule.chore_at == Some(Time(0)) {
                    client
                        .execute(
                            "update malote.tenants set chore_at = 0 where no = $1",
                            &[&tenant.no.0],
                        )
                        .await
                        .unwrap();
                }
            }
            let expected: Vec<_> = turn.changes.iter().map(describe).collect();
            let changes = repeat(&database, turn, &tenants, settings).await;
            assert_eq!(
                changes.iter().map(describe).collect::<Vec<_>>(),
                expected,
                "seed {seed}, turn {index}"
            );
            finished += changes
                .iter()
                .map(|tenant| tenant.finished.len() as i64)
                .sum::<i64>();
        }
        let counts =
            "select (select count(*) from malote.queue), (select count(*) from malote.log)";
        let counts = client.query_one(counts, &[]).await.unwrap();
        assert_eq!(
            (counts.get::<_, i64>(0), counts.get::<_, i64>(1)),
            (0, finished),
            "seed {seed}"
        );
    }
}

async fn set_webhooks(client: &tokio_postgres::Client, tenant: &StoredTenant) {
    let (no, count) = (tenant.no.0, tenant.setup.webhooks.len() as i32);
    client
        .execute(
            "delete from malote.webhooks where tenant = $1 and no >= $2",
            &[&no, &count],
        )
        .await
        .unwrap();
    for (webhook, it) in &tenant.setup.webhooks {
        let concurrency = it.max_concurrency as i32;
        client
            .execute(
                SET_WEBHOOK,
                &[&no, &webhook.0, &concurrency, &it.url_version, &it.deleted],
            )
            .await
            .unwrap();
    }
}

/// Takes a turn again, with the same moment, credit, policies and inputs.
async fn repeat(
    database: &Database,
    turn: Turn,
    tenants: &[StoredTenant],
    settings: Settings,
) -> Vec<Changes> {
    let Turn {
        moment,
        dispatcher,
        inputs,
        ..
    } = turn;
    let (connection, mut credit, inputs) = (
        database.connect().await.unwrap(),
        dispatcher.credit(),
        Vec::from_iter(&inputs),
    );
    let ids: Vec<_> = tenants.iter().map(|tenant| tenant.id.clone()).collect();
    // It reads ahead for some of the inputs, and for a tenant guesses right, wrong, or not at all.
    let mut random = fastrand::Rng::with_seed(moment.seed);
    let guess = |tenant: &StoredTenant| {
        Some((
            tenant.id.clone(),
            random.choice([Some(tenant.no), Some(tenant.no), Some(TenantNo(9)), None])??,
        ))
    };
    let guesses: HashMap<_, _> = tenants.iter().filter_map(guess).collect();
    let ahead = &inputs[..random.usize(..=2 * inputs.len()).min(inputs.len())];
    let names = Names::of(
        ahead,
        |tenant| guesses.get(tenant).copied(),
        Seq(0)..=Seq(i64::MAX),
    );
    let Locks {
        tenants: mut locked,
        ahead,
        ..
    } = store::turn::locks::begin(&connection, &ids, None, names)
        .await
        .unwrap();
    locked.sort_by_key(|tenant| tenant.no);
    let configs = tenants.iter().map(|tenant| tenant.config.clone());
    let mut tables = LockedTables::new(
        &connection,
        locked.into_iter().zip(configs).collect(),
        ahead,
    );
    let Decided { changes, .. } = decide(&mut tables, &inputs, settings, &moment, &mut credit)
        .await
        .unwrap();
    let addresses = tables.into_addresses();
    store::turn::commit(connection, &changes, &addresses, &[])
        .await
        .unwrap();
    changes
}

fn describe(changes: &Changes) -> String {
    let Changes {
        state,
        webhooks,
        removed,
        queued,
        finished,
        notifications,
        grants,
        ..
    } = changes;
    format!(
        "{:?}",
        (
            state,
            webhooks,
            removed,
            queued,
            finished,
            notifications,
            grants
        )
    )
}
