//! What can go wrong with the database.

use std::error::Error as _;

use tokio_postgres::error::SqlState;

/// The prefix of the SQLSTATE codes that the schema's own functions, such as the guard, raise.
const GUARD_CODES: &str = "55M";

/// The guard's code for a copy of the database that the replica has not checked.
const REPLACED_CODE: &str = "55M03";

/// The codes that show that a pooler has moved a session to another server connection: a prepared
/// statement is missing, or its name is already taken.
const LOST_STATEMENT: [SqlState; 2] = [
    SqlState::INVALID_SQL_STATEMENT_NAME,
    SqlState::DUPLICATE_PSTATEMENT,
];

/// A failure of the store. Its text holds no row's values, so it is safe to log.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the database URL is not valid: {0}")]
    Url(String),
    /// The connection failed or fell silent. If it happened at a commit, the commit may have gone
    /// through.
    #[error("the database is unreachable: {0}")]
    Unreachable(String),
    /// The server refused a statement, so its transaction is certainly rolled back.
    #[error("the database refused a statement: {message} ({})", code.code())]
    Refused { code: SqlState, message: String },
    /// This replica may not use the database, because of the format, the clock, the role's rights
    /// or a pooler. Nothing was changed.
    #[error("{0}")]
    NotAdmitted(String),
    /// The database is not the copy that this replica has checked. Nothing was changed.
    #[error("the database is being restored, or has just been")]
    Replaced,
    #[error("the tenant's share of the connections stayed in use")]
    ShareInUse,
    #[error("stored data is unreadable: {0}")]
    Unreadable(String),
}

impl Error {
    /// The error for when no connection could be had in time.
    pub fn no_connection() -> Self {
        Self::Unreachable(
            "no connection could be had in time; it may be down, or it or its pooler has none to \
             spare"
                .into(),
        )
    }

    /// Whether the server refused a statement with this code.
    pub fn is(&self, state: &SqlState) -> bool {
        matches!(self, Self::Refused { code, .. } if code == state)
    }

    /// Whether a lock could not be had in time.
    pub fn is_lock_timeout(&self) -> bool {
        self.is(&SqlState::LOCK_NOT_AVAILABLE)
    }

    /// Whether a row could not be deleted because another row refers to it.
    pub fn is_still_referenced(&self) -> bool {
        self.is(&SqlState::FOREIGN_KEY_VIOLATION)
    }

    /// Whether the database takes no writes, because it is a standby or has been set read-only.
    pub fn is_read_only(&self) -> bool {
        self.is(&SqlState::READ_ONLY_SQL_TRANSACTION)
    }

    /// Whether the database's disk is full.
    pub fn is_disk_full(&self) -> bool {
        self.is(&SqlState::DISK_FULL)
    }

    /// Whether a row found no partition, as it can just after a long outage of the database.
    pub fn lacks_partition(&self) -> bool {
        self.is(&SqlState::CHECK_VIOLATION)
    }

    /// Whether the cause is the database's condition, not the statement or its data, so that trying
    /// later can work.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::NotAdmitted(_) | Self::Replaced | Self::ShareInUse => true,
            _ if self.lacks_partition() => true,
            // The SQLSTATE classes of a lost connection, a read-only or aborted transaction, a
            // deadlock, a lack of resources, a lock, an operator's intervention and a system error.
            Self::Refused { code, .. } => {
                ["08", "25", "40", "53", "55", "57", "58"].contains(&&code.code()[..2])
            }
            Self::Url(_) | Self::Unreadable(_) => false,
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server error's detail can quote the row, so only its message is kept. A fatal error can
        // come after a commit went through, so it counts as unreachable and not as refused.
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _) if refusal.code().code() == REPLACED_CODE => Self::Replaced,
            (Some(refusal), _) if refusal.code().code().starts_with(GUARD_CODES) => {
                Self::NotAdmitted(refusal.message().into())
            }
            (Some(refusal), _) if LOST_STATEMENT.contains(refusal.code()) => {
                Self::NotAdmitted(format!(
                    "{}, so a pooler loses prepared statements; restart with \
                     --no-prepared-statements",
                    refusal.message()
                ))
            }
            (Some(refusal), _)
                if refusal.parsed_severity() == Some(tokio_postgres::error::Severity::Error) =>
            {
                Self::Refused {
                    code: refusal.code().clone(),
                    message: refusal.message().into(),
                }
            }
            (Some(fatal), _) => Self::Unreachable(fatal.message().into()),
            (None, Some(cause)) => {
                let cause = malote_tls::explain(cause).unwrap_or_else(|| cause.to_string());
                Self::Unreachable(format!("{error}: {cause}"))
            }
            (None, None) => Self::Unreachable(error.to_string()),
        }
    }
}

impl From<malote_migrations::Error> for Error {
    fn from(error: malote_migrations::Error) -> Self {
        match error {
            malote_migrations::Error::Database(error) => error.into(),
            other => Self::NotAdmitted(other.to_string()),
        }
    }
}
