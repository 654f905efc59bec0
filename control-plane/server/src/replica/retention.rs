//! What a starting replica does about retention, before maintenance takes over.

use malote_rules::domain::{
    DAY, DEFAULT_AUDIT_RETENTION_MS, DEFAULT_RETENTION_MS, DEFAULT_RETENTION_OVERSTAY_MS,
};
use malote_store::{self as store, Database};

use super::config::StartError;
use crate::service::RetentionFlags;

/// Refuses to start if the default retention would erase data. A database that does not store its
/// retentions yet may have been run with far longer ones.
pub async fn refuse_to_guess_retention(
    database: &Database,
    flags: RetentionFlags,
) -> Result<(), StartError> {
    if flags.log.is_some() && flags.audit.is_some() {
        return Ok(());
    }
    let outlived = database.outlived_by_default().await?;
    let needed = |flag, what, default_ms: u64| {
        Err(StartError::RetentionNeeded {
            flag,
            what,
            days: (default_ms + DEFAULT_RETENTION_OVERSTAY_MS) / DAY,
        })
    };
    match flags {
        RetentionFlags { log: None, .. } if outlived.events => {
            needed("--retention", "events", DEFAULT_RETENTION_MS)
        }
        RetentionFlags { audit: None, .. } if outlived.audit => needed(
            "--audit-retention",
            "audit entries",
            DEFAULT_AUDIT_RETENTION_MS,
        ),
        _ => Ok(()),
    }
}

/// Creates the log's next partitions in every shard. A worker that is down, or a database that
/// refuses for now, does not stop the start: maintenance tries again, and only a running replica
/// can make room on a full disk.
pub async fn ensure_partitions(database: &Database) -> Result<(), store::Error> {
    let layout = database.read_layout().await?;
    for (node, shards) in layout.by_node() {
        for shard in shards {
            match store::retention::partitions::ensure(&database.for_shard(shard)).await {
                Err(error)
                    if error.is_transient()
                        && (node.is_some() || matches!(error, store::Error::Refused { .. })) =>
                {
                    tracing::warn!(
                        %error,
                        shard = shard.0,
                        "starting without the log's next partitions"
                    );
                    break;
                }
                ensured => ensured?,
            }
        }
    }
    Ok(())
}
