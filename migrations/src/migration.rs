//! The kinds of migration.

use crate::index::Index;

/// One change of the schema. Scripts that follow one another commit together.
#[derive(Clone, Copy)]
pub enum Migration {
    /// Statements that keep the format. They hold their locks until the commit, so they must not read through the
    /// events, the log or the queue.
    Script(&'static str),
    /// Such statements, and the format version that they lead to. They wait for every transaction of the older one.
    Format(i32, &'static str),
    /// Such statements for every shard, which name its tables as `shard.queue`. Other scripts reach only the first.
    /// Each statement ends a line, and is sent by itself, since Citus passes DDL on as the text that it came in.
    EachShard(&'static str),
    /// One `do` block that rewrites rows beside running replicas, and commits as it goes. It must be safe to repeat.
    Rows(&'static str),
    /// An index, which is built while its table is in use, in every shard that has the table.
    Index(Index),
}

impl Migration {
    /// Whether it runs in one transaction with its neighbours.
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
