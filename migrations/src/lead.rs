//! Letting only one process migrate at a time.
//!
//! The process that migrates holds an advisory lock, the *lead*. It holds it in a transaction on a
//! connection of its own: indexes are built outside any transaction, and a session-level lock would
//! not work through a pooler.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::Client;

use crate::error::Error;

/// How often a waiting process tries to take the lead, and how often the process that has it sends
/// a heartbeat.
const LEAD_POLL: Duration = Duration::from_millis(50);
/// How long a process that freezes keeps others from migrating.
const ABANDONED_LEAD: Duration = Duration::from_secs(30);
/// After how many tries for the lead a process logs that it is waiting.
const TRIES_BEFORE_NOTICE: u32 = 30;

/// Does `work` while holding the lead, so that no other process migrates meanwhile.
pub(crate) async fn with_lead<T>(
    lead: &Client,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    take_lead(lead).await?;
    let result = tokio::select! {
        result = work => result?,
        Err(error) = keep_lead(lead) => return Err(error.into()),
    };
    lead.batch_execute("commit").await?;
    Ok(result)
}

/// Waits for the lead by polling. A blocking wait would deadlock, because building an index waits
/// for every running statement, including one that waits for this lock.
async fn take_lead(lead: &Client) -> Result<(), tokio_postgres::Error> {
    let timeout = ABANDONED_LEAD.as_millis();
    let begin = format!(
        "begin isolation level read committed; set local idle_in_transaction_session_timeout = \
         {timeout}"
    );
    for tries in 0_u32.. {
        lead.batch_execute(&begin).await?;
        // The lock's key is "migrate" in ASCII.
        if lead
            .query_typed(
                "select pg_try_advisory_xact_lock(x'6d696772617465'::bigint)",
                &[],
            )
            .await?[0]
            .get(0)
        {
            break;
        }
        lead.batch_execute("rollback").await?;
        if tries == TRIES_BEFORE_NOTICE {
            tracing::info!("waiting for another process, which is migrating the database");
        }
        sleep(LEAD_POLL).await;
    }
    Ok(())
}

/// Sends heartbeats, so that the server does not end the lead's transaction as abandoned.
async fn keep_lead(lead: &Client) -> Result<Infallible, tokio_postgres::Error> {
    loop {
        lead.batch_execute("select").await?;
        sleep(LEAD_POLL).await;
    }
}
