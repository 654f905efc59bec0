//! What calls share on a replica: connections, authentication and memory.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::*;

fn gets(calls: impl IntoIterator<Item = Api>, path: &str) -> JoinSet<Answer> {
    calls
        .into_iter()
        .map(|api| Answer::to(api.request("GET", path)))
        .collect()
}

#[tokio::test]
async fn one_tenants_slow_searches_leave_connections_for_another() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &["--database-pool-size", "16"]).await;
    let loud = replica.tenant("loud").await;
    let quiet = replica.tenant("quiet").await;
    loud.webhook(&Receiver::start().await).await;

    let holder = holding(&database, "lock shard.log").await;
    let searches = gets(vec![loud; 30], "/v1/deliveries");
    blocked(&database, 2).await;
    for _ in 0..10 {
        quiet.list("/v1/webhooks").await;
    }
    drop(holder);
    assert!(
        searches
            .join_all()
            .await
            .iter()
            .all(|answer| answer.status == 200)
    );
}

#[tokio::test]
async fn a_new_key_publishes_while_every_connection_of_the_pool_is_taken() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &["--database-pool-size", "8"]).await;
    let loud = [
        replica.tenant("a").await,
        replica.tenant("b").await,
        replica.tenant("c").await,
    ];
    replica.tenant("quiet").await;
    let quiet = with_key(&replica, "quiet").await;

    let _holder = holding(&database, "lock shard.jobs").await;
    let _stuck = gets(loud, "/v1/erasures/00");
    // Maintenance takes the fourth.
    blocked(&database, 4).await;
    quiet.publish(json!({})).await;
}

#[tokio::test]
async fn a_flood_of_wrong_keys_leaves_a_connection_for_a_known_one() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    replica.tenant("quiet").await;
    let quiet = with_key(&replica, "quiet").await;
    quiet.list("/v1/webhooks").await;
    // Storing that use would wait for the lock too.
    replica
        .get_when("/v1/keys", |page| {
            page["data"][0]["last_used_at"].is_string()
        })
        .await;
    // A deletion has every key looked up again.
    replica
        .tenant("gone")
        .await
        .delete("/v1/tenants/gone")
        .await
        .expect(204);

    let holder = holding(&database, "lock malote.keys").await;
    let _flood = gets(
        (0..30).map(|number| replica.with_token(&format!("sk_live_{number}"))),
        "/v1/webhooks",
    );
    blocked(&database, 3).await;
    assert_eq!(blocked(&database, 3).await, 3);
    let known = gets(vec![quiet; 10], "/v1/webhooks");
    blocked(&database, 4).await;
    drop(holder);
    assert!(
        known
            .join_all()
            .await
            .iter()
            .all(|answer| answer.status == 200)
    );
}

#[tokio::test]
async fn a_tenant_has_one_share_of_the_memory_however_many_keys_it_has() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let mut uploads = Vec::new();
    for tenant in ["loud", "loud", "loud", "loud", "quiet"] {
        replica.tenant(tenant).await;
        let key = replica
            .post(
                "/v1/keys",
                json!({"tenant_id": tenant, "scopes": ["publish:events"]}),
            )
            .await
            .expect(201);
        // `100 Continue` says that the server has made room for the body, which then never comes.
        let head = format!(
            "POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n\
             Content-Length: 16000000\r\nExpect: 100-continue\r\n\r\n",
            key["key"].as_str().unwrap()
        );
        let mut socket = BufReader::new(TcpStream::connect(replica.http_addr).await.unwrap());
        let mut line = String::new();
        socket.write_all(head.as_bytes()).await.unwrap();
        socket.read_line(&mut line).await.unwrap();
        uploads.push((line[9..12].to_owned(), socket));
    }
    assert_eq!(
        uploads.iter().map(|(status, _)| status).collect::<Vec<_>>(),
        ["100", "100", "100", "429", "100"]
    );
}
