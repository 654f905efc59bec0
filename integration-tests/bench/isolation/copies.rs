//! Makes very many tenants in seconds, where the API would take minutes.
//!
//! It copies whole rows and asks the catalog for the tables, so that it also suits another
//! release's schema.

use malote_harness::{Database, ENCRYPTION_KEY};
use malote_rules::domain::TenantNo;
use malote_server::keyring::{Keyring, Purpose};
use serde_json::Value;

/// Copy `n` and its webhook get this number plus `n`, far from those that the database gives out.
const OFFSET: i32 = 10_000_000;

const ORIGINAL: &str = "select t.no, w.credentials from malote.tenants t join malote.webhooks w on w.tenant = t.no where t.id = 't0'";

const OTHER_TABLES: &str = "
    select c.relname::text from pg_class c join pg_attribute a on a.attrelid = c.oid
    where c.relnamespace = 'malote'::regnamespace and c.relkind = 'r' and not c.relispartition
      and a.attname = 'tenant' and c.relname <> 'webhooks'";

const COLUMNS: &str = "
    select string_agg(quote_ident(column_name), ', ') from information_schema.columns
    where table_schema = 'malote' and table_name::text = $1 and is_generated = 'NEVER'";

/// Copies `t0`, which has one webhook and no event yet, to `t1` and on, until there are so many
/// tenants.
pub async fn of_first_tenant(database: &Database, tenants: usize) {
    let client = database.connect().await;
    let original = client.query_one(ORIGINAL, &[]).await.unwrap();
    let no: i32 = original.get(0);

    // Secrets are sealed for their tenant.
    let keyring = Keyring::new(&[ENCRYPTION_KEY.into()]).unwrap();
    let secrets: Value = keyring
        .open(Purpose::Credentials(TenantNo(no)), original.get(1))
        .unwrap();
    let seal = |n| keyring.seal(Purpose::Credentials(TenantNo(OFFSET + n)), &secrets);
    let sealed: Vec<_> = (1..tenants as i32).map(seal).collect();

    let mut tables = vec![
        ("tenants".to_owned(), "no", "'no', copy.no, 'id', copy.id"),
        ("directory".to_owned(), "no", "'no', copy.no, 'id', copy.id"),
        (
            "webhooks".to_owned(),
            "tenant",
            "'tenant', copy.no, 'no', copy.no, 'credentials', copy.sealed",
        ),
    ];
    for table in client.query(OTHER_TABLES, &[]).await.unwrap() {
        tables.push((
            table.get(0),
            "tenant",
            "'tenant', copy.no, 'webhook', copy.no, 'id', copy.id",
        ));
    }
    for (table, key, changes) in tables {
        let columns: String = client.query_one(COLUMNS, &[&table]).await.unwrap().get(0);
        let insert = format!(
            "insert into malote.{table} ({columns}) overriding system value select {columns} from (
                 select changed.*
                 from malote.{table} original,
                     (select {OFFSET} + n as no, 't' || n as id, sealed
                      from unnest($1::bytea[]) with ordinality list (sealed, n)) copy,
                     jsonb_populate_record(original, jsonb_build_object({changes})) changed
                 where original.{key} = {no}
             ) copies
             on conflict do nothing"
        );
        client.execute(&insert, &[&sealed]).await.unwrap();
    }
    client.batch_execute("vacuum analyze").await.unwrap();
}
