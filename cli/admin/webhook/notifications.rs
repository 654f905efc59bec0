//! `malote webhook notifications` and `malote webhook mark-read`.

use malote_proto::v1::*;

use crate::admin::pages::Paging;
use crate::admin::session::Session;
use crate::terminal::count;

pub async fn list(
    session: &Session,
    unread: bool,
    kind: Option<String>,
    paging: Paging,
) -> anyhow::Result<()> {
    let kind = kind
        .and_then(|word| NotificationKind::from_word(&word))
        .unwrap_or_default()
        .into();
    let request = |limit, cursor| ListNotificationsRequest {
        tenant_id: session.tenant(),
        limit,
        cursor,
        unread,
        kind,
    };
    let page = async |limit, cursor| {
        session
            .webhooks()
            .list_notifications(request(limit, cursor))
            .await
    };
    paging.fetch(page).await?.print(session)
}

pub async fn mark_all_read(session: &Session) -> anyhow::Result<()> {
    let request = ReadAllNotificationsRequest {
        tenant_id: session.tenant(),
        ..Default::default()
    };
    let answer = session
        .webhooks()
        .read_all_notifications(request)
        .await?
        .into_inner();
    let sentence = format!("Marked {} as read.", count(answer.marked, "notification"));
    session.say(&answer, sentence)
}

pub async fn mark_read(session: &Session, id: String) -> anyhow::Result<()> {
    let sentence = format!("Marked notification {id} as read.");
    let request = ReadNotificationRequest {
        tenant_id: session.tenant(),
        id,
    };
    let answer = session.webhooks().read_notification(request).await?;
    session.say(&answer.get_ref().notification, sentence)
}
