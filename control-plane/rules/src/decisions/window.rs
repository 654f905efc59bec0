//! The steps of one turn. [`crate::turn::decide`] takes them in order.

use foldhash::HashMap;

use super::changes::Changes;
use super::context::{Moment, Settings};
use super::fleet::Credit;
use super::input::{Answer, Input, Reply};
use super::tenant::{Loaded, Scan, Tenant};
use super::{fairness, publishing};
use crate::domain::{Amount, Pending, TenantId};

/// After this many rounds of scans a turn starts no further chores. Without a limit it might never
/// finish, because ending one delivery can make another due.
const TURN_ROUNDS: u32 = 3;

/// The locked tenants of one turn, with as much of their queues as it needs.
pub struct Window {
    settings: Settings,
    tenants: Vec<Tenant>,
    positions: HashMap<TenantId, usize>,
    /// How many rounds of chores and scans have begun.
    round: u32,
    /// Whether the turn has granted its leases, which it does once.
    leased: bool,
}

impl Window {
    /// Begins a turn. If an input names a tenant that is not among these, the turn takes it that
    /// the tenant does not exist.
    pub fn open(settings: Settings, moment: &Moment, tenants: Vec<Loaded>) -> Self {
        let positions = tenants
            .iter()
            .enumerate()
            .map(|(position, tenant)| (tenant.id.clone(), position))
            .collect();
        let tenants = tenants
            .into_iter()
            .map(|tenant| Tenant::open(tenant, settings, moment))
            .collect();
        Self {
            settings,
            tenants,
            positions,
            round: 0,
            leased: false,
        }
    }

    /// Carries out an input. All inputs come before [`Window::decide`].
    pub fn apply(&mut self, input: &Input) -> Answer {
        match input {
            Input::Publish(batch) => {
                let batch: Vec<_> = batch
                    .iter()
                    .map(|it| (self.positions.get(&it.tenant).copied(), it))
                    .collect();
                publishing::publish(&mut self.tenants, &batch)
            }
            Input::Outcomes(id, outcomes) => {
                if let Some(tenant) = self.tenant(id) {
                    outcomes.iter().for_each(|outcome| tenant.conclude(outcome));
                }
                Answer::Reply(Reply::Done)
            }
            Input::Command(id, command) => Answer::Reply(
                self.tenant(id)
                    .map_or(Reply::NoWebhook, |tenant| tenant.execute(command)),
            ),
        }
    }

    /// Does what is due, taking leases from `credit`, and returns the scans for the rows that it
    /// lacks. The caller must [`Window::supply`] those rows and call again, until no scan is left.
    pub fn decide(&mut self, credit: &mut Credit) -> Vec<Scan> {
        if !self.leased {
            credit.refresh();
            if self.round < TURN_ROUNDS {
                self.round += 1;
                let mut scans = self.do_chores(credit);
                scans.extend(self.settle_keys());
                if !scans.is_empty() {
                    return scans;
                }
            }
            self.settle_keys();
            fairness::serve(&mut self.tenants, credit, self.settings.window);
            self.leased = true;
        }
        self.settle_keys()
    }

    /// Takes the rows that a scan found, in the scan's order.
    pub fn supply(&mut self, scan: &Scan, rows: Vec<Pending>) {
        if let Some(tenant) = self.tenant(&scan.tenant_id) {
            tenant.supply(scan, rows);
        }
    }

    /// Ends the turn.
    pub fn close(self) -> Vec<Changes> {
        self.tenants.into_iter().map(Tenant::close).collect()
    }

    /// Does the chores that the loaded rows allow, and returns the scans for what else is due. All
    /// scans for chores share one window's worth of rows, and all scans for sends share another.
    fn do_chores(&mut self, credit: &Credit) -> Vec<Scan> {
        let mut chores = vec![];
        let mut sends = vec![];
        for [of_chores, of_sends] in self
            .tenants
            .iter_mut()
            .map(|tenant| tenant.do_chores(credit))
        {
            chores.extend(of_chores);
            sends.extend(of_sends);
        }
        Scan::share_out(&mut chores, self.settings.window);
        let takers = credit.room(Amount::default()).quick
            + self.tenants.iter().map(Tenant::pull_room).sum::<usize>();
        Scan::share_out(&mut sends, self.settings.window.min(takers));
        chores.extend(sends);
        chores
    }

    /// Frees the first delivery of each ordering key that has changed, where that delivery is
    /// loaded, and returns the scans for the other keys. A turn does not end while any is left.
    fn settle_keys(&mut self) -> Vec<Scan> {
        self.tenants
            .iter_mut()
            .flat_map(Tenant::settle_keys)
            .collect()
    }

    fn tenant(&mut self, id: &TenantId) -> Option<&mut Tenant> {
        self.tenants.get_mut(*self.positions.get(id)?)
    }
}
