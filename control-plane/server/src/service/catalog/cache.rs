//! A replica's cache of what it derives from the catalog. Each call reads the catalog's version
//! first, so nothing is ever stale.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use malote_rules::domain::{BodyFormat, TenantId, Version};
use malote_store::Database;
use malote_store::catalog::{self, Summary};
use moka::policy::EvictionPolicy;
use moka::sync;
use tokio::sync::Mutex;

use super::openapi;
use super::schema::Schema;
use super::threads::Threads;
use crate::caching::CACHE_IDLE;
use crate::service::Error;

/// The most memory that a replica spends on compiled schemas.
const CACHED_SCHEMAS_BYTES: u64 = 64 << 20;
/// The most memory that a replica spends on OpenAPI documents. There is one for each body format.
const CACHED_DOCUMENTS_BYTES: u64 = 96 << 20;

/// The index, the compiled schemas and the OpenAPI documents, each keyed by the version of the
/// catalog that it was made from.
pub struct Cache {
    pub(super) threads: Threads,
    index: sync::Cache<Version, Arc<[Summary]>>,
    schemas: sync::Cache<(Version, String), Arc<Schema>>,
    /// The second part of the key is the document's [`BodyFormat`], as a number.
    documents: sync::Cache<(Version, u8), Bytes>,
    /// Held while a document is made, so that concurrent calls wait for it and don't make their
    /// own.
    writing: Mutex<()>,
}

impl Default for Cache {
    fn default() -> Self {
        let schemas =
            sync::Cache::builder().weigher(|_, schema: &Arc<Schema>| schema.bytes() as u32);
        let documents = sync::Cache::builder().weigher(|_, document: &Bytes| document.len() as u32);
        let schemas = schemas.time_to_idle(CACHE_IDLE);
        let documents = documents.time_to_idle(CACHE_IDLE);
        // The default policy favours entries that were used often, so an old version would keep the
        // new one out.
        let newest = EvictionPolicy::lru;
        Self {
            threads: Threads::default(),
            index: sync::Cache::builder()
                .max_capacity(1)
                .eviction_policy(newest())
                .build(),
            schemas: schemas
                .max_capacity(CACHED_SCHEMAS_BYTES)
                .eviction_policy(newest())
                .build(),
            documents: documents
                .max_capacity(CACHED_DOCUMENTS_BYTES)
                .eviction_policy(newest())
                .build(),
            writing: Mutex::default(),
        }
    }
}

impl Cache {
    /// All event types, in the order of their names.
    pub(super) async fn index(&self, database: &Database) -> Result<Arc<[Summary]>, Error> {
        let connection = database.connect().await?;
        let version = catalog::version(&connection).await?;
        if let Some(index) = self.index.get(&version) {
            return Ok(index);
        }
        let index: Arc<[_]> = catalog::summaries(&connection).await?.into();
        self.index.insert(version, index.clone());
        Ok(index)
    }

    /// The compiled schemas of these types. Types without a schema are left out.
    pub(super) async fn schemas(
        &self,
        database: &Database,
        tenant: Option<&TenantId>,
        types: impl IntoIterator<Item = &str>,
    ) -> Result<HashMap<String, Arc<Schema>>, Error> {
        let connection = database.connect().await?;
        let version = catalog::version(&connection).await?;
        let mut found = HashMap::new();
        let mut lacking = vec![];
        for name in types {
            match self.schemas.get(&(version, name.to_owned())) {
                Some(schema) => drop(found.insert(name.to_owned(), schema)),
                None => lacking.push(name),
            }
        }
        let texts = if lacking.is_empty() {
            vec![]
        } else {
            catalog::schemas(&connection, lacking).await?
        };
        drop(connection);
        for (name, text) in texts {
            let schema = Arc::new(
                self.threads
                    .run(tenant, move || Schema::compile(&text))
                    .await?,
            );
            self.schemas.insert((version, name.clone()), schema.clone());
            found.insert(name, schema);
        }
        Ok(found)
    }

    /// The OpenAPI document for bodies of this shape.
    pub(super) async fn document(
        &self,
        database: &Database,
        format: BodyFormat,
    ) -> Result<Bytes, Error> {
        let key = (
            catalog::version(&database.connect().await?).await?,
            format as u8,
        );
        if let Some(document) = self.documents.get(&key) {
            return Ok(document);
        }
        let _writing = self.writing.lock().await;
        if let Some(written_meanwhile) = self.documents.get(&key) {
            return Ok(written_meanwhile);
        }
        let types = catalog::all(&database.connect().await?).await?;
        let documents = self.documents.clone();
        // The document is cached even if its caller has gone. Otherwise a caller that keeps
        // disconnecting would have it made again and again.
        let write = move || {
            openapi::document(&types, format).inspect(|made| documents.insert(key, made.clone()))
        };
        self.threads.run(None, write).await
    }
}
