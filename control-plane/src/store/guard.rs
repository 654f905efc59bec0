//! How a transaction begins: with its settings, and with the guard that keeps a replica from acting on a format that it
//! does not know, or on a clock that has jumped.
//!
//! The server does the checking, so that it costs no round trip, and a refusal aborts whatever was sent behind it.

use std::sync::LazyLock;

use tokio_postgres::error::SqlState;

use super::Error;
use crate::limits;

/// The planner is held to index scans because the queue swings between empty and millions of rows faster than
/// statistics follow, and a plan made for an empty table would be kept.
const PLANNER: [(&str, &str); 9] = [
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_hashjoin", "off"),
    ("enable_mergejoin", "off"),
    ("enable_material", "off"),
    ("enable_memoize", "off"),
    ("jit", "off"),
    ("max_parallel_workers_per_gather", "0"),
    ("plan_cache_mode", "force_generic_plan"),
];

/// Set in every transaction. They take the locks from a replica that is frozen or cut off.
static TIMEOUTS: LazyLock<[(&str, String); 4]> = LazyLock::new(|| {
    let timeouts = [
        ("statement_timeout", limits::STATEMENT_TIMEOUT),
        ("lock_timeout", limits::LOCK_TIMEOUT),
        ("idle_in_transaction_session_timeout", limits::ABANDONED_TRANSACTION),
        ("tcp_user_timeout", limits::ABANDONED_TRANSACTION),
    ];
    timeouts.map(|(name, timeout)| (name, timeout.as_millis().to_string()))
});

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
    /// What begins it in Malote's own database. From here on, `malote.clock_ms()` fails rather than give a time that is
    /// far from this replica's.
    pub fn guarded(self) -> String {
        // The call fixes a snapshot's moment, which must not be from before a change of format that it then waits for.
        let lock = match self {
            Self::Snapshot => format!(
                "set local lock_timeout = {}; lock table malote.format in row share mode;",
                limits::LOCK_TIMEOUT.as_millis()
            ),
            Self::Unplanned | Self::Usual => String::new(),
        };
        format!(
            "{}; {lock} select malote.admit({}, {}, {}, '{{{}}}')",
            self.statement(),
            malote_migrations::FORMAT,
            jiff::Timestamp::now().as_millisecond(),
            limits::CLOCK_TOLERANCE.as_millis(),
            self.settings(|name, value| format!("{{{name},{value}}}")),
        )
    }

    /// What begins it in a database that is not Malote's, with the same settings.
    pub fn unguarded(self) -> String {
        format!(
            "{}; select set_config(name, value, true) from (values {}) as settings (name, value) \
             where name <> 'tcp_user_timeout' or strpos(version(), 'linux') > 0",
            self.statement(),
            self.settings(|name, value| format!("('{name}', '{value}')")),
        )
    }

    fn statement(self) -> &'static str {
        match self {
            Self::Unplanned | Self::Usual => "begin isolation level read committed",
            Self::Snapshot => "begin isolation level repeatable read, read only",
        }
    }

    fn settings(self, pair: impl Fn(&str, &str) -> String) -> String {
        let planner = PLANNER.into_iter().filter(|_| self != Self::Unplanned);
        let all = TIMEOUTS.iter().map(|(name, value)| (*name, &**value)).chain(planner);
        Vec::from_iter(all.map(|(name, value)| pair(name, value))).join(",")
    }
}

/// Says what it means that the guard could not even be run.
pub fn explain(error: Error) -> Error {
    match error {
        Error::Refused { code: SqlState::INSUFFICIENT_PRIVILEGE, message } => {
            Error::NotAdmitted(format!("{message}; a replica needs the rights of the role that owns Malote's tables"))
        }
        Error::Refused { code, message } if ["3F", "42"].contains(&&code.code()[..2]) => {
            let format = malote_migrations::FORMAT;
            Error::NotAdmitted(format!("the database lacks format version {format} ({message}); run `malote migrate`"))
        }
        other => other,
    }
}
