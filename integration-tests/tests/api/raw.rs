//! Clients with no manners, for requests that a real one would not send.

use std::future::poll_fn;
use std::net::SocketAddr;

use malote_harness::{ADMIN_TOKEN, Grpc, PATIENCE};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::Status;
use tonic::client::GrpcService;
use tonic::codegen::http;
use tonic_types::StatusExt;

/// An HTTP/1 connection.
pub struct Socket(BufReader<TcpStream>);

impl Socket {
    pub async fn connect(address: SocketAddr) -> Self {
        Self(BufReader::new(TcpStream::connect(address).await.unwrap()))
    }

    /// Connects, and sends the head of a tenant's publish, ending in `headers`.
    pub async fn publishing(address: SocketAddr, tenant: &str, headers: &str) -> Self {
        let mut socket = Self::connect(address).await;
        let head = format!(
            "POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n"
        );
        socket
            .write(format!(
                "{head}Malote-Tenant: {tenant}\r\n{headers}\r\n\r\n"
            ))
            .await;
        socket
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// The status of the next answer, which must have no body if another is to be read.
    pub async fn status(&mut self) -> u16 {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(
                timeout(PATIENCE, self.0.read_line(&mut head))
                    .await
                    .unwrap()
                    .unwrap(),
                0,
                "it hung up"
            );
        }
        head.split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// Waits until the server hangs up, and gives what it said.
    pub async fn closed(mut self) -> String {
        let mut said = Vec::new();
        let _reset = timeout(PATIENCE, self.0.read_to_end(&mut said))
            .await
            .expect("the server hangs up");
        String::from_utf8_lossy(&said).into_owned()
    }
}

/// A message in its gRPC frame.
pub fn frame(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

/// Calls a gRPC method with any body, and gives its error, if there is one.
pub async fn call(mut channel: Grpc, method: &str, body: Vec<u8>) -> Option<Status> {
    let request =
        http::Request::post(format!("/malote.{method}")).header("content-type", "application/grpc");
    let request = request
        .body(tonic::body::Body::new(axum::body::Body::from(body)))
        .unwrap();
    poll_fn(|cx| GrpcService::<tonic::body::Body>::poll_ready(&mut channel, cx))
        .await
        .unwrap();
    Status::from_header_map(channel.call(request).await.unwrap().headers())
}

/// An error's code, as REST would give it.
pub fn reason(status: &Status) -> String {
    status
        .get_details_error_info()
        .unwrap_or_else(|| panic!("no ErrorInfo in {status:?}"))
        .reason
}
