//! A control plane that does only what a test tells it to.

use std::sync::atomic::Ordering;

use malote_addresses::Allowed;
use malote_harness::{PATIENCE, Receiver, eventually};
use malote_proto::lease::lease_service_server::{LeaseService, LeaseServiceServer};
use malote_proto::lease::{Lease, LeaseRequest, LeaseResponse, Target};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::timeout;
use tokio_stream::wrappers::{TcpListenerStream, UnboundedReceiverStream};
use tokio_util::task::AbortOnDropHandle;
use tonic::transport::Server;
use tonic::{Request, Response, Status, Streaming};

use crate::{Config, Dispatcher};

pub const SLOTS: u32 = 4;
pub const LEASE_BYTES: u32 = 100;

pub struct FakeControlPlane {
    pub url: String,
    streams: UnboundedReceiver<FakeStream>,
    _server: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
}

impl FakeControlPlane {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (opened, streams) = mpsc::unbounded_channel();
        let router = Server::builder().add_service(LeaseServiceServer::new(Service(opened)));
        let server = tokio::spawn(router.serve_with_incoming(TcpListenerStream::new(listener)));
        Self {
            url,
            streams,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// A dispatcher of this control plane, and its first stream with its credit taken.
    pub async fn with_dispatcher() -> (Self, Dispatcher, FakeStream) {
        let mut control_plane = Self::start().await;
        let dispatcher = dispatcher(&[&control_plane.url]).await;
        let mut stream = control_plane.accept().await;
        assert_eq!(stream.credit().await.0, SLOTS);
        let ready = dispatcher.readiness();
        eventually("it is ready", async || ready.load(Ordering::Relaxed)).await;
        (control_plane, dispatcher, stream)
    }

    /// The next stream, with its introduction answered.
    pub async fn accept(&mut self) -> FakeStream {
        let mut stream = timeout(PATIENCE, self.streams.recv())
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            stream.next(|_| true).await.hello.unwrap().concurrency,
            SLOTS
        );
        stream.send(LeaseResponse::default());
        stream
    }
}

pub async fn dispatcher(urls: &[&str]) -> Dispatcher {
    let config = Config {
        control_planes: urls.iter().map(|url| url.to_string()).collect(),
        token: "token".into(),
        concurrency: SLOTS,
        allowed: Allowed {
            http: true,
            networks: vec!["127.0.0.0/8".parse().unwrap()],
        },
        ca_file: None,
        control_plane_ca_file: None,
        proxy: None,
    };
    Dispatcher::start(config).await.unwrap()
}

/// Dropping it ends the stream.
pub struct FakeStream {
    requests: Streaming<LeaseRequest>,
    responses: UnboundedSender<Result<LeaseResponse, Status>>,
    /// Whether it answers each message, and so is never silent.
    pub heartbeats: bool,
}

impl FakeStream {
    pub fn send(&self, response: LeaseResponse) {
        // The dispatcher may have had enough of this stream.
        let _ = self.responses.send(Ok(response));
    }

    pub fn lease(&self, id: &'static str, receiver: &Receiver) {
        self.lease_until(u32::MAX.into(), id, receiver);
    }

    pub fn lease_until(&self, expires_clock_ms: u64, id: &'static str, receiver: &Receiver) {
        let lease = Lease {
            id: id.into(),
            expires_clock_ms,
            credit_bytes: LEASE_BYTES,
            ..Lease::default()
        };
        self.grant(receiver.url(), lease);
    }

    pub fn lease_body(&self, bytes: u32, url: String) {
        let body = vec![b' '; bytes as usize].into();
        self.grant(
            url,
            Lease {
                body,
                expires_clock_ms: u32::MAX.into(),
                credit_bytes: bytes,
                ..Lease::default()
            },
        );
    }

    fn grant(&self, url: String, lease: Lease) {
        self.send(LeaseResponse {
            targets: vec![Target {
                url,
                ..Target::default()
            }],
            leases: vec![Lease {
                timeout_ms: 60_000,
                ..lease
            }],
            ..LeaseResponse::default()
        });
    }

    pub fn close(&self) {
        self.send(LeaseResponse {
            closing: true,
            ..LeaseResponse::default()
        });
    }

    pub fn acknowledge(&self, message: &LeaseRequest) {
        self.send(LeaseResponse {
            acknowledged: vec![message.report],
            ..LeaseResponse::default()
        });
    }

    /// The next message that is `wanted`.
    pub async fn next(&mut self, wanted: impl Fn(&LeaseRequest) -> bool) -> LeaseRequest {
        let search = async {
            loop {
                let message = self.requests.message().await.unwrap().unwrap();
                if self.heartbeats {
                    self.send(LeaseResponse::default());
                }
                if wanted(&message) {
                    return message;
                }
            }
        };
        timeout(PATIENCE, search).await.unwrap()
    }

    pub async fn report(&mut self) -> LeaseRequest {
        self.next(|message| !message.outcomes.is_empty()).await
    }

    pub async fn credit(&mut self) -> (u32, u64) {
        let message = self.next(|message| message.credit_slots > 0).await;
        (message.credit_slots, message.credit_bytes)
    }
}

struct Service(UnboundedSender<FakeStream>);

#[tonic::async_trait]
impl LeaseService for Service {
    type LeaseStream = UnboundedReceiverStream<Result<LeaseResponse, Status>>;

    async fn lease(
        &self,
        request: Request<Streaming<LeaseRequest>>,
    ) -> Result<Response<Self::LeaseStream>, Status> {
        assert_eq!(
            request.metadata().get("authorization").unwrap(),
            "Bearer token"
        );
        let (responses, outgoing) = mpsc::unbounded_channel();
        let stream = FakeStream {
            requests: request.into_inner(),
            responses,
            heartbeats: true,
        };
        self.0
            .send(stream)
            .map_err(|_| Status::unavailable("the test is over"))?;
        Ok(Response::new(outgoing.into()))
    }
}
