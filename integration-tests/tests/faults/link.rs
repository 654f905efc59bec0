//! A TCP relay between two of the test's own processes, whose connections can be cut or silenced,
//! also just at a commit.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use malote_harness::PATIENCE;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use super::load::MARK;

/// The message that commits, in PostgreSQL's protocol.
const COMMIT: &[u8] = b"Q\0\0\0\x0bcommit\0";

/// Where a connection is stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// The server has done the writes and holds the locks, and has not got the commit.
    BeforeCommit,
    /// The server has got the commit, and the client has not got the answer.
    AfterCommit,
}

/// What becomes of a connection.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Open,
    /// Both ends stay connected, and nothing passes.
    Silent,
    Closed,
}

/// Decides the fate of one connection.
pub type Valve = watch::Sender<Fate>;

/// A relay with a port of its own, which outlasts what it leads to.
pub struct Link {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    _relay: JoinSet<()>,
}

#[derive(Default)]
struct State {
    target: Option<SocketAddr>,
    valves: Vec<Valve>,
    trap: Option<(Moment, oneshot::Sender<Valve>)>,
}

impl Link {
    /// One that leads nowhere yet.
    pub async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::default();
        let mut relay = JoinSet::new();
        relay.spawn(accept(listener, Arc::clone(&state)));
        Self {
            address,
            state,
            _relay: relay,
        }
    }

    /// Sets where new connections go.
    pub fn lead_to(&self, target: Option<SocketAddr>) {
        self.state.lock().unwrap().target = target;
    }

    /// The valves of the connections so far. Later ones are untouched.
    pub fn valves(&self) -> Vec<Valve> {
        let mut state = self.state.lock().unwrap();
        state.valves.retain(|valve| !valve.is_closed());
        state.valves.clone()
    }

    /// Silences the next connection that commits events of the load, at `moment`.
    pub async fn catch(&self, moment: Moment) -> Valve {
        let (sender, caught) = oneshot::channel();
        self.state.lock().unwrap().trap = Some((moment, sender));
        tokio::time::timeout(PATIENCE, caught)
            .await
            .expect("a turn commits events")
            .unwrap()
    }
}

async fn accept(listener: TcpListener, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let (client, _) = listener.accept().await.unwrap();
        connections.spawn(relay(client, state.clone()));
        while connections.try_join_next().is_some() {}
    }
}

async fn relay(mut client: TcpStream, state: Arc<Mutex<State>>) -> io::Result<()> {
    let target = state
        .lock()
        .unwrap()
        .target
        .ok_or(io::ErrorKind::ConnectionRefused)?;
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (valve, mut fate) = watch::channel(Fate::Open);
    state.lock().unwrap().valves.push(valve.clone());

    let mut up = vec![0; 1 << 16];
    let mut down = vec![0; 1 << 16];
    let mut held_back = Vec::new();
    let mut has_events = false;
    while *fate.wait_for(|fate| *fate != Fate::Silent).await.unwrap() == Fate::Open {
        server.write_all(&std::mem::take(&mut held_back)).await?;
        tokio::select! {
            biased;
            _ = fate.changed() => {}
            read = server.read(&mut down) => match read? {
                0 => break,
                length => client.write_all(&down[..length]).await?,
            },
            read = client.read(&mut up) => {
                let mut bytes = &up[..read?];
                if bytes.is_empty() {
                    break;
                }
                has_events |= find(bytes, MARK.as_bytes()).is_some();
                if let Some(commit) = find(bytes, COMMIT)
                    && std::mem::take(&mut has_events)
                    && let Some((moment, caught)) = state.lock().unwrap().trap.take()
                {
                    if moment == Moment::BeforeCommit {
                        held_back = bytes[commit..].to_vec();
                        bytes = &bytes[..commit];
                    }
                    valve.send_replace(Fate::Silent);
                    let _ = caught.send(valve.clone());
                }
                server.write_all(bytes).await?;
            }
        }
    }
    Ok(())
}

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes
        .windows(wanted.len())
        .position(|window| window == wanted)
}
