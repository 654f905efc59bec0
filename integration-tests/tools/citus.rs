//! A coordinator and two workers. The other tests run on Citus too, and the fault test moves shards
//! under load.

use malote_harness::*;
use serde_json::{Value, json};

/// An installation with a tenant in each of two shards, which are on different workers.
struct Installation {
    malote: Malote,
    receiver: Receiver,
    cluster: Cluster,
}

impl Installation {
    async fn start() -> Self {
        let cluster = Cluster::start_with(3, 2, &["fsync=off"]).await;
        let database = cluster.database().await;
        let receiver = Receiver::start().await;
        let control_plane = ControlPlane::start(&database, &[]).await;
        let malote = Malote {
            dispatcher: control_plane.start_dispatcher(&[]).await,
            control_plane,
            database,
        };
        for tenant in ["third", "second"] {
            malote.tenant(tenant).await.webhook(&receiver).await;
        }
        Self {
            malote,
            receiver,
            cluster,
        }
    }

    async fn shard(&self, no: usize) -> Value {
        self.malote.get("/v1/fleet").await.expect(200)["shards"][no - 1].clone()
    }

    /// The index of the worker that has a shard.
    async fn worker(&self, no: usize) -> usize {
        let node = self.shard(no).await["node"].clone();
        self.cluster
            .workers
            .iter()
            .position(|worker| node == format!("127.0.0.1:{}", worker.port()))
            .unwrap()
    }

    async fn delivers(&self, tenant: &str) {
        let tenant = self.malote.for_tenant(tenant);
        tenant
            .delivery(&tenant.publish(json!({})).await, "succeeded")
            .await;
    }
}

#[tokio::test]
async fn turns_go_straight_to_a_shards_worker_and_follow_it_when_it_moves() {
    let citus = Installation::start().await;
    assert_eq!(
        citus.shard(1).await,
        json!({"no": 1, "node": null, "tenants": 0, "down": false})
    );
    let from = citus.worker(2).await;
    let to = citus.worker(3).await;
    assert_ne!(from, to);
    let locked_first = "select logicalrelid::text from pg_dist_shard where logicalrelid::text like 'malote_2.%' order by shardid";
    assert_eq!(
        citus.malote.database.rows(locked_first).await[0].get::<_, &str>(0),
        "malote_2.anchor"
    );
    // A tenant is created on the coordinator and on a worker, or on neither.
    assert!(
        citus
            .malote
            .database
            .count("select count(*) from pg_dist_transaction")
            .await
            > 0
    );

    let port = citus.cluster.workers[to].port();
    citus
        .malote
        .database
        .execute(&format!(
            "select citus_schema_move('malote_2', '127.0.0.1', {port})"
        ))
        .await;
    eventually("the replica follows", async || citus.worker(2).await == to).await;
    citus.delivers("second").await;

    // With neither the coordinator nor the former worker, events are still taken and sent.
    let Installation {
        malote,
        receiver,
        mut cluster,
    } = citus;
    cluster.workers[from].crash().await;
    cluster.main.crash().await;
    receiver
        .received_all(&[malote.for_tenant("second").publish(json!({})).await])
        .await;
}

#[tokio::test]
async fn a_new_worker_gets_a_shard_by_a_rebalance() {
    let citus = Installation::start().await;
    let database = &citus.malote.database;
    let port = citus.cluster.workers[0].port();
    database
        .execute(&format!("select citus_drain_node('127.0.0.1', {port})"))
        .await;
    database
        .execute("call citus_cleanup_orphaned_resources()")
        .await;
    database
        .execute(&format!("select citus_remove_node('127.0.0.1', {port})"))
        .await;
    eventually("one worker has both", async || {
        citus.worker(2).await == citus.worker(3).await
    })
    .await;

    database
        .execute(&format!("select citus_add_node('127.0.0.1', {port})"))
        .await;
    database.execute("select citus_rebalance_start()").await;
    database.execute("select citus_rebalance_wait()").await;
    eventually("each has one", async || {
        citus.worker(2).await != citus.worker(3).await
    })
    .await;
    citus.delivers("second").await;
    citus.delivers("third").await;
}

#[tokio::test]
async fn an_installation_of_one_server_becomes_the_coordinator_with_the_shards_that_it_has() {
    let cluster = Cluster::start_with(1, 2, &["fsync=off"]).await;
    let database = Database::empty_on(&cluster.main).await;
    let receiver = Receiver::start().await;
    let add_shards = async |shards| {
        let migrate = Program::new(&[
            "migrate",
            "--shards",
            shards,
            "--database-url",
            &database.url,
        ])
        .run()
        .await;
        assert_eq!(migrate.code, 0, "{}", migrate.stderr);
    };
    let control_plane = ControlPlane::start(&database, &[]).await;
    let malote = Malote {
        dispatcher: control_plane.start_dispatcher(&[]).await,
        control_plane,
        database: database.clone(),
    };
    malote.tenant("first").await.webhook(&receiver).await;
    add_shards("2").await;
    malote.tenant("second").await.webhook(&receiver).await;
    let citus = Installation {
        malote,
        receiver,
        cluster,
    };
    citus.delivers("second").await;

    citus.cluster.spread(&database).await;
    // By then the replica has noticed Citus, and takes the locks that go with it.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    add_shards("3").await;
    citus
        .malote
        .tenant("third")
        .await
        .webhook(&citus.receiver)
        .await;
    assert_ne!(citus.worker(2).await, citus.worker(3).await);
    let left_behind =
        "select sum(pg_relation_size(relid))::bigint from pg_partition_tree('malote_2.events')";
    assert_eq!(database.count(left_behind).await, 0);
    for (no, tenant) in (1..).zip(["first", "second", "third"]) {
        assert_eq!(citus.shard(no).await["tenants"], 1);
        citus.delivers(tenant).await;
    }
}

#[tokio::test]
async fn no_shard_is_added_while_citus_has_no_worker() {
    let cluster = Cluster::start_with(1, 1, &["fsync=off"]).await;
    let database = Database::empty_on(&cluster.main).await;
    database.execute("create extension citus").await;

    let migrate = Program::new(&["migrate", "--shards", "3", "--database-url", &database.url])
        .run()
        .await;
    assert!(
        migrate.code == 1 && migrate.stderr.contains("citus_add_node"),
        "{migrate:?}"
    );
    assert_eq!(
        database.count("select count(*) from malote.shards").await,
        1
    );
}

#[tokio::test]
async fn a_worker_that_is_down_stalls_only_its_own_tenants_and_is_named() {
    let mut citus = Installation::start().await;
    let lost = citus.worker(2).await;
    let node = citus.shard(2).await["node"].as_str().unwrap().to_owned();
    let ops = citus.malote.control_plane.process.ops().await;
    let gauge = format!("malote_node_up{{node=\"{node}\"}}");
    let gate = Gate::closed();
    citus.receiver.answer({
        let gate = gate.clone();
        move |_| Reply::status(200).behind(&gate)
    });
    let in_flight = citus.malote.for_tenant("second").publish(json!({})).await;
    citus.receiver.received(1).await;

    citus.cluster.workers[lost].crash().await;
    gate.open();
    eventually("the node is named", async || {
        ops.metric(&gauge).await == Some(0.0)
    })
    .await;
    assert_eq!(
        [&citus.shard(2).await["down"], &citus.shard(3).await["down"]],
        [true, false]
    );
    let second = citus.malote.for_tenant("second");
    second
        .post("/v1/events", json!({"type": "deal.won", "data": 1}))
        .await
        .refused(503, "UNAVAILABLE");
    second.get("/v1/webhooks").await.refused(503, "UNAVAILABLE");
    citus
        .malote
        .post("/v1/fleet/hold", json!({}))
        .await
        .refused(503, "UNAVAILABLE");

    // All else goes on, also on a replica that starts now.
    citus.delivers("third").await;
    let newcomer = citus.malote.tenant("newcomer").await;
    newcomer.webhook(&citus.receiver).await;
    let key = newcomer
        .key(json!({"tenant_id": "newcomer", "scopes": ["publish:events"]}))
        .await;
    let delivery = newcomer
        .delivery(&key.publish(json!({})).await, "succeeded")
        .await;
    let late = ControlPlane::start(&citus.malote.database, &[]).await;
    late.for_tenant("newcomer")
        .get(&format!("/v1/webhooks/deliveries/{}", id(&delivery)))
        .await
        .expect(200);
    assert_eq!(ops.get("/readyz").await.status, 200);
    let link = citus
        .malote
        .post("/v1/console-links", json!({}))
        .await
        .expect(201);
    let browser = Api::new(&citus.malote.url);
    let entry = browser
        .get(
            link["url"]
                .as_str()
                .unwrap()
                .trim_start_matches(&citus.malote.url),
        )
        .await;
    let cookie = entry.headers["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap();
    let overview = browser
        .request("GET", entry.headers["location"].to_str().unwrap())
        .header("cookie", cookie);
    let overview = Answer::to(overview).await.text;
    assert!(
        overview.contains(&format!("The database node {node} is down")),
        "{overview}"
    );

    citus.cluster.workers[lost].restart().await.unwrap();
    eventually("the node is back", async || {
        ops.metric(&gauge).await == Some(1.0)
    })
    .await;
    eventually("its tenants are served", async || {
        second.get("/v1/webhooks").await.status == 200
    })
    .await;
    assert_eq!(
        second.delivery(&in_flight, "succeeded").await["attempts_count"],
        1
    );
    citus.delivers("second").await;
}

#[tokio::test]
async fn no_shard_is_added_while_a_worker_cannot_be_reached_from_outside() {
    let cluster = Cluster::start_with(1, 1, &["fsync=off"]).await;
    let database = cluster.database().await;
    let (role, as_role) = database.role("owner").await;
    database
        .execute(&format!("alter role {role} superuser"))
        .await;
    let worker = connect(&cluster.workers[0].url(database.name())).await;
    worker
        .batch_execute(&format!(
            "set citus.enable_ddl_propagation = off; alter role {role} nologin"
        ))
        .await
        .unwrap();

    let refused = Program::new(&["migrate", "--shards", "3", "--database-url", &as_role.url])
        .run()
        .await;
    let worker = format!(
        "the Citus worker 127.0.0.1:{} cannot be used from here",
        cluster.workers[0].port()
    );
    assert!(
        refused.code != 0 && refused.stderr.contains(&worker),
        "{refused:?}"
    );
    assert_eq!(
        database.count("select count(*) from malote.shards").await,
        1
    );
}
