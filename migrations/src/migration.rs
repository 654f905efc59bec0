//! The kinds of migration.

use crate::index::Index;

/// One change of the schema. Scripts that follow one another commit together.
#[derive(Clone, Copy)]
pub enum Migration {
    /// Statements that keep the format. They hold their locks until the commit, so they must not
    /// read through the events, the log or the queue.
    Script(&'static str),
    /// A script that changes the format, with the version that it leads to. It waits for every
    /// transaction on the older format to end.
    Format(i32, &'static str),
    /// A script that runs in every shard, and names its tables as `shard.queue`. Other scripts
    /// reach only the first shard. Each statement must end a line, and is sent by itself, since
    /// Citus passes DDL on as the text that it came in.
    EachShard(&'static str),
    /// One `do` block that rewrites rows beside running replicas, and commits as it goes. It must
    /// be safe to repeat.
    Rows(&'static str),
    /// An index, which is built while its table is in use, in every shard that has the table.
    Index(Index),
}

impl Migration {
    /// Whether this migration runs in one transaction with the scripts next to it.
    pub(crate) fn is_script(&self) -> bool {
        !matches!(self, Self::Index(_) | Self::Rows(_))
    }
}

/// The format version that these migrations lead to, if they change it.
pub(crate) fn format_after(migrations: &[Migration]) -> Option<i32> {
    migrations
        .iter()
        .rev()
        .find_map(|migration| match migration {
            Migration::Format(version, _) => Some(*version),
            _ => None,
        })
}
