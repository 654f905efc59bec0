//! How a transaction begins: with its settings, and with the guard that keeps a replica from acting on a format that it
//! does not know, on a clock that has jumped, or on a restored database that it has not checked.
//!
//! The server does the checking, so that it costs no round trip, and a refusal aborts whatever was sent behind it.

use std::sync::LazyLock;
use std::time::Duration;

use malote_rules::domain::ShardNo;
use tokio_postgres::error::SqlState;

use crate::Error;
use crate::sql::{Query, sql};
use crate::timeouts::{CLOCK_TOLERANCE, CONNECT_TIMEOUT, LOCK_TIMEOUT};
use crate::values::Param;

/// How long the server may work on a statement of a transaction.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a replica that is frozen or cut off keeps its locks.
const ABANDONED_TRANSACTION: Duration = Duration::from_secs(5);

/// The planner is held to index scans because the queue swings between empty and millions of rows faster than
/// statistics follow, and a plan made for an empty table would be kept.
const PLANNER: [(&str, &str); 8] = [
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_hashjoin", "off"),
    ("enable_mergejoin", "off"),
    ("enable_material", "off"),
    ("enable_memoize", "off"),
    ("jit", "off"),
    ("max_parallel_workers_per_gather", "0"),
];

/// Citus cannot plan a statement without its parameters.
const ONE_PLAN: (&str, &str) = ("plan_cache_mode", "force_generic_plan");

/// Set in every transaction. They take the locks from a replica that is frozen or cut off.
static TIMEOUTS: LazyLock<[(&str, String); 4]> = LazyLock::new(|| {
    let timeouts = [
        ("statement_timeout", STATEMENT_TIMEOUT),
        ("lock_timeout", LOCK_TIMEOUT),
        ("idle_in_transaction_session_timeout", ABANDONED_TRANSACTION),
        ("tcp_user_timeout", ABANDONED_TRANSACTION),
    ];
    timeouts.map(|(name, timeout)| (name, timeout.as_millis().to_string()))
});

/// How long the coordinator tries to reach a worker.
static NODE_TIMEOUT: LazyLock<String> = LazyLock::new(|| CONNECT_TIMEOUT.as_millis().to_string());

/// What a connection leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    /// A database that is not Malote's. It gets the settings, and no guard.
    Foreign,
    Plain,
    /// Citus's, which has the shared tables and the first shard, and passes statements on to the other shards.
    Coordinator,
    Worker,
}

/// The kinds of transaction.
#[derive(Clone, Copy, PartialEq)]
pub enum Begin {
    /// The planner has a free hand.
    Unplanned,
    Usual,
    /// Read-only, and all its statements see the same moment.
    Snapshot,
}

impl Begin {
    /// What begins it.
    pub fn statement(self, server: Server) -> String {
        let begin = match self {
            Self::Unplanned | Self::Usual => "begin isolation level read committed",
            Self::Snapshot => "begin isolation level repeatable read, read only",
        };
        if server == Server::Foreign {
            let settings = Vec::from_iter(
                self.settings(server)
                    .map(|(name, value)| format!("('{name}', '{value}')")),
            );
            return format!(
                "{begin}; select set_config(name, value, true) from (values {}) as settings (name, value) \
                 where name <> 'tcp_user_timeout' or strpos(version(), 'linux') > 0",
                settings.join(",")
            );
        }
        // The guard fixes a snapshot's moment, which must not be from before a change of format that it then waits for.
        if self == Self::Snapshot && server != Server::Worker {
            let timeout = LOCK_TIMEOUT.as_millis();
            return format!(
                "{begin}; set local lock_timeout = {timeout}; lock table malote.format in access share mode"
            );
        }
        begin.into()
    }

    fn settings(self, server: Server) -> impl Iterator<Item = (&'static str, &'static str)> {
        let one_plan = matches!(server, Server::Foreign | Server::Plain).then_some(ONE_PLAN);
        let planner = PLANNER
            .into_iter()
            .chain(one_plan)
            .filter(move |_| self != Self::Unplanned);
        let node = (server == Server::Coordinator)
            .then(|| ("citus.node_connection_timeout", NODE_TIMEOUT.as_str()));
        TIMEOUTS
            .iter()
            .map(|(name, value)| (*name, value.as_str()))
            .chain(planner)
            .chain(node)
    }
}

/// A transaction's request to be admitted. From then on, `malote.clock_ms()` fails rather than give a time that is far
/// from this replica's.
pub struct Admission {
    server: Server,
    kind: Begin,
    clock_ms: i64,
    settings: Vec<&'static str>,
}

impl Admission {
    /// One as of now.
    pub fn new(server: Server, kind: Begin) -> Self {
        let settings = kind
            .settings(server)
            .flat_map(|(name, value)| [name, value])
            .collect();
        Self {
            server,
            kind,
            clock_ms: jiff::Timestamp::now().as_millisecond(),
            settings,
        }
    }

    /// The parameters of the guard, for the copy of the database that has this `identity`.
    pub fn params<'a>(&'a self, identity: &'a Option<&str>) -> [&'a dyn Param; 5] {
        const TOLERANCE_MS: i64 = CLOCK_TOLERANCE.as_millis() as i64;
        [
            &malote_migrations::FORMAT,
            &self.clock_ms,
            &TOLERANCE_MS,
            &self.settings,
            identity,
        ]
    }

    /// What has to run before a connection for the shard `own` can go on, given the shards that have `admitted` it.
    /// Settings do not pass from the coordinator to a worker, so there each shard that is `used` has to.
    pub fn statements<'a>(
        &self,
        params: &'a [&'a dyn Param],
        own: ShardNo,
        used: &[ShardNo],
        admitted: &mut Vec<ShardNo>,
    ) -> Vec<(ShardNo, Query<'a>)> {
        let local = match self.server {
            Server::Foreign => return vec![],
            Server::Plain | Server::Coordinator => ShardNo::FIRST,
            Server::Worker => own,
        };
        let mut statements: Vec<(_, Query<'a>)> = vec![];
        for &shard in [local].iter().chain(used) {
            if admitted.contains(&shard) {
                continue;
            }
            if shard != ShardNo::FIRST && self.kind == Begin::Usual {
                // The first shard's anchor makes the commit one of two phases, and the other's keeps it from moving.
                let anchored = (admitted.len() == 1)
                    .then_some(ShardNo::FIRST)
                    .into_iter()
                    .chain([shard]);
                statements
                    .extend(anchored.map(|shard| (shard, (sql!("guard", "anchor"), &[][..]))));
            }
            // A restore replaces all shards together, so the first one stands for them.
            statements.push(match shard {
                ShardNo::FIRST => (shard, (sql!("guard", "admit"), params)),
                _ => (shard, (sql!("guard", "admit_on_worker"), &params[..4])),
            });
            admitted.push(shard);
        }
        statements
    }
}

/// Says what it means that the guard could not even be run.
pub fn explain(error: Error) -> Error {
    match error {
        Error::Refused {
            code: SqlState::INSUFFICIENT_PRIVILEGE,
            message,
        } => Error::NotAdmitted(format!(
            "{message}; a replica needs the rights of the role that owns Malote's tables"
        )),
        Error::Refused { code, message } if ["3F", "42"].contains(&&code.code()[..2]) => {
            let format = malote_migrations::FORMAT;
            Error::NotAdmitted(format!(
                "the database lacks format version {format} ({message}); unless it is being restored, run `malote migrate`"
            ))
        }
        other => other,
    }
}
