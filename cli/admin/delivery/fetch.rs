//! Fetches deliveries from the control plane.

use malote_proto::v1::*;
use tonic::Status;

use crate::admin::pages::{List, Paging};
use crate::admin::session::Session;

pub async fn get(session: &Session, id: &str) -> Result<Delivery, Status> {
    let request = GetDeliveryRequest {
        tenant_id: session.tenant(),
        id: id.into(),
    };
    Ok(session
        .deliveries()
        .get_delivery(request)
        .await?
        .into_inner()
        .delivery
        .unwrap_or_default())
}

pub async fn list(
    session: &Session,
    request: &ListDeliveriesRequest,
    paging: Paging,
) -> Result<List<Delivery>, Status> {
    let request = |limit, cursor| ListDeliveriesRequest {
        limit,
        cursor,
        ..request.clone()
    };
    paging
        .fetch(async |limit, cursor| {
            session
                .deliveries()
                .list_deliveries(request(limit, cursor))
                .await
        })
        .await
}
