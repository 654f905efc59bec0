//! How a transaction begins: with its settings, and with the *guard*. The guard is a statement that
//! fails if the database has a format that the replica does not know, if either's clock has jumped,
//! or if the database was restored and the replica has yet to check it.
//!
//! The server does the checking, so that it costs no round trip, and a refusal aborts whatever was
//! sent behind it.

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

/// These settings hold PostgreSQL's planner to index scans. The queue swings between empty and
/// millions of rows faster than statistics follow, and a plan that was made for an empty table
/// would be kept.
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

/// Has each statement planned once, whatever its parameters. It is not set on Citus, which cannot
/// plan a statement without its parameters.
const ONE_PLAN: (&str, &str) = ("plan_cache_mode", "force_generic_plan");

/// The timeouts that every transaction sets. With them the server frees the locks of a replica that
/// is frozen or cut off.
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

/// The kind of server that a connection leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    /// A database that is not Malote's. It gets the settings, and no guard.
    Foreign,
    /// PostgreSQL without Citus.
    Plain,
    /// Citus's coordinator. It has the shared tables and the first shard, and passes statements for
    /// the other shards on to their workers.
    Coordinator,
    /// A Citus worker, reached directly.
    Worker,
}

/// The kinds of transaction.
#[derive(Clone, Copy, PartialEq)]
pub enum Begin {
    /// Sets only the timeouts, and leaves the planner's settings as they are.
    Unplanned,
    /// Holds the planner to index scans.
    Usual,
    /// Read-only, and all its statements see the same moment.
    Snapshot,
}

impl Begin {
    /// The SQL that begins this kind of transaction.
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
                "{begin}; select set_config(name, value, true) from (values {}) as settings \
                 (name, value) where name <> 'tcp_user_timeout' or strpos(version(), 'linux') > 0",
                settings.join(",")
            );
        }
        // The guard is a snapshot's first query, and so fixes its moment. If the guard then had to
        // wait for a change of format, the snapshot would still show the old format. Locking the
        // table first does the waiting before the moment is fixed.
        if self == Self::Snapshot && server != Server::Worker {
            let timeout = LOCK_TIMEOUT.as_millis();
            return format!(
                "{begin}; set local lock_timeout = {timeout}; lock table malote.format in access \
                 share mode"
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

/// What a transaction presents to the guard. Once the guard has admitted it, `malote.clock_ms()`
/// fails rather than give a time that is far from this replica's.
pub struct Admission {
    server: Server,
    kind: Begin,
    clock_ms: i64,
    settings: Vec<&'static str>,
}

impl Admission {
    /// An admission that carries this replica's present time.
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

    /// The guards that have to run before a connection for the shard `own` can go on. It adds their
    /// shards to those that have `admitted` the transaction.
    ///
    /// Settings do not pass from Citus's coordinator to a worker, so on the coordinator a guard
    /// also runs in each shard that is `used`.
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
                // An anchor is a write that changes nothing. The one in the first shard makes Citus
                // commit in two phases, and the one in the other shard keeps Citus from moving that
                // shard meanwhile.
                let anchored = (admitted.len() == 1)
                    .then_some(ShardNo::FIRST)
                    .into_iter()
                    .chain([shard]);
                statements
                    .extend(anchored.map(|shard| (shard, (sql!("guard", "anchor"), &[][..]))));
            }
            // A restore replaces all shards together, so only the first one's identity is checked.
            statements.push(match shard {
                ShardNo::FIRST => (shard, (sql!("guard", "admit"), params)),
                _ => (shard, (sql!("guard", "admit_on_worker"), &params[..4])),
            });
            admitted.push(shard);
        }
        statements
    }
}

/// Turns the error of a guard that could not even be run into one that says what the operator
/// should do.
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
                "the database lacks format version {format} ({message}); unless it is being \
                 restored, run `malote migrate`"
            ))
        }
        other => other,
    }
}
