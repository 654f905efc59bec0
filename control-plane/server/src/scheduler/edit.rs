//! Changes by hand: a caller's own statements and a turn, in one transaction under the tenant's lock.

use std::time::{Duration, Instant};

use malote_rules::decisions::{Answer, Command, Input, Reply};
use malote_rules::domain::{TenantId, TenantNo, Time, WebhookNo};
use malote_rules::planner::timing::{LONGEST_LOCK_BACKOFF, WAITING_TURN_TIMEOUT};
use malote_store::idempotency::Call;
use malote_store::timeouts::LOCK_TIMEOUT;
use malote_store::{self as store, Connection, Database};
use tokio::time::timeout;

use super::gates::Pass;
use super::turn::{Played, Turn};
use super::{Error, Leased, Scheduler, lock, on_own_thread, panicked};

/// How long an edit waits for its lock before it counts as one of [`EDITS_WAITING`].
const FIRST_LOCK_WAIT: Duration = Duration::from_millis(20);

/// A transaction that holds one tenant's lock. Dropping it rolls it back.
pub struct Edit {
    turn: SoloTurn,
    changed_tenant: bool,
    changed_webhook: Option<WebhookNo>,
}

/// A turn outside any batch, which has waited for its locks.
pub(super) struct SoloTurn {
    pub turn: Turn,
    scheduler: Scheduler,
    _passes: Vec<Pass>,
}

impl Scheduler {
    /// Waits for a tenant's lock. `None` if there is no such tenant.
    pub async fn edit(&self, tenant: &TenantId) -> Result<Option<Edit>, Error> {
        self.edit_through(&self.0.database, tenant, LOCK_TIMEOUT)
            .await
    }

    /// The same for a change that needs no table but its shard's, and so can go straight to that shard's node. It fails
    /// with [`Error::Busy`] once it has waited for `patience`.
    pub async fn edit_on_node(
        &self,
        tenant: &TenantId,
        patience: Duration,
    ) -> Result<Option<Edit>, Error> {
        self.edit_through(&self.0.database.clone().on_node(), tenant, patience)
            .await
    }

    async fn edit_through(
        &self,
        database: &Database,
        id: &TenantId,
        patience: Duration,
    ) -> Result<Option<Edit>, Error> {
        loop {
            let in_shard = database.for_shard(database.shard_of(id).await?);
            let turn = self
                .solo_turn(&in_shard, std::slice::from_ref(id), patience)
                .await?;
            if !turn.turn.locked().is_empty() {
                return Ok(Some(Edit {
                    turn,
                    changed_tenant: false,
                    changed_webhook: None,
                }));
            }
            drop(turn);
            if !database.reroute(id).await? {
                return Ok(None);
            }
        }
    }

    /// Waits for the locks of these tenants, which are in order and in the shard that `database` is for.
    pub(super) async fn solo_turn(
        &self,
        database: &Database,
        tenants: &[TenantId],
        patience: Duration,
    ) -> Result<SoloTurn, Error> {
        let begin =
            async |wait| match Turn::begin(self, database.connect().await?, tenants, wait, &[])
                .await
            {
                Err(error) if error.is_lock_timeout() => Ok(None),
                turn => turn.map(|turn| Some(turn).filter(|turn| turn.missed().next().is_none())),
            };
        let locked = async {
            let passes = self.0.edits.pass_all(tenants).await;
            let mut turn = begin(Some(FIRST_LOCK_WAIT)).await?;
            loop {
                if let Some(turn) = turn {
                    return Ok(SoloTurn {
                        turn,
                        scheduler: self.clone(),
                        _passes: passes,
                    });
                }
                // Only a few may wait for longer on a connection, or the tenants of a frozen replica would take the
                // pool. The others look in now and then.
                let permit = timeout(LONGEST_LOCK_BACKOFF, self.0.lock_waits.acquire()).await;
                turn = begin(permit.is_ok().then_some(WAITING_TURN_TIMEOUT)).await?;
            }
        };
        timeout(patience, locked).await.unwrap_or(Err(Error::Busy))
    }
}

impl SoloTurn {
    /// Carries out the inputs and commits. Returns their answers, and the leases for a consumer.
    pub async fn play(self, inputs: Vec<Input>) -> Result<(Vec<Answer>, Vec<Leased>), Error> {
        // A caller that hung up at the commit would otherwise leave the leases unsent.
        let played = on_own_thread(async move {
            let Self {
                turn,
                scheduler,
                _passes,
            } = self;
            let (shared, shard) = (&*scheduler.0, scheduler.shard(turn.connection().shard()));
            let waiting = lock(&shard.planner)
                .outcomes_waiting(&Vec::from_iter(turn.tenants().cloned()), None);
            let Played {
                answers,
                progress,
                pulled,
            } = turn
                .play(&Vec::from_iter(&inputs), shared.settings, waiting)
                .await?;
            lock(&shard.planner).note(progress, Instant::now());
            shared.wake.notify_one();
            Ok((answers, pulled))
        });
        played.await.map_err(panicked)?
    }
}

impl Edit {
    /// For the caller's own statements.
    pub fn connection(&self) -> &Connection {
        self.turn.turn.connection()
    }

    /// The locked tenant.
    pub fn tenant(&self) -> TenantNo {
        self.turn.turn.locked()[0].no
    }

    /// The database's time when the lock was had.
    pub fn now(&self) -> Time {
        self.turn.turn.now()
    }

    /// Must be called if the tenant's row was changed. The turn then follows the change.
    pub fn changed_tenant(&mut self) {
        self.changed_tenant = true;
    }

    /// The same if a webhook was created, changed or deleted. An edit does that to one at most.
    pub fn changed_webhook(&mut self, webhook: WebhookNo) {
        self.changed_webhook = Some(webhook);
    }

    /// Has the delivery that the first command creates stored as what this call has made. Only the turn knows its id.
    pub fn creates_for(&mut self, call: Option<Call>) {
        self.turn.turn.call = call;
    }

    /// Carries out the commands and commits.
    pub async fn commit(mut self, commands: Vec<Command>) -> Result<Vec<Reply>, Error> {
        let (tenant, count) = (self.turn.turn.locked()[0].id.clone(), commands.len());
        if let Some(webhook) = self.changed_webhook {
            store::webhooks::subscriptions::note_change(self.connection(), self.tenant(), webhook)
                .await?;
        }
        if self.changed_tenant || self.changed_webhook.is_some() {
            self.turn.turn.reread().await?;
        }
        let commands = commands
            .into_iter()
            .chain(self.changed_webhook.map(Command::Reconfigure));
        let (answers, _) = self
            .turn
            .play(
                commands
                    .map(|it| Input::Command(tenant.clone(), Box::new(it)))
                    .collect(),
            )
            .await?;
        let reply = |answer| {
            if let Answer::Reply(reply) = answer {
                reply
            } else {
                Reply::Done
            }
        };
        Ok(answers.into_iter().take(count).map(reply).collect())
    }

    /// Leases up to so many of a webhook's deliveries to a consumer, and commits.
    pub async fn pull(self, webhook: WebhookNo, most: u32) -> Result<Vec<Leased>, Error> {
        let input = Input::Command(
            self.turn.turn.locked()[0].id.clone(),
            Box::new(Command::Pull(webhook, most)),
        );
        Ok(self.turn.play(vec![input]).await?.1)
    }

    /// Goes on without a turn, for a change that no turn has to follow.
    pub fn into_connection(self) -> Connection {
        self.turn.turn.into_connection()
    }
}
