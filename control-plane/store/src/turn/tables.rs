//! PostgreSQL's side of the turn's loop.

use std::mem::take;

use malote_rules::decisions::{Input, Loaded, Scan, Selection, Settings};
use malote_rules::domain::{Pending, TenantConfig, TenantId, TenantState, Time};
use malote_rules::turn::Tables;

use super::addresses::Addresses;
use super::load::load;
use super::locks::Locked;
use super::named::ReadAhead;
use super::queue;
use crate::{Connection, Error};

/// The rows of a turn's tenants, read through the transaction that holds their locks.
pub struct LockedTables<'a> {
    connection: &'a Connection,
    /// Loading moves the tenants and the rows that were read ahead into the window.
    tenants: Vec<(Locked, TenantConfig)>,
    ahead: ReadAhead,
    addresses: Addresses,
}

impl<'a> LockedTables<'a> {
    /// The tables of the tenants that `connection` has locked.
    pub fn new(
        connection: &'a Connection,
        tenants: Vec<(Locked, TenantConfig)>,
        ahead: ReadAhead,
    ) -> Self {
        Self {
            connection,
            tenants,
            ahead,
            addresses: Addresses::default(),
        }
    }

    /// Ends the reading. The commit needs the addresses of the rows that were read.
    pub fn into_addresses(self) -> Addresses {
        self.addresses
    }
}

impl Tables for LockedTables<'_> {
    type Error = Error;

    fn tenants(&self) -> impl Iterator<Item = (&TenantId, &TenantState, &TenantConfig)> {
        self.tenants
            .iter()
            .map(|(tenant, config)| (&tenant.id, &tenant.state, config))
    }

    async fn load(
        &mut self,
        selections: Vec<Selection>,
        inputs: &[&Input],
        settings: Settings,
        now: Time,
    ) -> Result<Vec<Loaded>, Error> {
        let tenants = take(&mut self.tenants)
            .into_iter()
            .zip(selections)
            .map(|((tenant, config), selection)| (tenant, config, selection))
            .collect();
        let ahead = take(&mut self.ahead);
        let (loaded, addresses) =
            load(self.connection, tenants, inputs, (settings, now), ahead).await?;
        self.addresses = addresses;
        Ok(loaded)
    }

    async fn scan(&mut self, scans: &[Scan]) -> Result<Vec<Vec<Pending>>, Error> {
        queue::scan(self.connection, scans, &mut self.addresses).await
    }
}
