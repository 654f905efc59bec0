//! A server that plays a script on each connection, for answers that no HTTP library would give.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

#[derive(Default, Clone)]
pub struct Seen {
    pub connections: usize,
    /// Each request's line and headers.
    pub heads: Vec<String>,
    /// The length of each body that came whole.
    pub bodies: Vec<usize>,
    /// How many connections are over.
    pub closed: usize,
}

pub struct RawServer {
    pub url: String,
    seen: Arc<Mutex<Seen>>,
    _tasks: JoinSet<()>,
}

impl RawServer {
    /// Runs `script` on each connection, and then closes it.
    pub async fn start<F>(script: impl Fn(Peer) -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Seen>>::default();
        let mut tasks = JoinSet::new();
        let shared = seen.clone();
        tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                let seen = shared.clone();
                seen.lock().unwrap().connections += 1;
                let played = script(Peer {
                    socket: BufReader::new(socket),
                    seen: seen.clone(),
                });
                connections.spawn(async move {
                    // An error only means that the dispatcher has hung up.
                    let _ = played.await;
                    seen.lock().unwrap().closed += 1;
                });
            }
        });
        Self {
            url,
            seen,
            _tasks: tasks,
        }
    }

    /// Reads a request, writes `answer`, and hangs up.
    pub async fn saying(answer: impl Into<Vec<u8>>) -> Self {
        let answer = answer.into();
        Self::start(move |mut peer| {
            let answer = answer.clone();
            async move {
                peer.read_request().await?;
                peer.write(answer).await
            }
        })
        .await
    }

    /// Reads a request, writes `start`, and then `again` for ever.
    pub async fn going_on(start: &'static str, again: &'static [u8]) -> Self {
        Self::start(move |mut peer| async move {
            peer.read_request().await?;
            peer.write(start).await?;
            loop {
                peer.write(again).await?;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
        .await
    }

    pub fn seen(&self) -> Seen {
        self.seen.lock().unwrap().clone()
    }
}

/// The dispatcher's end of a connection.
pub struct Peer {
    pub socket: BufReader<TcpStream>,
    seen: Arc<Mutex<Seen>>,
}

impl Peer {
    pub async fn read_head(&mut self) -> io::Result<String> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.socket.read_line(&mut head).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        self.seen.lock().unwrap().heads.push(head.clone());
        Ok(head)
    }

    pub async fn read_body(&mut self, head: &str) -> io::Result<()> {
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("Content-Length: "))
            .unwrap()
            .parse()
            .unwrap();
        self.socket.read_exact(&mut vec![0; length]).await?;
        self.seen.lock().unwrap().bodies.push(length);
        Ok(())
    }

    pub async fn read_request(&mut self) -> io::Result<()> {
        let head = self.read_head().await?;
        self.read_body(&head).await
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.socket.write_all(bytes.as_ref()).await
    }
}
