//! The operators' switch that stops all sending.

use crate::sql::sql;
use crate::{Connection, Error};

/// Holds the fleet, or releases it. False if it was so already.
pub async fn set(connection: &Connection, held: bool) -> Result<bool, Error> {
    Ok(!connection
        .write_copies(sql!("fleet/hold", "set"), &[&held])
        .await?
        .is_empty())
}
