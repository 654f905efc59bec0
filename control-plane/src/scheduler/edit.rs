//! Changes by hand: a caller's own statements and a turn, in one transaction under the tenant's lock.

use std::time::Duration;

use super::turn::Turn;
use super::{Error, Scheduler};
use crate::domain::{TenantId, TenantNo, Time};
use crate::limits;
use crate::rules::{Answer, Command, Input, Reply};
use crate::store::{self, Connection};

/// A transaction that holds one tenant's lock. Dropping it rolls it back.
pub struct Edit {
    turn: Turn,
    scheduler: Scheduler,
}

impl Scheduler {
    /// Waits for a tenant's lock. `None` if there is no such tenant.
    pub async fn edit(&self, tenant: &TenantId) -> Result<Option<Edit>, Error> {
        self.edit_within(tenant, limits::LOCK_TIMEOUT).await
    }

    /// The same, but fails with [`Error::Busy`] once it has waited for `patience`.
    pub async fn edit_within(&self, tenant: &TenantId, patience: Duration) -> Result<Option<Edit>, Error> {
        let turn = Turn::begin(self, &self.0.database, &vec![tenant.clone()], Some(patience)).await?;
        Ok((!turn.locks.tenants.is_empty()).then(|| Edit { turn, scheduler: self.clone() }))
    }
}

impl Edit {
    /// For the caller's own statements.
    pub fn connection(&self) -> &Connection {
        &self.turn.connection
    }

    /// The locked tenant.
    pub fn tenant(&self) -> TenantNo {
        self.turn.locks.tenants[0].no
    }

    /// The database's time when the lock was had.
    pub fn now(&self) -> Time {
        self.turn.locks.now
    }

    /// Must be called if the tenant's or a webhook's row was changed. The turn then follows the change.
    pub fn reconfigured(&mut self) {
        self.turn.reconfigured = true;
    }

    /// Carries out the commands and commits.
    pub async fn commit(self, commands: Vec<Command>) -> Result<Vec<Reply>, Error> {
        if self.turn.reconfigured {
            store::turn::restamp(self.connection(), self.tenant()).await?;
        }
        let tenant = &self.turn.locks.tenants[0].id;
        let inputs: Vec<_> =
            commands.into_iter().map(|command| Input::Command(tenant.clone(), Box::new(command))).collect();
        // In a task of its own, because a caller that hangs up at the commit would leave the leases unsent.
        let turn = tokio::spawn(async move {
            let answers = self.turn.play(&inputs.iter().collect::<Vec<_>>()).await;
            self.scheduler.0.wake.notify_one();
            answers
        });
        let answers = turn.await.map_err(|_| store::Error::Unreadable("a turn panicked on it".into()))??;
        Ok(answers
            .into_iter()
            .map(|answer| if let Answer::Reply(reply) = answer { reply } else { Reply::Done })
            .collect())
    }

    /// Goes on without a turn, for a tenant that is being deleted.
    pub fn into_connection(self) -> Connection {
        self.turn.connection
    }
}
