//! Finding out at start whether a pooler in front of the database loses prepared statements.
//!
//! A pooler in transaction mode may run each transaction on another server connection. Some poolers
//! prepare a client's statements again there, and others do not. The protocol does not say which
//! kind a client has reached, so this file tries it out. Two simpler ways fall short:
//!
//! - Preparing nothing behind any pooler would slow the users of poolers that do keep statements.
//! - Giving up at the first lost statement would fail the calls that are under way. Worse, the loss
//!   is not always an error: tokio-postgres names statements `s0`, `s1` and so on in every process,
//!   so the server may run another process's statement of the same name.

use tokio::time::timeout;
use tokio_postgres::Client;

use super::pool::Hosts;
use crate::Error;
use crate::timeouts::CONNECT_TIMEOUT;

/// How many times a starting replica tries to make a pooler lose a prepared statement.
const PREPARED_TRIALS: usize = 3;

/// Whether a prepared statement lasts from one transaction to the next.
pub async fn keeps_prepared_statements(url: &str) -> Result<bool, Error> {
    let hosts = Hosts::new(url, None)?;
    let client = hosts.connect().await?;
    // The trial needs two connections. Without it, the safe answer is to prepare nothing.
    let Ok(rival) = hosts.connect().await else {
        return Ok(false);
    };
    match timeout(CONNECT_TIMEOUT, prepare_and_move(&client, &rival)).await {
        Ok(Err(error)) if error.is_closed() => Err(error.into()),
        Ok(kept) => Ok(kept.unwrap_or(false)),
        // The trial got stuck, as it does if a pooler has only one connection to the server.
        Err(_) => Ok(false),
    }
}

/// Prepares a statement, and then runs it on another server connection if there is a pooler.
/// Returns whether it gave the right result each time.
///
/// A pooler hands out either the connection that was used last, or the next one round robin. The
/// `rival` occupies the former with a transaction, and running the statement twice moves on to the
/// latter.
async fn prepare_and_move(client: &Client, rival: &Client) -> Result<bool, tokio_postgres::Error> {
    // Another process may have left a statement of the same name on that server connection. The
    // random mark tells this one from it.
    let mark = fastrand::i64(0..);
    let statement = client.prepare(&format!("select {mark}::bigint")).await?;
    for rivals_move in ["begin", "commit"].repeat(PREPARED_TRIALS) {
        rival.batch_execute(rivals_move).await?;
        for _ in 0..2 {
            if client
                .query_one(&statement, &[])
                .await?
                .try_get::<_, i64>(0)?
                != mark
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
