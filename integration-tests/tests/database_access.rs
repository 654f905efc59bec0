//! Logging in to PostgreSQL: passwords and roles.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use malote_harness::*;
use malote_store::sql::Statement;
use malote_store::{self as store, DatabaseConfig};
use serde_json::json;

#[tokio::test]
async fn the_password_comes_from_the_url_or_the_variable_or_the_file_in_that_order() {
    let database = Database::empty().await;
    let mut url = reqwest::Url::parse(&database.url).unwrap();
    let password = url.password().unwrap().to_owned();
    url.set_password(None).unwrap();
    let home = scratch_folder();
    let file = home.join(".pgpass");
    let lines = format!(
        "*:*:other:*:wrong\n127.0.0.1:{}:{}:malote:{password}\n",
        url.port().unwrap(),
        database.name()
    );
    fs::write(&file, lines).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    let home = home.to_str().unwrap();
    let file = file.to_str().unwrap();
    let bare = url.as_str();

    let migrate = async |url: &str, variables: &[(&str, &str)]| {
        let clean = [
            ("HOME", "/nonexistent"),
            ("PGPASSWORD", ""),
            ("PGPASSFILE", ""),
        ];
        let program = Program::new(&["migrate", "--database-url", url]);
        clean
            .iter()
            .chain(variables)
            .fold(program, |program, (name, value)| program.env(name, value))
            .run()
            .await
    };
    for (url, variables, logs_in) in [
        (bare, &[][..], false),
        (&database.url, &[("PGPASSWORD", "wrong")], true),
        (bare, &[("PGPASSWORD", &password)], true),
        (bare, &[("PGPASSWORD", "wrong"), ("HOME", home)], false),
        (bare, &[("HOME", home)], true),
        (bare, &[("PGPASSFILE", file)], true),
        (
            &format!("{bare}?passfile={file}&keepalives_count=500"),
            &[("PGPASSFILE", "/nonexistent")],
            true,
        ),
    ] {
        let output = migrate(url, variables).await;
        assert_eq!(output.code == 0, logs_in, "{variables:?}: {output:?}");
    }

    fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap();
    let output = migrate(bare, &[("HOME", home)]).await;
    assert!(
        output.code > 0 && output.stderr.contains("0600"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_replica_needs_to_be_a_member_of_the_role_that_migrated_and_is_told_so() {
    let database = Database::empty().await;
    let sql = database.connect().await;
    let (owner, as_owner) = database.role("owner").await;
    let (runner, as_runner) = database.role("runner").await;
    let migrate = Program::new(&["migrate", "--database-url", &as_owner.url]);
    assert!(
        migrate
            .run()
            .await
            .stderr
            .contains("`create` on the database")
    );
    sql.batch_execute(&format!(
        "grant create on database {} to {owner}",
        database.name()
    ))
    .await
    .unwrap();
    assert_eq!(migrate.run().await.code, 0);

    let grants = format!(
        "grant all on schema malote to {runner}; grant all on all tables in schema malote to {runner}"
    );
    sql.batch_execute(&grants).await.unwrap();
    let refused = Program::control_plane(&as_runner).run().await;
    let cure = format!("grant {owner} to {runner}");
    assert!(
        refused.code > 0 && refused.stderr.contains(&cure),
        "{refused:?}"
    );

    sql.batch_execute(&cure).await.unwrap();
    let replica = ControlPlane::start(&as_runner, &[]).await;
    let acme = replica.tenant("acme").await;
    acme.webhook(&Receiver::start().await).await;
    acme.publish(json!({})).await;
    let its_own = format!("select count(*) from pg_class where relowner = '{runner}'::regrole");
    assert_eq!(
        database.count(&its_own).await,
        0,
        "the next migration can change the partitions too"
    );
}

#[tokio::test]
async fn only_a_server_on_linux_is_given_a_tcp_user_timeout() {
    let database = Database::empty().await;
    let sql = database.connect().await;
    let url = format!("{}?options=-csearch_path%3Dpublic,pg_catalog", database.url);
    let store = store::Database::foreign(&DatabaseConfig {
        url,
        pool_size: 1,
        prepared_statements: false,
    })
    .unwrap();
    for (platform, is_set) in [
        ("x86_64-pc-linux-gnu", true),
        ("aarch64-apple-darwin24", false),
    ] {
        let version = format!(
            "create or replace function public.version() returns text return 'on {platform}'"
        );
        sql.batch_execute(&version).await.unwrap();
        let asked = "select source = 'session' from pg_settings where name = 'tcp_user_timeout'";
        let row = store
            .begin()
            .await
            .unwrap()
            .query_one(Statement::new(asked), &[])
            .await
            .unwrap();
        assert_eq!(row.get::<_, bool>(0), is_set, "{platform}");
    }
}
