//! Moves the cluster's virtual time on, and hands each happening to whoever it concerns.

use malote_rules::domain::MINUTE;

use super::dispatcher::Dispatcher;
use super::world::{Happening, World};

impl World {
    /// Lets time pass.
    pub fn run(&mut self, ms: u64) {
        let until = self.now + ms;
        while let Some(next) = self
            .future
            .first_entry()
            .filter(|next| next.key().0 <= until)
        {
            let ((at, _), happening) = next.remove_entry();
            self.now = at;
            match happening
                .replica()
                .map(|replica| self.replicas[replica].frozen_until)
                .filter(|thaw| *thaw > at)
            {
                Some(thaw) => self.after(thaw - at, happening),
                None => self.happen(happening),
            }
        }
        self.now = until;
    }

    /// Runs until every delivery has ended and all is quiet, and checks that this happens.
    pub fn settle(&mut self) {
        let deadline = self.now + 10 * MINUTE;
        let is_quiet = |world: &Self| {
            world.tenants.iter().all(|tenant| {
                tenant
                    .webhooks
                    .values()
                    .all(|state| state.backlog.floor.is_none())
            }) && world
                .replicas
                .iter()
                .all(|replica| replica.planner.is_clear())
                && world.dispatchers.iter().all(Dispatcher::is_idle)
                && !world
                    .future
                    .values()
                    .any(|happening| matches!(happening, Happening::Submit(..)))
        };
        while !is_quiet(self) {
            assert!(self.now < deadline, "work is stranded");
            self.run(200);
        }
        self.dispatchers.iter().for_each(Dispatcher::check_credit);
        self.record.check_the_end();
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Submit(replica, input, waiter) => self.submit(replica, input, waiter),
            Happening::Plan(replica) => self.plan_if_asked(replica),
            Happening::Poll(replica) => self.poll(replica),
            Happening::Heartbeat(replica) => self.heartbeat(replica),
            Happening::EndTurn(_, turn) => self.end_turn(turn),
            Happening::Abandon(replica) => self.abandon_turns(replica),
            Happening::Unlock(holder) => self.unlock(holder),
            Happening::Answer(dispatcher, request) => self.end_request(dispatcher, request),
            Happening::Reconnect(dispatcher) => self.reconnect(dispatcher),
        }
    }
}
