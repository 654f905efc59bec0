//! The physical addresses (`ctid`) of the rows that a turn has read. With them the turn changes
//! those rows without searching an index again.

use std::hash::Hash;

use foldhash::HashMap;
use malote_rules::domain::{DeliveryId, TenantNo, WebhookNo};

use crate::Error;
use crate::values::Ctid;

/// The addresses stay valid, because nothing moves a row while the turn holds its tenant's lock.
#[derive(Default)]
pub struct Addresses {
    pub(super) tenant_states: HashMap<TenantNo, Ctid>,
    pub(super) webhook_states: HashMap<(TenantNo, WebhookNo), Ctid>,
    pub(super) deliveries: HashMap<(TenantNo, DeliveryId), Ctid>,
}

/// Looks up the addresses of some rows, in the order of the rows.
pub(super) fn of<Key: Eq + Hash>(
    read: &HashMap<Key, Ctid>,
    rows: impl Iterator<Item = Key>,
) -> Result<Vec<Ctid>, Error> {
    let unread = || Error::Unreadable("a turn changes a row that it has not read".into());
    rows.map(|row| read.get(&row).copied().ok_or_else(unread))
        .collect()
}
