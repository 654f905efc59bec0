//! What spans tenants comes out as it would from one shard.

use malote_proto::v1;
use malote_proto::v1::delivery_service_client::DeliveryServiceClient;
use malote_proto::v1::webhook_service_client::WebhookServiceClient;
use serde_json::json;

use super::*;

#[tokio::test]
async fn lists_are_merged_in_order_and_paged_with_nothing_missed_or_repeated() {
    let mut malote = three_shards().await;
    let receiver = Receiver::start().await;
    malote.dispatcher.stop().await;
    let names = ["d", "b", "e", "a", "g", "c", "f"];
    let mut deliveries = vec![];
    let mut jobs = vec![];
    for (backlog, name) in (1..).zip(names) {
        let tenant = malote
            .tenant_with(name, json!({"name": format!("The {name}")}))
            .await;
        tenant
            .webhook_with(json!({"url": receiver.url(), "id": format!("of-{name}")}))
            .await;
        tenant.publish_all(vec![json!({}); backlog]).await;
        deliveries.extend(
            tenant
                .list("/v1/deliveries")
                .await
                .iter()
                .map(|it| id(it).to_owned()),
        );
        jobs.push(
            tenant
                .post("/v1/erasures", json!({"subject": "nobody"}))
                .await
                .expect(202),
        );
    }
    let listed = async |path: &str, field: &str| {
        Vec::from_iter(
            each(field, &malote.list_all(&format!("{path}limit=2")).await)
                .into_iter()
                .map(String::from),
        )
    };
    let newest_first = ["f", "c", "g", "a", "e", "b", "d"];
    let sorted = ["a", "b", "c", "d", "e", "f", "g"];
    assert_eq!(listed("/v1/tenants?", "id").await, newest_first);
    assert_eq!(listed("/v1/tenants?by_name=true&", "id").await, sorted);
    assert_eq!(listed("/v1/usage?", "tenant_id").await, sorted);
    assert_eq!(
        listed("/v1/fleet/backlog?", "tenant_id").await,
        newest_first
    );
    assert_eq!(
        each("tenant_id", &malote.list("/v1/fleet/search?text=The").await),
        sorted
    );
    jobs.reverse();
    assert_eq!(listed("/v1/fleet/jobs?", "id").await, each("id", &jobs));
    deliveries.sort_by(|a, b| b.cmp(a));
    assert_eq!(listed("/v1/fleet/deliveries?", "id").await, deliveries);

    assert_eq!(
        malote.get("/v1/fleet").await.expect(200)["due"],
        deliveries.len()
    );
    // Over gRPC an admin need not say whose a webhook or a delivery is.
    for name in names {
        let request = v1::GetWebhookRequest {
            id: format!("of-{name}"),
            ..Default::default()
        };
        let found = WebhookServiceClient::new(malote.grpc())
            .get_webhook(request)
            .await
            .unwrap();
        assert_eq!(found.into_inner().webhook.unwrap().tenant_id, name);
    }
    for id in deliveries {
        let request = v1::GetDeliveryRequest {
            id: id.clone(),
            ..Default::default()
        };
        let found = DeliveryServiceClient::new(malote.grpc())
            .get_delivery(request)
            .await
            .unwrap();
        assert_eq!(found.into_inner().delivery.unwrap().id, id);
    }
}
