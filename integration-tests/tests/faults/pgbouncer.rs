//! PgBouncer in transaction mode, in front of one database.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;

use malote_harness::{Database, eventually, scratch_file};
use malote_launcher::{Tethered, tethered};

/// A running PgBouncer.
pub struct PgBouncer {
    pub address: SocketAddr,
    _process: Tethered,
}

impl PgBouncer {
    pub async fn start(database: &Database) -> Self {
        let url = reqwest::Url::parse(&database.url).unwrap();
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let settings = format!(
            "[databases]\n\
             {name} = host=127.0.0.1 port={server_port} user={user} password={password}\n\
             [pgbouncer]\n\
             listen_addr = 127.0.0.1\n\
             listen_port = {port}\n\
             unix_socket_dir =\n\
             auth_type = any\n\
             pool_mode = transaction\n\
             server_round_robin = 1\n\
             server_login_retry = 1\n",
            name = url.path().trim_start_matches('/'),
            server_port = url.port().unwrap(),
            user = url.username(),
            password = url.password().unwrap(),
            port = address.port(),
        );
        let mut command = tethered("pgbouncer", "KILL");
        if rustix::process::geteuid().is_root() {
            command.arg("--user=nobody");
        }
        let mut process =
            Tethered::spawn(command.arg(scratch_file(settings)).stderr(Stdio::null())).unwrap();
        eventually("PgBouncer listens", async || {
            assert_eq!(process.status(), None, "pgbouncer is installed, and starts");
            TcpStream::connect(address)
        })
        .await;
        Self {
            address,
            _process: process,
        }
    }
}
