//! Getting a connection or a transaction for a [`Database`]'s shard, and asking all shards at once.

use std::time::Duration;

use futures_util::future::{OptionFuture, join_all};
use malote_rules::domain::ShardNo;
use tokio::time::timeout;

use super::connection::Connection;
use super::guard::Begin;
use super::handle::{Database, Target};
use super::layout::Node;
use crate::Error;
use crate::sql::{Query, sql};
use crate::values::Row;

/// How long a call waits for its tenant's share of the connections.
const SHARE_WAIT: Duration = Duration::from_secs(8);

/// What a fan-out has found in one shard: the rows of each of its statements.
pub type Findings = (ShardNo, Vec<Vec<Row>>);

impl Database {
    /// A connection on which each round trip is a transaction of its own.
    pub async fn connect(&self) -> Result<Connection, Error> {
        let (permit, shard) = match &self.target {
            Target::Shard(shard) => (None, *shard),
            Target::Tenant(tenant) => {
                let permit = timeout(SHARE_WAIT, self.shares.acquire(tenant)).await;
                let permit = permit.map_err(|_| Error::ShareInUse)?;
                // Only the frequent work that goes straight to a node trusts a remembered route.
                // That work reads the route again itself when it does not find the tenant.
                if !self.on_node {
                    self.reroute(tenant).await?;
                }
                (Some(permit), self.shard_of(tenant).await?)
            }
        };
        let layout = OptionFuture::from(self.guarded.then(|| self.layout_with(shard)))
            .await
            .transpose()?;
        let node = layout
            .filter(|_| self.on_node)
            .and_then(|layout| layout.node(shard).cloned());
        if node.is_some() {
            self.route_cache.check(shard)?;
        }
        self.connect_to(node, shard, permit).await
    }

    /// A connection in a transaction, which is rolled back unless [`Connection::commit`] ends it.
    pub async fn begin(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection.begin_with(&[]).await?;
        Ok(connection)
    }

    /// A connection in a read-only transaction, whose statements all see the same moment of a
    /// shard.
    pub async fn snapshot(&self) -> Result<Connection, Error> {
        let connection = self.connect().await?;
        connection
            .round_trip(Some(Begin::Snapshot), &[], false)
            .await?;
        Ok(connection)
    }

    /// Runs statements in each of these shards of one node, in one round trip. It tries even a node
    /// that is known to be down.
    pub async fn fan_out_on_node(
        &self,
        node: Option<Node>,
        shards: &[ShardNo],
        queries: &[Query<'_>],
    ) -> Result<Vec<Findings>, Error> {
        let Some(first) = shards.first() else {
            return Ok(vec![]);
        };
        let all = Vec::from_iter(
            shards
                .iter()
                .flat_map(|shard| queries.iter().map(|query| (*shard, *query))),
        );
        let connection = self.connect_to(node, *first, None).await?;
        let mut results = connection
            .round_trip(Some(Begin::Usual), &all, true)
            .await?
            .into_iter();
        Ok(shards
            .iter()
            .map(|shard| (*shard, results.by_ref().take(queries.len()).collect()))
            .collect())
    }

    /// Runs statements in every shard, on all nodes at once. The result leaves out the shards of a
    /// worker that is down or fails for now.
    pub async fn fan_out(&self, queries: &[Query<'_>]) -> Result<Vec<Findings>, Error> {
        let nodes = self.layout_with(ShardNo::FIRST).await?.by_node();
        let nodes = nodes
            .into_iter()
            .filter(|(_, shards)| self.route_cache.check(shards[0]).is_ok());
        let fan_outs = nodes.map(async |(node, shards)| {
            match self.fan_out_on_node(node.clone(), &shards, queries).await {
                Err(error) if node.is_some() && error.is_transient() => Ok(vec![]),
                findings => findings,
            }
        });
        Ok(join_all(fan_outs)
            .await
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Checks that the database answers, admits this replica, and takes writes. After a restore,
    /// this is the call that checks the new copy and lets the replica use it.
    pub async fn ping(&self) -> Result<(), Error> {
        let write = async || {
            self.connect()
                .await?
                .query(sql!("setup", "write_nothing"), &[])
                .await
                .map(drop)
        };
        match write().await {
            Err(Error::Replaced) => self.check_copy().await?,
            answer => return answer,
        }
        self.read_layout().await?;
        write().await
    }
}
