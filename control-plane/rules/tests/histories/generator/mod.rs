//! Makes up a history: random policies, traffic, faults and changes, and then a recovery.

use fastrand::Rng;
use malote_rules::decisions::{Command, Grant, Input, Resend};
use malote_rules::domain::*;
use malote_rules::simulation::{Response, Simulation, Turn};

use super::invariants::Ledger;
use super::{forecast, summary};

/// How many things happen before the recovery.
const HAPPENINGS: usize = 20;

pub struct History {
    seed: u64,
    random: Rng,
    simulation: Simulation,
    ledger: Ledger,
    /// The share of requests that fail at present.
    failing: f64,
    /// The share of leases that dispatchers mishandle.
    mishaps: f64,
    events: Vec<(TenantNo, Event)>,
}

impl History {
    /// A history whose turns load about `window` rows at a time.
    pub fn new(seed: u64, window: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut simulation = Simulation::new(seed);
        (simulation.settings.window, simulation.settings.share) = (window, window);
        simulation.settings.lease_margin_ms = 100;
        simulation.settings.retention_ms = pick(&mut random, [2 * SECOND, DAY, DAY, DAY]);
        simulation.concurrency = pick(&mut random, [1, 3, 8, 100]);
        for _ in 0..pick(&mut random, [1, 1, 2]) {
            let webhooks: Vec<_> = (0..pick(&mut random, [1, 1, 2, 4]))
                .map(|_| pick(&mut random, [1, 3, 32]))
                .collect();
            simulation.add_tenant(policy(&mut random), &webhooks);
        }
        let (failing, mishaps) = (
            pick(&mut random, [0.3, 0.7, 1.0]),
            pick(&mut random, [0.0, 0.1, 0.5]),
        );
        Self {
            seed,
            random,
            simulation,
            ledger: Ledger::default(),
            failing,
            mishaps,
            events: vec![],
        }
    }

    /// Plays it to its end, and shows each turn to `watch`.
    pub fn play(mut self, mut watch: impl FnMut(Turn, &Simulation)) {
        for _ in 0..HAPPENINGS {
            self.happen();
            // Without a wait, several things meet in one turn.
            if let Some(wait) = pick(
                &mut self.random,
                [None, Some(0), Some(10), Some(100), Some(400)],
            ) {
                self.run(wait, &mut watch);
                if self.random.u8(..8) == 0 {
                    forecast::check(&self.simulation);
                }
            }
        }
        self.run(0, &mut watch);
        self.recover(&mut watch);
        self.ledger.check_the_end(&self.simulation);
    }

    fn run(&mut self, ms: u64, watch: &mut impl FnMut(Turn, &Simulation)) {
        let until = self.simulation.now().plus(ms);
        while let Some(turn) = self.simulation.step(until) {
            self.ledger.check(&turn, &self.simulation);
            for tenant in &turn.changes {
                summary::check(self.simulation.tenant(tenant.no));
                self.events
                    .extend(tenant.events.iter().map(|event| (tenant.no, event.clone())));
                tenant
                    .grants
                    .iter()
                    .for_each(|grant| self.respond(&tenant.id, grant));
            }
            watch(turn, &self.simulation);
        }
    }

    /// Receivers and dispatchers are well again, and owners end every pause, also one that the last faults bring on.
    fn recover(&mut self, watch: &mut impl FnMut(Turn, &Simulation)) {
        (self.failing, self.mishaps) = (0.0, 0.0);
        self.simulation.held = false;
        self.simulation.concurrency = self.simulation.concurrency.max(1);
        for _ in 0..4 {
            for tenant in self.simulation.tenants().to_vec() {
                if !tenant.config.plan_has_webhooks {
                    self.simulation
                        .edit(tenant.no, |setup| setup.plan_has_webhooks = true);
                }
                for (webhook, _) in tenant
                    .webhooks
                    .iter()
                    .filter(|(_, state)| state.paused.is_some())
                {
                    self.command(tenant.no, Command::Reactivate(*webhook));
                }
            }
            self.run(HOUR, watch);
        }
    }

    fn respond(&mut self, tenant: &TenantId, grant: &Grant) {
        let random = &mut self.random;
        let failure = pick(random, [500, 500, 500, 500, 500, 503, 422, 410]);
        let code = if random.f64() < self.failing {
            failure
        } else {
            200
        };
        let answer = Response::Status {
            code,
            after_ms: pick(random, [1, 20, 90]),
            retry_after_ms: random.u64(..500),
        };
        let mut response = answer;
        if random.f64() < self.mishaps {
            response = pick(
                random,
                [
                    Response::Lost,
                    Response::Lost,
                    Response::HandBack,
                    Response::Refused,
                    Response::Timeout,
                    answer,
                ],
            );
            // A late or repeated outcome, which may come before or after the lease runs out.
            if let (true, (_, Some(outcome))) = (random.bool(), answer.outcome(grant)) {
                self.simulation.submit(
                    random.u64(90..400),
                    Input::Outcomes(tenant.clone(), vec![outcome]),
                );
            }
        }
        self.simulation.respond(tenant, grant, response);
    }

    fn happen(&mut self) {
        let random = &mut self.random;
        let tenant = TenantNo(random.i32(0..self.simulation.tenants().len() as i32));
        let webhook = WebhookNo(pick(random, [0, 0, 1]));
        match random.u8(..40) {
            0..16 => self.publish(tenant),
            16..18 => self.command(tenant, Command::Pause(webhook)),
            18..22 => self.command(tenant, Command::Reactivate(webhook)),
            22 => self.command(tenant, Command::Test(webhook, NewEvent::default())),
            23 => self.command(tenant, Command::Expire),
            24..28 => self.act_on_a_delivery(tenant),
            28..30 => self.resend(webhook),
            30..32 => self.failing = pick(random, [0.0, 0.3, 1.0]),
            32 => self.simulation.held = !self.simulation.held,
            33 => self.simulation.concurrency = pick(random, [0, 1, 8, 100]),
            _ => self.reconfigure(tenant, webhook),
        }
    }

    fn publish(&mut self, tenant: TenantNo) {
        let random = &mut self.random;
        let events = (0..pick(random, [1, 1, 2, 6])).map(|_| {
            let ordering_key =
                pick(random, [None, Some("a"), Some("a"), Some("b")]).map(Into::into);
            NewEvent {
                ordering_key,
                bulk: random.u8(..5) == 0,
                ..NewEvent::default()
            }
        });
        self.simulation.publish(0, tenant, events);
    }

    fn act_on_a_delivery(&mut self, tenant: TenantNo) {
        let rows: Vec<_> = self
            .simulation
            .tenant(tenant)
            .queues
            .values()
            .flat_map(|table| table.rows())
            .collect();
        if let Some(id) = self.random.choice(rows).map(|row| row.delivery.id) {
            let command = pick(
                &mut self.random,
                [
                    Command::Cancel,
                    Command::Cancel,
                    Command::Retry,
                    Command::Erase,
                ],
            );
            self.command(tenant, command(id));
        }
    }

    fn resend(&mut self, webhook: WebhookNo) {
        let Some((tenant, event)) = self.random.choice(&self.events).cloned() else {
            return;
        };
        let origin = pick(
            &mut self.random,
            [Origin::Redelivery(event.seq), Origin::Replay(event.seq)],
        );
        self.command(
            tenant,
            Command::Resend(Resend {
                webhook,
                event,
                origin,
                body: None,
                bulk: false,
                replay: None,
            }),
        );
    }

    fn reconfigure(&mut self, tenant: TenantNo, webhook: WebhookNo) {
        let random = &mut self.random;
        self.simulation.edit(tenant, |config| {
            match (random.u8(..12), config.webhooks.get_mut(&webhook)) {
                (0, Some(subscription)) => subscription.deleted = true,
                (1, _) => config.plan_has_webhooks = false,
                (2..5, _) => config.plan_has_webhooks = true,
                (5..7, Some(subscription)) => subscription.url_version += 1,
                (7, Some(subscription)) => subscription.max_concurrency = pick(random, [1, 3, 32]),
                (8, _) => {
                    config.policy = Policy {
                        retention_ms: Some(5 * SECOND),
                        ..policy(random)
                    }
                }
                _ => config.policy = policy(random),
            }
        });
    }

    fn command(&mut self, tenant: TenantNo, command: Command) {
        self.simulation.submit(
            0,
            Input::Command(self.simulation.tenant(tenant).id.clone(), command.into()),
        );
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "in the history with seed {}, at {} ms",
                self.seed,
                self.simulation.now().since(Simulation::START)
            );
        }
    }
}

fn policy(random: &mut Rng) -> Policy {
    let breaker = BreakerPolicy {
        failures: random.u32(1..5),
        cooldown_ms: pick(random, [100, 600]),
        mode: pick(random, [Waiting::Hold, Waiting::Spend]),
        notify: random.bool(),
    };
    let pace = Pace {
        deliveries: random.u32(1..5),
        per_ms: pick(random, [100, 500]),
    };
    Policy {
        timeout_ms: 100,
        retry_delays_ms: (0..random.usize(..4))
            .map(|_| pick(random, [10, 150, 700]))
            .collect(),
        jitter: pick(random, [0.0, 0.1]),
        ordering: pick(
            random,
            [
                None,
                Some(Waiting::Hold),
                Some(Waiting::Spend),
                Some(Waiting::Spend),
            ],
        ),
        pace: pick(random, [None, None, Some(pace)]),
        breaker: pick(random, [None, Some(breaker), Some(breaker)]),
        pause_after_failed_deliveries: pick(random, [None, None, Some(4)]),
        pause_after_failing_ms: pick(random, [None, None, Some(SECOND)]),
        pause_on_gone: random.u8(..4) == 0,
        while_paused: pick(random, [WhilePaused::Hold, WhilePaused::Drop]),
        ..Policy::durable()
    }
}

pub fn pick<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}
