//! A webhook receiver on loopback that records what arrives and answers as it is told.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::{Authority, Identity, Reply, eventually};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub index: usize,
    /// 1 for the first request with its `webhook-id`, 2 for the second, and so on.
    pub attempt: usize,
    /// When it arrived.
    pub at: Instant,
    /// How many requests awaited their answer then, this one included.
    pub in_flight: usize,
    /// Its path and query.
    pub target: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Bytes,
}

impl Request {
    /// A header's value, or "" if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .and_then(|value| str::from_utf8(value.as_bytes()).ok())
            .unwrap_or_default()
    }

    /// The event's id.
    pub fn id(&self) -> &str {
        self.header("webhook-id")
    }

    /// The body as JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// A running receiver. Dropping it closes its port and its connections.
pub struct Receiver {
    /// Where it listens.
    pub address: SocketAddr,
    scheme: &'static str,
    state: Arc<Mutex<State>>,
    _server: JoinSet<()>,
}

struct State {
    requests: Vec<Request>,
    attempts: HashMap<String, usize>,
    /// Each request in flight holds a clone.
    in_flight: Arc<()>,
    answer: Box<dyn FnMut(&Request) -> Reply + Send>,
}

impl Receiver {
    /// One that answers 200.
    pub async fn start() -> Self {
        Self::listen(None)
    }

    /// One that answers each request as `answer` says: with a status or a [`Reply`].
    pub async fn answering<R: Into<Reply>>(
        answer: impl FnMut(&Request) -> R + Send + 'static,
    ) -> Self {
        let receiver = Self::start().await;
        receiver.answer(answer);
        receiver
    }

    /// One that gives these answers in turn, and then repeats the last.
    pub async fn script<R: Into<Reply>>(replies: impl IntoIterator<Item = R>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().map(R::into).collect();
        Self::answering(move |request| replies[request.index.min(replies.len() - 1)].clone()).await
    }

    /// One that answers 200 over HTTPS, and demands a client certificate if `clients` is given.
    pub async fn https(identity: &Identity, clients: Option<&Authority>) -> Self {
        Self::listen(Some(identity.acceptor(clients)))
    }

    fn listen(tls: Option<TlsAcceptor>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let answer = Box::new(|_: &Request| Reply::status(200));
        let state = State {
            requests: Vec::new(),
            attempts: HashMap::new(),
            in_flight: Arc::default(),
            answer,
        };
        let state = Arc::new(Mutex::new(state));
        let address = listener.local_addr().unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let mut server = JoinSet::new();
        server.spawn(accept(listener, tls, state.clone()));
        Self {
            address,
            scheme,
            state,
            _server: server,
        }
    }

    /// Changes how it answers from now on.
    pub fn answer<R: Into<Reply>>(&self, mut answer: impl FnMut(&Request) -> R + Send + 'static) {
        self.state.lock().unwrap().answer = Box::new(move |request| answer(request).into());
    }

    /// Its URL, with no path.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    /// How many requests have arrived.
    pub fn count(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    /// The requests so far, in the order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The event ids so far, in the order of arrival, repeats included.
    pub fn ids(&self) -> Vec<String> {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .map(|request| request.id().to_owned())
            .collect()
    }

    /// Waits until at least `count` requests have arrived, and gives all so far.
    pub async fn received(&self, count: usize) -> Vec<Request> {
        let enough = async || {
            if self.count() >= count {
                Ok(())
            } else {
                Err(self.count())
            }
        };
        eventually(&format!("{count} requests arrive"), enough).await;
        self.requests()
    }

    /// Waits until each of these events has arrived.
    pub async fn received_all(&self, ids: &[String]) {
        eventually("every event arrives", async || {
            let attempts = &self.state.lock().unwrap().attempts;
            ids.iter()
                .find(|id| !attempts.contains_key(*id))
                .map_or(Ok(()), |id| Err(format!("{id} is missing")))
        })
        .await;
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        let tls = tls.clone();
        let state = state.clone();
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            match tls {
                Some(tls) => serve(tls.accept(stream).await?, &state).await,
                None => serve(stream, &state).await,
            }
        });
        while connections.try_join_next().is_some() {}
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    state: &Mutex<State>,
) -> io::Result<()> {
    let service = service_fn(|request| handle(request, state));
    http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

async fn handle(
    request: hyper::Request<Incoming>,
    state: &Mutex<State>,
) -> io::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let (reply, _in_flight) =
        state
            .lock()
            .unwrap()
            .record(head.uri.to_string(), head.headers, body);
    reply.send().await
}

impl State {
    fn record(&mut self, target: String, headers: HeaderMap, body: Bytes) -> (Reply, Arc<()>) {
        let index = self.requests.len();
        let in_flight = Arc::strong_count(&self.in_flight);
        let mut request = Request {
            index,
            attempt: 0,
            at: Instant::now(),
            in_flight,
            target,
            headers,
            body,
        };
        request.attempt = *self
            .attempts
            .entry(request.id().to_owned())
            .and_modify(|seen| *seen += 1)
            .or_insert(1);
        let reply = (self.answer)(&request);
        self.requests.push(request);
        (reply, self.in_flight.clone())
    }
}
