//! The list of tenants, their plans and their usage.

use malote_harness::*;
use serde_json::json;

use super::{next_page, open};
use crate::portal::says;

#[tokio::test]
async fn a_plan_is_changed_and_loses_its_webhooks_only_once_that_is_confirmed() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote
        .tenant_with("acme", json!({"name": "Acme Inc."}))
        .await;
    acme.webhook(&Receiver::start().await).await;
    let operator = open(&malote, json!({})).await;
    let plan = |policy, most| {
        [
            ("policy", policy),
            ("max_endpoints", most),
            ("webhooks_enabled", "on"),
        ]
    };

    says(
        &operator
            .submit("/tenants/acme", &plan("paced", " 7 "))
            .await,
        &["Changes saved", "100 deliveries in each window"],
    );
    let saved = malote.get("/v1/tenants/acme").await.expect(200);
    assert_eq!(
        json!([saved["name"], saved["policy"], saved["max_endpoints"]]),
        json!(["Acme Inc.", "paced", 7])
    );
    for (fields, problem) in [
        (&plan("none", "7")[..], "does not exist"),
        (&plan("paced", "-1"), "must be a whole number"),
        (&plan("paced", "0"), "Pause them all"),
        (&plan("paced", "7")[..2], "Pause them all"),
    ] {
        let page = operator.post("/tenants/acme", fields).await;
        assert_eq!(page.status, 400, "{fields:?}");
        says(&page.text, &[problem]);
    }
    assert_eq!(malote.get("/v1/tenants/acme").await.expect(200), saved);

    operator
        .submit(
            "/tenants/acme",
            &[
                ("policy", "paced"),
                ("max_endpoints", "7"),
                ("confirmed", "on"),
            ],
        )
        .await;
    assert_eq!(acme.list("/v1/webhooks").await[0]["paused_reason"], "plan");
    assert_eq!(
        operator
            .post("/tenants/deleted", &plan("paced", "7"))
            .await
            .status,
        404
    );
    assert_eq!(malote.list("/v1/tenants").await.len(), 1);
}

#[tokio::test]
async fn tenants_are_listed_by_name_and_no_page_of_usage_splits_a_month() {
    let database = Database::create().await;
    let malote = ControlPlane::start(&database, &[]).await;
    for n in 0..60 {
        malote
            .tenant_with(
                &format!("t{n}"),
                json!({"name": format!("Customer {:02}", 59 - n)}),
            )
            .await;
    }
    let fill = "with tenants as materialized (select no from shard.tenants)
        insert into shard.usage (tenant, day, events, deliveries, attempts, failed)
        select no, first + n - date '1970-01-01', 1, 2, 100, 0
        from tenants, generate_series(-1, 27) n, cast(date_trunc('month', now() - interval '1 month') as date) first";
    let connection = database.session(fill).await;
    let month: String = connection
        .query_one("select to_char(now() - interval '1 month', 'YYYY-MM')", &[])
        .await
        .unwrap()
        .get(0);

    let operator = open(&malote, json!({"read_only": true})).await;
    let pages = async |first: String| {
        let mut pages = vec![];
        let mut next = Some(first);
        while let Some(path) = next {
            let html = operator.get(&path).await.text;
            next = next_page(&operator, &html);
            pages.push(says(&html, &[]));
        }
        pages
    };
    let tenants = pages("/tenants".into()).await.concat();
    let names = Vec::from_iter(
        tenants
            .split("Customer ")
            .skip(1)
            .map(|rest| rest[..2].parse::<u32>().unwrap()),
    );
    assert_eq!(names, Vec::from_iter(0..60));
    let usage = pages(format!("/usage?month={month}")).await;
    let rows = |page: &String| {
        (
            page.matches("Customer").count(),
            page.matches(" 28 56 2,800 0").count(),
        )
    };
    assert_eq!(Vec::from_iter(usage.iter().map(rows)), [(50, 50), (10, 10)]);
    operator
        .sees(
            &format!("/usage?month={month}&tenant_id=t7"),
            &[&format!("{month}-28 1 2 100 0")],
        )
        .await;
    operator
        .sees(
            "/tenants/t7",
            &[&format!("{month} 28 56 2,800 0"), " 1 2 100 0"],
        )
        .await;
}
