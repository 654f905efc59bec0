//! Real processes under load, through every kind of fault: no acknowledged event is lost, no key is
//! reordered, nothing is left stuck, and only requests in flight at a fault are repeated.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CHAOS_SEED` | Chooses the load, the order of the faults, their moments and their victims |
//! | `CHAOS_ROUNDS` | How many times each fault strikes |
//! | `CHAOS_PGBOUNCER` | If set, replicas reach the database through PgBouncer in transaction mode |

mod bad_days;
mod fault;
mod link;
mod load;
mod outcomes;
pub mod pgbouncer;
mod rig;
mod verdict;

use std::time::{Duration, Instant};

use self::fault::{Damage, Fault};
use self::link::Moment;
use self::load::Load;
use self::rig::Rig;

#[tokio::test]
async fn deliveries_survive_a_killed_or_frozen_dispatcher() {
    survive(&[Fault::KillDispatcher, Fault::FreezeDispatcher]).await;
}

#[tokio::test]
async fn deliveries_survive_a_killed_or_frozen_replica() {
    let faults = [false, true].map(|with_locks| {
        [
            Fault::KillReplica { with_locks },
            Fault::FreezeReplica { with_locks },
        ]
    });
    survive(faults.as_flattened()).await;
}

#[tokio::test]
async fn deliveries_survive_a_cut_or_silent_lease_stream() {
    survive(&[Damage::Cut, Damage::Silence].map(Fault::LeaseLink)).await;
}

#[tokio::test]
async fn deliveries_survive_a_commit_that_never_arrives() {
    survive(
        &[Damage::Cut, Damage::Silence]
            .map(|damage| Fault::DatabaseLink(damage, Moment::BeforeCommit)),
    )
    .await;
}

#[tokio::test]
async fn deliveries_survive_a_commit_that_is_never_answered() {
    survive(
        &[Damage::Cut, Damage::Silence]
            .map(|damage| Fault::DatabaseLink(damage, Moment::AfterCommit)),
    )
    .await;
}

#[tokio::test]
async fn deliveries_survive_a_crashed_or_read_only_database_and_a_rolling_restart() {
    let of_citus: &[_] = if malote_harness::on_citus() {
        &[Fault::CrashWorker, Fault::MoveShards]
    } else {
        &[]
    };
    survive(
        &[
            &[
                Fault::CrashDatabase,
                Fault::ReadOnlyDatabase,
                Fault::RollingRestart,
            ],
            of_citus,
        ]
        .concat(),
    )
    .await;
}

#[tokio::test]
async fn deliveries_survive_a_failover_to_a_synchronous_standby() {
    survive(&[Fault::Failover]).await;
}

async fn survive(faults: &[Fault]) {
    let number = |name| std::env::var(name).map_or(1, |text| text.parse::<u64>().expect(name));
    let seed = number("CHAOS_SEED");
    let rounds = number("CHAOS_ROUNDS");
    println!("CHAOS_SEED={seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let mut schedule = faults.repeat(rounds as usize);
    random.shuffle(&mut schedule);

    let own_server = faults.iter().any(|fault| {
        matches!(
            fault,
            Fault::CrashDatabase | Fault::ReadOnlyDatabase | Fault::Failover
        )
    });
    let mut rig = Rig::start(own_server, std::env::var_os("CHAOS_PGBOUNCER").is_some()).await;
    let load = Load::start(&rig, random.fork()).await;
    load.flows().await;

    let mut incidents = Vec::new();
    for fault in schedule {
        tokio::time::sleep(Duration::from_millis(random.u64(..500))).await;
        let victim = random.usize(..2);
        let began = Instant::now();
        println!("{fault:?}, victim {victim}");
        fault.strike(&mut rig, victim, &load).await;
        // Neither a drain nor a move is an excuse for a repeat.
        if ![Fault::RollingRestart, Fault::MoveShards].contains(&fault) {
            incidents.push(began..Instant::now());
        }
        load.flows().await;
        println!("  recovered after {:.1?}", began.elapsed());
    }
    verdict::judge(&rig, load.finish().await, incidents).await;
}
