//! The loop of one turn. The scheduler, the simulation and the seeded histories all run it.
//!
//! The loop reads through [`Tables`], which PostgreSQL and the simulation's memory both implement.
//! It writes nothing: the caller holds the tenants' locks, and commits the changes afterwards.

use crate::decisions::fleet::Credit;
use crate::decisions::{Answer, Changes, Input, Loaded, Moment, Scan, Selection, Settings, Window};
use crate::domain::{Pending, TenantConfig, TenantId, TenantState, Time};

/// The stored rows of the tenants that one turn has locked.
pub trait Tables {
    /// Why a read failed.
    type Error;

    /// The locked tenants.
    fn tenants(&self) -> impl Iterator<Item = (&TenantId, &TenantState, &TenantConfig)>;

    /// Completes the selections, which are in the order of [`Tables::tenants`], and loads the
    /// selected webhooks and the rows that the inputs name. A turn calls this once.
    fn load(
        &mut self,
        selections: Vec<Selection>,
        inputs: &[&Input],
        settings: Settings,
        now: Time,
    ) -> impl Future<Output = Result<Vec<Loaded>, Self::Error>> + Send;

    /// Returns the rows of the queue that each scan finds, in the order of the scans.
    fn scan(
        &mut self,
        scans: &[Scan],
    ) -> impl Future<Output = Result<Vec<Vec<Pending>>, Self::Error>> + Send;
}

/// What a turn has decided.
pub struct Decided {
    /// One answer for each input.
    pub answers: Vec<Answer>,
    /// The changes of each locked tenant, which the caller has to commit.
    pub changes: Vec<Changes>,
}

/// Carries out the inputs and then the work that is due, taking leases from `credit`.
pub async fn decide<T: Tables>(
    tables: &mut T,
    inputs: &[&Input],
    settings: Settings,
    moment: &Moment,
    credit: &mut Credit,
) -> Result<Decided, T::Error> {
    let selections = Selection::of_all(tables.tenants(), inputs, settings, moment, credit);
    let loaded = tables
        .load(selections, inputs, settings, moment.now)
        .await?;
    let mut window = Window::open(settings, moment, loaded);
    let answers = inputs.iter().map(|input| window.apply(input)).collect();
    loop {
        let scans = window.decide(credit);
        if scans.is_empty() {
            let changes = window.close();
            return Ok(Decided { answers, changes });
        }
        let found = tables.scan(&scans).await?;
        for (scan, rows) in scans.iter().zip(found) {
            window.supply(scan, rows);
        }
    }
}
