//! A dispatcher's way out, which a test can break and mend.

use std::io;
use std::net::SocketAddr;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// What it does with a request for a tunnel.
#[derive(Clone, Copy)]
pub enum Route {
    Open,
    Refused,
    Silent,
}

/// A proxy on loopback that tunnels only to the receivers that it was given.
pub struct Proxy {
    pub url: String,
    route: watch::Sender<Route>,
    _server: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start(route: Route, receivers: Vec<SocketAddr>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (route, current) = watch::channel(route);
        let server = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, *current.borrow(), receivers.clone()));
            }
        });
        Self {
            url,
            route,
            _server: AbortOnDropHandle::new(server),
        }
    }

    pub fn mend(&self) {
        self.route.send_replace(Route::Open);
    }
}

async fn serve(socket: TcpStream, route: Route, receivers: Vec<SocketAddr>) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    let mut head = String::new();
    while socket.read_line(&mut head).await? > "\r\n".len() {}
    match (
        route,
        receivers
            .iter()
            .find(|receiver| head.starts_with(&format!("CONNECT {receiver} "))),
    ) {
        (Route::Open, Some(receiver)) => {
            let mut upstream = TcpStream::connect(receiver).await?;
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut socket, &mut upstream)
                .await
                .map(drop)
        }
        (Route::Silent, _) => socket.fill_buf().await.map(drop),
        _ => socket.write_all(b"HTTP/1.1 503 No route\r\n\r\n").await,
    }
}
