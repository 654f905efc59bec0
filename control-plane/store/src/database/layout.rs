//! Which shards there are, and which node has each.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use malote_rules::domain::ShardNo;

/// A worker of a Citus cluster. Where a node is optional, `None` is the server of the database's
/// URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub host: Arc<str>,
    pub port: u16,
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The shards, and the node of each. A layout that is a moment old does no harm, because Citus
/// passes a statement on to a shard that has moved.
#[derive(Default, PartialEq)]
pub struct Layout {
    pub(super) nodes: BTreeMap<ShardNo, Option<Node>>,
    pub(super) has_citus: bool,
}

impl Layout {
    /// All shards, in order.
    pub fn shards(&self) -> impl Iterator<Item = ShardNo> {
        self.nodes.keys().copied()
    }

    /// The worker that has this shard, or `None` if the shard is not on a worker.
    pub fn node(&self, shard: ShardNo) -> Option<&Node> {
        self.nodes.get(&shard)?.as_ref()
    }

    /// The shards of each node.
    pub fn by_node(&self) -> BTreeMap<Option<Node>, Vec<ShardNo>> {
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        self.nodes
            .iter()
            .for_each(|(shard, node)| by_node.entry(node.clone()).or_default().push(*shard));
        by_node
    }
}
