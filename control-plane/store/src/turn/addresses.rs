//! Where the rows are that a turn has read, so that it changes them without another look at an index.

use std::hash::Hash;

use foldhash::HashMap;
use malote_rules::domain::{DeliveryId, TenantNo, WebhookNo};

use crate::Error;
use crate::values::Ctid;

/// Nothing moves these rows while the turn has their tenant's lock.
#[derive(Default)]
pub struct Addresses {
    pub(super) tenant_states: HashMap<TenantNo, Ctid>,
    pub(super) webhook_states: HashMap<(TenantNo, WebhookNo), Ctid>,
    pub(super) deliveries: HashMap<(TenantNo, DeliveryId), Ctid>,
}

/// Those of some rows, in their order.
pub(super) fn of<Key: Eq + Hash>(
    read: &HashMap<Key, Ctid>,
    rows: impl Iterator<Item = Key>,
) -> Result<Vec<Ctid>, Error> {
    let unread = || Error::Unreadable("a turn changes a row that it has not read".into());
    rows.map(|row| read.get(&row).copied().ok_or_else(unread))
        .collect()
}
