//! What tenants have used, by the day. Turns do the counting.

use malote_proto::v1;
use malote_rules::domain::{DailyUsage, Day, TenantNo, Usage};
use malote_store::tenants;
use malote_store::tenants::usage::{self, Grouping, Owner, Record};

use crate::service::fields::input;
use crate::service::fields::page::{Page, PairCursor};
use crate::service::{Caller, Error, Service};

impl Service {
    /// Lists one tenant's usage, or all tenants', for the days that a period touches.
    pub async fn list_usage(
        &self,
        caller: &Caller,
        request: v1::ListUsageRequest,
    ) -> Result<v1::ListUsageResponse, Error> {
        self.usage(
            caller,
            if request.totals {
                Grouping::All
            } else {
                Grouping::Day
            },
            request,
        )
        .await
    }

    /// A tenant's usage in each month that is kept, oldest first. Each row's `day` is its month,
    /// such as `2026-11`.
    pub async fn monthly_usage(
        &self,
        caller: &Caller,
        tenant_id: String,
    ) -> Result<Vec<v1::Usage>, Error> {
        Ok(self
            .usage(
                caller,
                Grouping::Month,
                v1::ListUsageRequest {
                    tenant_id,
                    ..Default::default()
                },
            )
            .await?
            .data)
    }

    async fn usage(
        &self,
        caller: &Caller,
        grouping: Grouping,
        request: v1::ListUsageRequest,
    ) -> Result<v1::ListUsageResponse, Error> {
        let tenant = caller.tenant_or_all(&request.tenant_id)?;
        let page =
            Page::<PairCursor<i64, PairCursor<i32, String>>>::new(request.limit, &request.cursor)?;
        let period = input::period(request.since, request.until)?;
        if period.end < period.start {
            return Err(Error::field("until", "must not be earlier than since"));
        }
        let days = Day::of(period.start.time())..=Day::of(period.end.time().minus(1));
        let after = page.cursor.as_ref().map_or(
            ("", TenantNo(0), Day(0)),
            |PairCursor(day, PairCursor(no, id))| (id, TenantNo(*no), Day(*day)),
        );

        let connection = self.database_of(tenant.as_ref()).snapshot().await?;
        let owner = match &tenant {
            None => Owner::AllBut(caller.hidden_tenant()),
            Some(id) if tenants::get(&connection, id).await?.is_some() => Owner::Tenant(id),
            Some(id)
                if caller.own_tenant().is_none() && usage::was_deleted(&connection, id).await? =>
            {
                Owner::Deleted(id)
            }
            Some(id) => return Err(Error::not_found("tenant", &id.0)),
        };
        let mut rows = usage::list(&connection, owner, days, grouping, after, page.rows()).await?;
        let next_cursor = page.cut(&mut rows, |last| {
            PairCursor(
                last.daily.day.0,
                PairCursor(last.no.0, last.tenant.to_string()),
            )
        });
        Ok(v1::ListUsageResponse {
            data: rows.into_iter().map(|row| message(row, grouping)).collect(),
            next_cursor,
        })
    }
}

fn message(record: Record, grouping: Grouping) -> v1::Usage {
    let Record {
        tenant,
        tenant_name,
        tenant_deleted,
        first_day,
        daily: DailyUsage { day, usage },
        ..
    } = record;
    let Usage {
        events,
        deliveries,
        attempts,
        failed,
    } = usage;
    v1::Usage {
        tenant_id: tenant.to_string(),
        tenant_name,
        tenant_deleted,
        day: match grouping {
            Grouping::Day => day.to_string(),
            Grouping::Month => day.to_string()[.."2026-11".len()].into(),
            Grouping::All => format!("{first_day}/{day}"),
        },
        events,
        deliveries,
        attempts,
        failed,
    }
}
