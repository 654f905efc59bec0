//! The same turns through PostgreSQL, so that the simulator's store cannot drift from the real one.

use std::sync::Arc;

use malote_control_plane::domain::{Seq, TenantConfig};
use malote_control_plane::rules::{Changes, Settings, Window};
use malote_control_plane::simulation::Turn;
use malote_control_plane::store::{self, Database, DatabaseConfig};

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
    select no, 'tenant-' || no, 'durable' from generate_series(0, 1) no";

#[tokio::test]
async fn histories_come_out_the_same_through_postgresql() {
    let server = malote_harness::Database::create().await;
    let config = DatabaseConfig { url: server.url.clone(), pool_size: 1, prepared_statements: true };
    let database = Database::new(&config).unwrap();
    database.migrate().await.unwrap();
    let client = server.connect().await;
    client.batch_execute(PARTITIONS).await.unwrap();

    for seed in seeds(0..24) {
        client.batch_execute(FRESH_TENANTS).await.unwrap();
        let mut turns = vec![];
        History::new(seed, if seed % 4 == 0 { 2000 } else { 2 }).play(|turn, simulation| {
            let configs: Vec<_> = turn.changes.iter().map(|it| simulation.tenant(it.no).config.clone()).collect();
            turns.push((turn, configs, simulation.settings));
        });
        let mut finished = 0;
        for (index, (turn, configs, settings)) in turns.into_iter().enumerate() {
            let expected: Vec<_> = turn.changes.iter().map(describe).collect();
            let changes = repeat(&database, turn, configs, settings).await;
            assert_eq!(changes.iter().map(describe).collect::<Vec<_>>(), expected, "seed {seed}, turn {index}");
            finished += changes.iter().map(|tenant| tenant.finished.len() as i64).sum::<i64>();
        }
        let counts = "select (select count(*) from malote.queue), (select count(*) from malote.log)";
        let counts = client.query_one(counts, &[]).await.unwrap();
        assert_eq!((counts.get::<_, i64>(0), counts.get::<_, i64>(1)), (0, finished), "seed {seed}");
    }
}

/// Takes a turn again, with the same moment, credit and inputs.
async fn repeat(database: &Database, turn: Turn, configs: Vec<Arc<TenantConfig>>, settings: Settings) -> Vec<Changes> {
    let Turn { moment, mut credit, inputs, changes, .. } = turn;
    let connection = database.connect().await.unwrap();
    let ids = changes.into_iter().map(|tenant| tenant.id).collect();
    let mut locked = store::turn::lock(&connection, &ids, None).await.unwrap().tenants;
    locked.sort_by_key(|tenant| tenant.no);
    let tenants = locked.into_iter().zip(configs).collect();
    let loaded = store::turn::load(&connection, tenants, &Vec::from_iter(&inputs), Seq(0)).await.unwrap();

    let mut window = Window::open(settings, moment, loaded);
    for input in &inputs {
        window.apply(input);
    }
    while let scans @ [_, ..] = &window.decide(&mut credit)[..] {
        for (scan, rows) in scans.iter().zip(store::queue::scan(&connection, scans).await.unwrap()) {
            window.supply(scan, rows);
        }
    }
    let changes = window.close();
    store::turn::commit(connection, &changes, &[]).await.unwrap();
    changes
}

fn describe(changes: &Changes) -> String {
    let Changes { state, webhooks, forgotten, removed, queued, finished, notifications, grants, .. } = changes;
    format!("{:?}", (state, webhooks, forgotten, removed, queued, finished, notifications, grants))
}
