//! `malote webhook replay` and `replays`.

use clap::Args;
use malote_proto::Timestamp;
use malote_proto::v1::*;
use tonic::Status;

use super::which::Which;
use crate::admin::pages::Paging;
use crate::admin::session::Session;
use crate::admin::{job, values};
use crate::terminal::count;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    which: Which,
    /// The period's start: how long ago (6h), a day in UTC or an RFC 3339 time
    #[arg(
        long,
        value_name = "TIME",
        value_parser = values::moment,
        required_unless_present_any = ["follow", "cancel"]
    )]
    since: Option<Timestamp>,
    /// The period's end [default: now]
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    until: Option<Timestamp>,
    /// Also send, as bulk, the stored events that it wants today and never had a delivery of
    #[arg(long)]
    missing: bool,
    /// Only events of this type, or of a family such as 'deal.*'
    #[arg(long, value_name = "TYPE", value_parser = values::id)]
    event_type: Option<String>,
    /// Only say how many events it would send
    #[arg(long)]
    dry_run: bool,
    /// Watch a replay that was started before
    #[arg(
        long,
        value_name = "REPLAY",
        conflicts_with_all = ["since", "until", "missing", "event_type", "dry_run"]
    )]
    follow: Option<String>,
    /// Stop a replay that was started before; what it has queued is still sent
    #[arg(
        long,
        value_name = "REPLAY",
        conflicts_with_all = ["since", "until", "missing", "event_type", "dry_run", "follow"]
    )]
    cancel: Option<String>,
    /// Return at once; it goes on in the background
    #[arg(long)]
    no_wait: bool,
}

impl Flags {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let Self {
            which: Which { id: webhook },
            since,
            until,
            missing,
            event_type,
            dry_run,
            follow,
            cancel,
            no_wait,
        } = self;
        let tenant_id = session.tenant();
        let webhook_id = webhook.clone();
        let event_type = event_type.unwrap_or_default();
        if dry_run {
            let request = PreviewReplayRequest {
                tenant_id,
                webhook_id,
                since,
                until,
                missing,
                event_type,
            };
            let preview = session
                .deliveries()
                .preview_replay(request)
                .await?
                .into_inner();
            let at_least = if preview.exact { "" } else { "at least " };
            return session.say(
                &preview,
                format!(
                    "It would send {at_least}{} again.",
                    count(preview.events, "event")
                ),
            );
        }
        let get = async |id: &str| {
            let request = GetReplayRequest {
                tenant_id: session.tenant(),
                webhook_id: webhook.clone(),
                id: id.into(),
            };
            Ok::<_, Status>(
                session
                    .deliveries()
                    .get_replay(request)
                    .await?
                    .into_inner()
                    .replay,
            )
        };
        let request = CreateReplayRequest {
            tenant_id,
            webhook_id,
            since,
            until,
            missing,
            event_type,
        };
        let replay = match (follow, cancel) {
            (Some(id), _) => get(&id).await?,
            (_, Some(id)) => {
                let request = CancelReplayRequest {
                    tenant_id: session.tenant(),
                    webhook_id: webhook.clone(),
                    id,
                };
                session
                    .deliveries()
                    .cancel_replay(request)
                    .await?
                    .into_inner()
                    .replay
            }
            (None, None) => {
                session
                    .deliveries()
                    .create_replay(request)
                    .await?
                    .into_inner()
                    .replay
            }
        };
        let replay = replay.unwrap_or_default();
        let id = replay.id.clone();
        let command = format!(
            "malote webhook replay {webhook} --follow {id}{}",
            session.tenant_flag()
        );
        job::watch(session, replay, no_wait, &command, async || get(&id).await).await
    }
}

/// Prints a webhook's replays.
pub async fn list(session: &Session, webhook: &str, paging: Paging) -> anyhow::Result<()> {
    let request = |limit, cursor| ListReplaysRequest {
        tenant_id: session.tenant(),
        webhook_id: webhook.into(),
        limit,
        cursor,
    };
    paging
        .fetch(async |limit, cursor| {
            session
                .deliveries()
                .list_replays(request(limit, cursor))
                .await
        })
        .await?
        .print(session)
}
