//! Finding which shard has a tenant, and which node has a shard. Nothing else in a replica decides
//! either.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use malote_rules::domain::{ShardNo, TenantId};
use tokio::sync::watch;

use super::handle::Database;
use super::layout::{Layout, Node};
use crate::Error;
use crate::sql::{Statement, sql};

const HAS_CITUS: Statement = Statement::new(malote_migrations::HAS_CITUS);

impl Database {
    /// The layout as it was last read.
    pub fn layout(&self) -> Arc<Layout> {
        self.route_cache.layout()
    }

    /// A receiver that is told of each change of the layout.
    pub fn layouts(&self) -> watch::Receiver<Arc<Layout>> {
        self.route_cache.subscribe()
    }

    /// Reads the layout from the database, and remembers it.
    pub async fn read_layout(&self) -> Result<Arc<Layout>, Error> {
        let began = Instant::now();
        let connection = self.connect_to(None, ShardNo::FIRST, None).await?;
        let rows = connection
            .pipeline(&[(sql!("routing", "shards"), &[]), (HAS_CITUS, &[])])
            .await?;
        let nodes = rows[0].iter().map(|row| (row.get(0), None)).collect();
        let mut layout = Layout {
            nodes,
            has_citus: rows[1][0].try_get(0)?,
        };
        if layout.has_citus {
            let schemas = Vec::from_iter(
                layout
                    .shards()
                    .map(|shard| malote_migrations::schema(shard.0)),
            );
            for row in connection
                .query(sql!("routing", "nodes"), &[&schemas])
                .await?
            {
                let node = Node {
                    host: row.try_get::<_, &str>(1)?.into(),
                    port: row.try_get::<_, i32>(2)? as u16,
                };
                layout.nodes.insert(row.try_get(0)?, Some(node));
            }
        }
        self.route_cache.note_layout(layout, began);
        Ok(self.layout())
    }

    /// The layout, which is read again if the remembered one lacks this shard.
    pub(super) async fn layout_with(&self, shard: ShardNo) -> Result<Arc<Layout>, Error> {
        let known = Some(self.layout()).filter(|layout| layout.nodes.contains_key(&shard));
        if let Some(layout) = known {
            Ok(layout)
        } else {
            self.read_layout().await
        }
    }

    /// Whether every tenant is certainly in the first shard.
    pub fn has_one_shard(&self) -> bool {
        self.route_cache.has_one_shard()
    }

    /// The shard in which a tenant was last found. After a restore, or if its id was used again,
    /// the tenant may be in another.
    pub fn remembered_shard(&self, tenant: &TenantId) -> Option<ShardNo> {
        if self.has_one_shard() {
            Some(ShardNo::FIRST)
        } else {
            self.route_cache.routes.get(tenant)
        }
    }

    /// A tenant's shard, as remembered or else from the directory. For a tenant that does not exist
    /// it gives the first shard.
    pub async fn shard_of(&self, tenant: &TenantId) -> Result<ShardNo, Error> {
        match self.remembered_shard(tenant) {
            Some(shard) => Ok(shard),
            None => Ok(Box::pin(self.read_routes(HashSet::from([tenant])))
                .await?
                .remove(tenant)
                .unwrap_or(ShardNo::FIRST)),
        }
    }

    /// Reads a tenant's route again, and returns whether the tenant is in another shard than was
    /// remembered.
    pub async fn reroute(&self, tenant: &TenantId) -> Result<bool, Error> {
        let Some(before) = self
            .remembered_shard(tenant)
            .filter(|_| !self.has_one_shard())
        else {
            return Ok(false);
        };
        Ok(Box::pin(self.read_routes(HashSet::from([tenant])))
            .await?
            .get(tenant)
            .is_some_and(|now| *now != before))
    }

    /// Reads these tenants' shards from the directory, and remembers them. Tenants that do not
    /// exist are left out.
    pub async fn read_routes(
        &self,
        tenants: HashSet<&TenantId>,
    ) -> Result<HashMap<TenantId, ShardNo>, Error> {
        let connection = self.connect_to(None, ShardNo::FIRST, None).await?;
        let tenants = Vec::from_iter(tenants);
        let rows = connection
            .transact(&[(sql!("routing", "routes"), &[&tenants])])
            .await?
            .remove(0);
        let routes = rows
            .iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
            .collect::<Result<HashMap<_, _>, Error>>()?;
        for tenant in tenants {
            match routes.get(tenant) {
                Some(shard) if self.route_cache.routes.get(tenant) == Some(*shard) => {}
                Some(shard) => self.route_cache.routes.insert(tenant.clone(), *shard),
                None => self.route_cache.routes.invalidate(tenant),
            }
        }
        Ok(routes)
    }

    /// Fails if a shard's worker is known to be down.
    pub fn check_shard(&self, shard: ShardNo) -> Result<(), Error> {
        self.route_cache.check(shard)
    }

    /// Notes whether a worker answers.
    pub fn note_node(&self, node: &Node, is_up: bool) {
        self.route_cache.note_node(node, is_up);
    }
}
