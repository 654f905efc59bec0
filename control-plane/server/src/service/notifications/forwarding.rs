//! Telling the platform what its tenants are told: each notification becomes an event of the tenant
//! `_operator`.

use malote_proto::v1;
use malote_rules::domain::{NewEvent, Seq, ShardNo, TEXT_BYTES, TenantId, TenantNo};
use malote_store::notifications::forwarding;
use malote_store::tenants::{self, directory};
use malote_store::{self as store, Database};

use crate::service::{Code, Error, Service, notifications};

impl Service {
    /// Forwards the oldest of a tenant's notifications that have not been forwarded, and returns
    /// how many. An event's id is derived from its notification's, so replicas that race or die
    /// halfway only publish duplicates, which are dropped.
    pub async fn forward_notifications(
        &self,
        shard: ShardNo,
        no: TenantNo,
    ) -> Result<usize, Error> {
        let database = self.database.for_shard(shard).on_node();
        let waiting = forwarding::oldest(&database.connect().await?, no).await?;
        let operator = directory::numbers(
            &self.database.connect().await?,
            &[TenantId::OPERATOR.into()],
        )
        .await?;
        for (tenant, seq) in &waiting {
            if operator.values().any(|operator| *operator != no) {
                self.forward(&database, tenant, *seq).await?;
            }
            forwarding::mark(&database.connect().await?, no, *seq).await?;
        }
        Ok(waiting.len())
    }

    async fn forward(&self, database: &Database, tenant: &TenantId, seq: Seq) -> Result<(), Error> {
        let Some(notification) = notification(database, tenant, seq).await? else {
            return Ok(());
        };
        let key = format!("{tenant}/{}", notification.webhook_id());
        let event = NewEvent {
            ordering_key: Some(key[..key.len().min(TEXT_BYTES)].into()),
            subject: Some(tenant.0.clone()),
            id: Some(format!("ntf_{}", notification.id).into()),
            event_type: notification.kind().word().unwrap_or_default().into(),
            data: serde_json::to_vec(&notification)
                .map_err(Error::internal)?
                .into(),
            created_at: Some(seq.time()),
            allow_missing: true,
            ..NewEvent::default()
        };
        match self
            .scheduler
            .publish(vec![(TenantId::OPERATOR.into(), event)])
            .await
            .map_err(Error::from)
        {
            // The notification was forwarded before, and its data differs because it has been read
            // or reworded since.
            Err(error) if error.code == Code::Conflict => Ok(()),
            published => published.map(drop),
        }
    }
}

async fn notification(
    database: &Database,
    tenant: &TenantId,
    seq: Seq,
) -> Result<Option<v1::Notification>, Error> {
    let connection = database.connect().await?;
    let Some(tenant) = tenants::get(&connection, tenant).await? else {
        return Ok(None);
    };
    let row = store::notifications::get(&connection, tenant.no, seq).await?;
    Ok(row.map(|row| notifications::message(&tenant, row, tenant.config.locale)))
}
