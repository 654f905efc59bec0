//! How a webhook stands under its tenant's policy and plan: the owner of its pause, breaker, health and rate.

use super::breaker::{self, Phase};
use super::pause::{self, Intake};
use super::{rate, reach};
use crate::domain::{
    Attempt, Breaker, CancelReason, DispatcherTag, Lease, Notice, PauseReason, Reach, SECOND, Seq,
    TenantConfig, Time, Waiting, WebhookConfig, WebhookState,
};

/// An answer within this is quick.
const QUICK_ANSWER_MS: u64 = SECOND;
/// For how long after a quick answer a webhook may take more of the fleet than others.
const QUICK_FOR_MS: u64 = 2 * SECOND;

/// A webhook during a turn, without its deliveries.
pub struct Standing {
    config: WebhookConfig,
    tenant: TenantConfig,
    now: Time,
    /// Its `backlog`, `schedule` and `expired` belong to others, and are at their defaults here.
    state: WebhookState,
}

/// An attempt that was sent and failed.
#[derive(Clone, Copy)]
pub struct Failure {
    pub status: Option<u16>,
    pub ended_at: Time,
    /// Whether it was the breaker's probe.
    pub probe: bool,
    pub receiver_at_fault: bool,
    /// Whether the fault may yet prove to be its dispatcher's. The breaker then waits for the next attempt.
    pub in_doubt: bool,
}

impl Standing {
    /// Takes up a webhook's state.
    pub fn new(
        mut state: WebhookState,
        config: WebhookConfig,
        tenant: TenantConfig,
        now: Time,
    ) -> Self {
        if tenant.policy.breaker.is_none() {
            state.breaker = Breaker::default();
        }
        rate::forget_old(&mut state.starts, config.options.rate_limit, now);
        Self {
            config,
            tenant,
            now,
            state,
        }
    }

    /// Gives the state back, noting whether the webhook is left with anything pending.
    pub fn close(mut self, any_pending: bool) -> WebhookState {
        self.state.health.note_pending(any_pending, self.now);
        self.state
    }

    /// The webhook's own settings.
    pub fn config(&self) -> &WebhookConfig {
        &self.config
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.state.paused.is_some()
    }

    /// Where its breaker stands.
    pub fn phase(&self) -> Phase {
        Phase::of(&self.state.breaker, self.now)
    }

    /// How many successes it has ever had.
    pub fn successes(&self) -> u64 {
        self.state.health.successes
    }

    /// Goes up with each new URL, template and reactivation.
    pub fn epoch(&self) -> u32 {
        self.state.health.epoch
    }

    /// Which dispatchers get through to it.
    pub fn reach(&self) -> &Reach {
        &self.state.reach
    }

    /// Whether it has lately answered quickly, so that a slot given to it will soon be free again.
    pub fn is_quick(&self) -> bool {
        self.state
            .reach
            .quick_until
            .is_some_and(|until| self.now < until)
    }

    /// Why it keeps no deliveries at present, if so.
    pub fn dropping(&self) -> Option<CancelReason> {
        if self.config.deleted {
            return Some(CancelReason::Deleted);
        }
        pause::dropping(self.state.paused?, &self.tenant)
    }

    /// What it does with a new event at present.
    pub fn intake(&self) -> Intake {
        if self.config.deleted {
            Intake::Refuse
        } else {
            Intake::of(self.state.paused, &self.tenant)
        }
    }

    /// Until when attempts that fall due are spent unsent, a hold of the fleet aside.
    pub fn spends_until(&self) -> Option<Time> {
        match self.phase() {
            Phase::Cooling(until) if !self.is_paused() && self.breaker_has_mode(Waiting::Spend) => {
                Some(until)
            }
            _ => None,
        }
    }

    /// Whether followers' attempts fall due, a hold of the fleet aside. They do not while everything waits at no cost:
    /// for a pause, for a probe, or for a breaker that holds.
    pub fn followers_fall_due(&self) -> bool {
        !self.is_paused()
            && match self.phase() {
                Phase::Closed => true,
                Phase::Cooling(_) | Phase::Cooled => self.breaker_has_mode(Waiting::Spend),
                Phase::Probing => false,
            }
    }

    /// How many more requests its rate limit allows now.
    pub fn rate_room(&self) -> usize {
        rate::room(&self.state.starts, self.config.options.rate_limit, self.now)
    }

    /// When its rate limit allows the next, if not now.
    pub fn rate_allows_at(&self) -> Option<Time> {
        rate::next_at(&self.state.starts, self.config.options.rate_limit, self.now)
    }

    /// Counts a lease against its rate limit, if it has one, and returns the time by which the request must start.
    pub fn count_lease(&mut self) -> Option<Time> {
        let options = &self.config.options;
        Some(rate::count_lease(
            &mut self.state.starts,
            options.rate_limit?,
            options.is_pulled(),
            self.now,
        ))
    }

    /// Notes when a lease's request started.
    pub fn count_start(&mut self, lease: &Lease, attempt: &Attempt) {
        if let Some(limit) = self.config.options.rate_limit {
            rate::count_start(
                &mut self.state.starts,
                limit,
                lease,
                attempt.at,
                attempt.duration_ms.into(),
            );
        }
    }

    /// Notes that it never did, perhaps because the lease came too late.
    pub fn count_unsent(&mut self, lease: &Lease, was_late: bool) {
        if let Some(limit) = self.config.options.rate_limit {
            rate::count_unsent(&mut self.state.starts, limit, lease, was_late);
        }
    }

    /// Follows a new URL or template, if it has one. Returns whether that ends a cooldown for which retries were put
    /// off.
    pub fn follow_change(&mut self) -> bool {
        let current = (self.config.url_version, self.config.options.template_tag());
        if self.config.deleted
            || (self.state.health.url_version, self.state.health.template) == current
        {
            return false;
        }
        let was_holding =
            self.state.breaker.retry_at.is_some() && self.breaker_has_mode(Waiting::Hold);
        (self.state.health.url_version, self.state.health.template) = current;
        self.start_afresh();
        was_holding
    }

    /// Pauses it, unless it is paused or deleted already. Returns how many of its `pending` deliveries that cancels,
    /// and what the tenant is told.
    pub fn pause(&mut self, reason: PauseReason, pending: u64) -> (u64, Option<Notice>) {
        if self.is_paused() || self.config.deleted {
            return (0, None);
        }
        (self.state.paused, self.state.paused_at) = (Some(reason), Some(self.now));
        let dropped = if self.dropping().is_some() {
            pending
        } else {
            0
        };
        (dropped, pause::notice(reason, dropped))
    }

    /// Ends its pause, and returns whether it had one.
    pub fn reactivate(&mut self) -> bool {
        let was_paused = self.state.paused.take().is_some();
        if was_paused {
            self.state.paused_at = None;
            self.state.health.consecutive_failures = 0;
            self.start_afresh();
        }
        was_paused
    }

    /// Notes that a delivery goes out as the breaker's probe.
    pub fn begin_probe(&mut self, seq: Seq) {
        self.state.breaker.probe = Some(seq);
    }

    /// Notes that a delivery's lease has ended, and returns whether it was the probe.
    pub fn end_probe(&mut self, seq: Seq) -> bool {
        self.state
            .breaker
            .probe
            .take_if(|probe| *probe == seq)
            .is_some()
    }

    /// Adds a request to the hourly figures.
    pub fn count_request(&mut self, failed: bool) {
        self.state.stats.count(self.now, failed);
    }

    /// Notes that a dispatcher got no answer.
    pub fn count_miss(&mut self, by: DispatcherTag, leased_at: Time) {
        reach::count_miss(&mut self.state.reach, by, leased_at);
    }

    /// Notes that a dispatcher got an answer, and returns the peer that this shows at fault.
    pub fn count_answer(
        &mut self,
        by: DispatcherTag,
        leased_at: Time,
        answer: &Attempt,
    ) -> Option<DispatcherTag> {
        let quick = u64::from(answer.duration_ms) < QUICK_ANSWER_MS;
        self.state.reach.quick_until = quick.then(|| answer.ended_at().plus(QUICK_FOR_MS));
        reach::count_answer(&mut self.state.reach, by, leased_at)
    }

    /// Counts a delivery that succeeded.
    pub fn count_success(&mut self, probe: bool, at: Time) -> Option<Notice> {
        pause::count_success(&mut self.state.health, at);
        breaker::count_success(&mut self.state.breaker, probe)
    }

    /// Keeps a failed request as the cause of its trouble.
    pub fn note_failure(&mut self, attempt: &Attempt) {
        let (failures, mut last) = (&mut self.state.health.failures, attempt.clone());
        last.erase_excerpt();
        *failures = Some((
            failures.as_ref().map_or(last.at, |(first_at, _)| *first_at),
            last,
        ));
    }

    /// Its last failed request, unless it has had a success since.
    pub fn last_failure(&self) -> Option<&Attempt> {
        self.state.health.failures.as_ref().map(|(_, last)| last)
    }

    /// Counts a failed attempt. Returns what the tenant is told, and why the webhook should pause, if it should.
    pub fn count_failure(&mut self, failure: Failure) -> (Option<Notice>, Option<PauseReason>) {
        let notice = self.count_toward_breaker(failure);
        let (health, policy) = (&mut self.state.health, &self.tenant.policy);
        (
            notice,
            pause::count_failed_attempt(health, policy, failure.status, failure.ended_at),
        )
    }

    /// Counts a delivery that ended `failed`, and says whether that calls for a pause.
    pub fn count_failed_delivery(&mut self) -> Option<PauseReason> {
        pause::count_failed_delivery(&mut self.state.health, &self.tenant.policy, self.now)
    }

    fn count_toward_breaker(&mut self, failure: Failure) -> Option<Notice> {
        let mut policy = self.tenant.policy.breaker?;
        // Requests may still be in flight at a pause or a deletion. Sending will not resume by itself after those.
        policy.notify &= !self.is_paused() && !self.config.deleted;
        let state = &mut self.state.breaker;
        if let Some(status) = failure
            .status
            .filter(|_| self.tenant.policy.gives_up_on(failure.status))
        {
            return breaker::count_rejection(state, policy, status);
        }
        // A probe that fails costs a cooldown even if its event is at fault.
        if !failure.receiver_at_fault && !failure.probe {
            return None;
        }
        breaker::count_failure(state);
        (!failure.in_doubt)
            .then(|| breaker::open_if_due(state, policy, failure.probe, failure.ended_at))?
    }

    /// Forgets how the receiver has done, and disowns the requests in flight.
    fn start_afresh(&mut self) {
        let WebhookState {
            breaker,
            health,
            reach,
            ..
        } = &mut self.state;
        breaker::reset(breaker);
        *reach = Reach::default();
        (health.failed_requests, health.failures) = (0, None);
        health.failing_since = None;
        health.epoch = health.epoch.wrapping_add(1);
    }

    fn breaker_has_mode(&self, mode: Waiting) -> bool {
        breaker::has_mode(&self.tenant.policy, mode)
    }
}
