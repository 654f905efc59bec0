//! A replica refuses settings that can't work, and says which.

use malote_harness::*;

#[tokio::test]
async fn a_bad_setting_is_named_and_a_secret_is_not_repeated() {
    let database = Database::create().await;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (flag, value, cause) in [
        ("--admin-token", "s3cret-too-few", "16"),
        ("--admin-token", "a-token-that-is-long-enough,s3cret", "16"),
        ("--dispatcher-token", ADMIN_TOKEN, "must differ"),
        ("--encryption-key", "s3cret", "32 bytes"),
        ("--retention", "4s", "5s"),
        ("--lease-margin", "0s", "above 0"),
        ("--public-url", "hooks.example.com", "https://"),
        ("--http-addr", "0.0.0.0:0", "--allow-plaintext"),
        ("--grpc-addr", "[::]:0", "--allow-plaintext"),
        ("--grpc-addr", &taken, &taken),
    ] {
        let output = Program::control_plane(&database)
            .args(&[flag, value])
            .run()
            .await;
        let said = &output.stderr;
        assert!(
            output.code != 0 && said.contains(flag) && said.contains(cause),
            "{flag} {value}: {said}"
        );
        assert!(
            !said.contains("s3cret") && !said.contains(ADMIN_TOKEN),
            "{said}"
        );
    }
}
