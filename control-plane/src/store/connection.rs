//! From a database URL to a pool of connections.

use deadpool_postgres::{Manager, Pool, Runtime};
use tokio_postgres::NoTls;

use super::Error;
use crate::limits;

/// A pool that connects on demand.
pub fn pool(url: &str, size: usize) -> Result<Pool, Error> {
    let mut config: tokio_postgres::Config = url.trim().parse().map_err(|error| Error::Url(format!("{error}")))?;
    config.connect_timeout(limits::CONNECT_TIMEOUT);
    Pool::builder(Manager::new(config, NoTls))
        .max_size(size)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(limits::CONNECT_TIMEOUT))
        .create_timeout(Some(limits::CONNECT_TIMEOUT))
        .build()
        .map_err(|error| Error::Url(error.to_string()))
}
