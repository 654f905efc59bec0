//! The few threads that do the catalog's heavy work, so that it holds up no other call and no
//! delivery.

use std::sync::Arc;
use std::time::Duration;

use malote_rules::domain::TenantId;
use moka::sync::Cache;
use tokio::sync::{Mutex, Semaphore, oneshot};
use tokio::time::timeout;

use crate::caching::CACHE_IDLE;
use crate::service::{Code, Error};

/// How many threads may compile schemas, check data and write the OpenAPI document at once.
const CATALOG_THREADS: usize = 2;
/// The stack size of each catalog thread. It is enough for the longest allowed chain of subschemas
/// at every level of the deepest data.
const CATALOG_STACK_BYTES: usize = 64 << 20;
/// How long a call waits for a catalog thread.
const CATALOG_WAIT: Duration = Duration::from_secs(10);

/// The threads, and the queue for them. Each tenant has one place in the queue, and all other
/// callers share one.
pub struct Threads {
    free: Arc<Semaphore>,
    places: Cache<Option<TenantId>, Arc<Mutex<()>>>,
}

impl Default for Threads {
    fn default() -> Self {
        let places = Cache::builder().time_to_idle(CACHE_IDLE).build();
        Self {
            free: Arc::new(Semaphore::new(CATALOG_THREADS)),
            places,
        }
    }
}

impl Threads {
    /// Runs `work` on a thread of its own, once one is free. If the caller goes away, its place and
    /// its thread stay taken until the work ends.
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: Option<&TenantId>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let place = self.places.get_with(tenant.cloned(), Arc::default);
        let turn = async {
            (
                place.lock_owned().await,
                self.free.clone().acquire_owned().await,
            )
        };
        let turn = timeout(CATALOG_WAIT, turn).await;
        let turn = turn
            .map_err(|_| Error::new(Code::Unavailable, "the catalog is busy; try again shortly"))?;
        let (sender, result) = oneshot::channel();
        // The runtime's blocking threads have too small a stack for a recursive schema on deep
        // data.
        let thread = std::thread::Builder::new()
            .name("catalog".into())
            .stack_size(CATALOG_STACK_BYTES);
        thread
            .spawn(move || drop((sender.send(work()), turn)))
            .map_err(Error::internal)?;
        result
            .await
            .map_err(|_| Error::internal("work on the catalog panicked"))?
    }
}
