//! Publishes an event over gRPC, with the client that `malote-proto` generates from the protos.

use std::env;

use malote_proto::v1::event_service_client::EventServiceClient;
use malote_proto::v1::{Event, PublishRequest};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut events = EventServiceClient::connect(env::var("MALOTE_SERVER")?).await?;
    let event = Event {
        tenant_id: "acme".into(),
        r#type: "deal.won".into(),
        data: serde_json::to_vec(&serde_json::json!({"deal": 7, "amount": 1200}))?.into(),
        // With an id of your own, a call that failed is safe to repeat.
        id: "deal-7-won".into(),
        ordering_key: "deal-7".into(),
        ..Default::default()
    };
    let mut request = tonic::Request::new(PublishRequest {
        events: vec![event],
        ..Default::default()
    });
    request.metadata_mut().insert(
        "authorization",
        format!("Bearer {}", env::var("MALOTE_TOKEN")?).parse()?,
    );
    request.set_timeout(std::time::Duration::from_secs(10));

    for result in events.publish(request).await?.into_inner().results {
        println!(
            "{}: deliveries={} duplicate={}",
            result.id, result.deliveries, result.duplicate
        );
    }
    Ok(())
}
