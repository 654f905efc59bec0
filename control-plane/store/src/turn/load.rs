//! Loads the webhooks, deliveries and events with which a turn opens its window.

use std::collections::BTreeMap;

use foldhash::HashMap;
use malote_rules::decisions::{Input, List, Loaded, Selection, Settings};
use malote_rules::domain::{
    PaceRank, TenantConfig, TenantNo, Time, WebhookConfig, WebhookNo, WebhookSchedule, WebhookState,
};

use super::addresses::Addresses;
use super::locks::{self, Locked};
use super::named::{Names, ReadAhead};
use crate::database::set_wise::set_wise;
use crate::sql::sql;
use crate::values::{Ctid, Json, Row};
use crate::{Connection, Error, events};

/// Boxed, since a map moves its values as it grows.
type Tenants = BTreeMap<TenantNo, Box<Loaded>>;

/// Loads what a window is opened with, as far as it was not read `ahead`. The `settings` say which events are still
/// recent enough, `now`, for their ids to mark a duplicate.
pub async fn load(
    connection: &Connection,
    tenants: Vec<(Locked, TenantConfig, Selection)>,
    inputs: &[&Input],
    (settings, now): (Settings, Time),
    ahead: ReadAhead,
) -> Result<(Vec<Loaded>, Addresses), Error> {
    let (mut loaded, mut addresses) = (Tenants::new(), Addresses::default());
    for (
        Locked {
            id,
            no,
            state,
            address,
            ..
        },
        config,
        selection,
    ) in tenants
    {
        addresses
            .tenant_states
            .extend(address.map(|address| (no, address)));
        // These rows are large, and most tenants have just one of each, where a first push would make room for four.
        let (webhooks, named, prior_events) =
            (Vec::with_capacity(1), Vec::with_capacity(1), vec![]);
        loaded.insert(
            no,
            Box::new(Loaded {
                id,
                no,
                config,
                state,
                selection,
                webhooks,
                named,
                prior_events,
            }),
        );
    }
    look_up(connection, &mut loaded).await?;

    let numbers: HashMap<_, _> = loaded
        .values()
        .map(|tenant| (&tenant.id, tenant.no))
        .collect();
    let newest = loaded
        .values()
        .map(|tenant| tenant.state.last_seq)
        .max()
        .unwrap_or_default();
    let mut names = Names::of(
        inputs,
        |tenant| numbers.get(tenant).copied(),
        settings.duplicates_from(now)..=newest,
    );
    let with_own_retention = loaded
        .values()
        .filter(|tenant| tenant.config.policy.retention_ms.is_some());
    names.later_starts = with_own_retention
        .map(|it| {
            (
                it.no,
                settings.under(&it.config.policy).duplicates_from(now),
            )
        })
        .collect();
    let selected = |tenant: &Loaded| {
        Vec::from_iter(
            tenant
                .selection
                .webhooks()
                .into_iter()
                .flatten()
                .map(|no| (tenant.no, *no)),
        )
    };
    names.webhooks = loaded
        .values()
        .flat_map(|tenant| selected(tenant))
        .collect();
    let whole = Vec::from_iter(
        loaded
            .values()
            .filter(|it| it.selection.webhooks().is_none())
            .map(|it| it.no),
    );

    let early = ahead.answer(&mut names)?;
    let [webhooks, named, by_id, by_seq] = names.statements();
    let all_webhooks = set_wise!(sql!("turn", "all_webhooks"), whole, |tenant| [tenant]);
    let [all_webhooks, late @ ..] = connection
        .run_all(&[all_webhooks, webhooks, named, by_id, by_seq])
        .await?;

    for row in &all_webhooks {
        owner(&mut loaded, row.try_get(0)?)?
            .webhooks
            .push(webhook(row, &mut addresses)?);
    }
    // What was read ahead may be of a tenant whose lock was not had, or for an input that the turn has left out.
    for [webhooks, named, by_id, by_seq] in [early, late] {
        for row in &webhooks {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            let no = row.try_get(1)?;
            if tenant
                .selection
                .webhooks()
                .is_some_and(|selected| selected.contains(&no))
            {
                tenant.webhooks.push(webhook(row, &mut addresses)?);
            }
        }
        for row in &named {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            tenant.named.push(addresses.named(row)?);
        }
        for row in by_id.iter().chain(&by_seq) {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            tenant.prior_events.push(events::prior_event(row)?);
        }
    }
    Ok((
        loaded.into_values().map(|tenant| *tenant).collect(),
        addresses,
    ))
}

/// Completes each tenant's selection.
async fn look_up(connection: &Connection, loaded: &mut Tenants) -> Result<(), Error> {
    let of_tenant = |tenant: &Loaded| {
        Vec::from_iter(tenant.selection.lookups().iter().map(|it| (tenant.no, *it)))
    };
    let lookups: Vec<_> = loaded
        .values()
        .flat_map(|tenant| of_tenant(tenant))
        .collect();
    if lookups.is_empty() {
        return Ok(());
    }
    let statement = |list, sql| {
        let own = Vec::from_iter(
            (0i32..)
                .zip(&lookups)
                .filter(|(_, (_, lookup))| lookup.list == list),
        );
        set_wise!(sql, own, |(position, (tenant, lookup))| [
            position,
            *tenant,
            lookup.from,
            lookup.limit as i64
        ])
    };
    let statements = [
        statement(List::Chores, sql!("turn", "chores")),
        statement(List::Sends, sql!("turn", "sends")),
        statement(List::IdleSends, sql!("turn", "idle_sends")),
        statement(List::Paced, sql!("turn", "paced")),
    ];
    let mut found = vec![vec![]; lookups.len()];
    for row in connection.run_all(&statements).await?.iter().flatten() {
        found[row.try_get::<_, i32>(0)? as usize].push((row.try_get(1)?, row.try_get(2)?));
    }
    for ((tenant, lookup), found) in lookups.into_iter().zip(found) {
        owner(loaded, tenant)?.selection.supply(lookup, &found);
    }
    Ok(())
}

fn webhook(
    row: &Row,
    addresses: &mut Addresses,
) -> Result<(WebhookNo, WebhookConfig, Option<WebhookState>), Error> {
    let config = WebhookConfig {
        max_concurrency: row.try_get::<_, i32>(2)? as u32,
        url_version: row.try_get(3)?,
        options: row.try_get::<_, Json<_>>(4)?.0,
        deleted: row.try_get(5)?,
    };
    let pace_rank = row.try_get::<_, Option<i64>>(10)?.map(PaceRank);
    let schedule = WebhookSchedule {
        times: locks::schedule(row, 7)?,
        pace_rank,
        pull_at: row.try_get(11)?,
    };
    let state = row
        .try_get::<_, Option<Json<WebhookState>>>(6)?
        .map(|Json(state)| WebhookState { schedule, ..state });
    let (tenant, no) = (row.try_get(0)?, row.try_get(1)?);
    addresses.webhook_states.extend(
        row.try_get::<_, Option<Ctid>>(12)?
            .map(|address| ((tenant, no), address)),
    );
    Ok((no, config, state))
}

fn owner(loaded: &mut Tenants, tenant: TenantNo) -> Result<&mut Loaded, Error> {
    Ok(loaded
        .get_mut(&tenant)
        .ok_or_else(|| Error::Unreadable("a row of a tenant that is not locked".into()))?)
}
