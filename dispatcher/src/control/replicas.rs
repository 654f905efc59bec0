//! Finds a control plane replica that takes a stream.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use malote_proto::lease::lease_service_client::LeaseServiceClient;
use malote_proto::lease::{LeaseRequest, LeaseResponse};
use malote_tls::Trust;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{ClientTlsConfig, Endpoint};
use tonic::{Code, Request, Status};
use url::{Position, Url};

use super::explain::explain;
use super::stream::Stream;
use crate::config::{self, Config, StartError};
use crate::egress::Origin;

/// The time that one replica has to accept a stream and answer its first message.
const OPEN_STREAM: Duration = Duration::from_secs(3);
/// The first wait after no replica could be reached. It doubles each time.
const MIN_BACKOFF: Duration = Duration::from_millis(50);
/// The longest wait after no replica could be reached.
pub const MAX_BACKOFF: Duration = Duration::from_secs(1);
/// How often a lasting problem is logged.
pub const REPEAT_WARNING: Duration = Duration::from_secs(10);

type AnyError = Box<dyn Error + Send + Sync>;

/// The control plane's URLs, and how to be let in.
pub struct Replicas {
    urls: Vec<Url>,
    /// Counts through `urls` from a random start, so that a fleet spreads over them and each stream
    /// tries the next.
    turn: AtomicUsize,
    authorization: AsciiMetadataValue,
    trust: Arc<Trust>,
    refused: AtomicBool,
}

impl Replicas {
    /// Checks the settings for reaching the control plane.
    pub fn new(config: &Config) -> Result<Self, StartError> {
        let urls = config
            .control_planes
            .iter()
            .filter(|url| !url.trim().is_empty());
        let urls: Vec<_> = urls
            .map(|url| config::server_url("--control-plane", url).map(|url| url.parts().clone()))
            .collect::<Result<_, _>>()?;
        if urls.is_empty() {
            return Err(StartError::new("--control-plane", "needs at least one URL"));
        }
        let mut authorization: AsciiMetadataValue = format!("Bearer {}", config.token.trim())
            .parse()
            .map_err(|_| StartError::new("--dispatcher-token", "must be printable ASCII"))?;
        authorization.set_sensitive(true);
        let trust = Arc::new(config::trust(
            "--control-plane-ca-file",
            config.control_plane_ca_file.as_deref(),
        )?);
        Ok(Self {
            turn: fastrand::usize(..urls.len()).into(),
            urls,
            authorization,
            trust,
            refused: false.into(),
        })
    }

    /// Whether a replica has refused the hello of the stream that is being opened.
    pub fn has_refused(&self) -> bool {
        self.refused.load(Ordering::Relaxed)
    }

    /// Tries every address of every URL, again and again, until one answers `hello`.
    pub async fn open(&self, hello: impl Fn() -> LeaseRequest) -> (Stream, LeaseResponse) {
        self.refused.store(false, Ordering::Relaxed);
        let mut failed_rounds = 0;
        let mut warn_at = Instant::now();
        loop {
            let warn = Instant::now() >= warn_at;
            for _ in &self.urls {
                let url = &self.urls[self.turn.fetch_add(1, Ordering::Relaxed) % self.urls.len()];
                match self.open_url(url, &hello).await {
                    Ok(opened) => return opened,
                    Err(error) if warn => {
                        warn_at = Instant::now() + REPEAT_WARNING;
                        let url = url.origin().ascii_serialization();
                        let cause = explain(&*error);
                        tracing::warn!(url, cause, "cannot open a lease stream; still trying");
                    }
                    Err(_) => {}
                }
            }
            failed_rounds += 1;
            sleep(backoff(failed_rounds)).await;
        }
    }

    async fn open_url(
        &self,
        url: &Url,
        hello: impl Fn() -> LeaseRequest,
    ) -> Result<(Stream, LeaseResponse), AnyError> {
        let Origin { host, port, .. } = Origin::of(url);
        let mut addresses: Vec<_> = timeout(OPEN_STREAM, tokio::net::lookup_host((host, port)))
            .await??
            .collect();
        fastrand::shuffle(&mut addresses);
        let mut failure = AnyError::from("the name has no address");
        for address in addresses {
            match timeout(OPEN_STREAM, self.open_address(url, address, hello())).await {
                Ok(Ok(opened)) => return Ok(opened),
                // A replica's own refusal is more useful to report than a failure to connect to
                // another address.
                _ if failure.is::<Status>() || malote_tls::explain(&*failure).is_some() => {}
                Ok(Err(error)) => failure = error,
                Err(_) => failure = "no answer in time".into(),
            }
        }
        Err(failure)
    }

    async fn open_address(
        &self,
        url: &Url,
        address: SocketAddr,
        hello: LeaseRequest,
    ) -> Result<(Stream, LeaseResponse), AnyError> {
        let origin = Origin::of(url);
        let mut endpoint = Endpoint::from_shared(format!("{}://{address}", url.scheme()))?
            .origin(
                format!(
                    "{}://{}",
                    url.scheme(),
                    &url[Position::BeforeHost..Position::AfterPort]
                )
                .parse()?,
            )
            .tcp_nodelay(true);
        if origin.secure {
            let tls = ClientTlsConfig::new().domain_name(origin.host);
            endpoint = endpoint.tls_config_with_verifier(tls, self.trust.clone())?;
        }
        // Credit is what bounds a batch.
        let mut client = LeaseServiceClient::new(endpoint.connect().await?)
            .max_decoding_message_size(usize::MAX);
        let (requests, outgoing) = mpsc::unbounded_channel();
        requests.send(hello)?;
        let mut request = Request::new(UnboundedReceiverStream::new(outgoing));
        request
            .metadata_mut()
            .insert("authorization", self.authorization.clone());
        let mut responses = client.lease(request).await?.into_inner();
        let first = responses.message().await;
        if first
            .as_ref()
            .is_err_and(|status| status.code() == Code::FailedPrecondition)
        {
            self.refused.store(true, Ordering::Relaxed);
        }
        let first = first?.ok_or("the stream ended at once")?;
        Ok((Stream::new(address, requests, responses), first))
    }
}

/// The wait after this many failures in a row, jittered so that a fleet does not come back in step.
pub fn backoff(failures: u32) -> Duration {
    let steps = 2u32.saturating_pow(failures) - 1;
    MIN_BACKOFF
        .saturating_mul(steps)
        .min(MAX_BACKOFF)
        .mul_f64(0.5 + fastrand::f64() / 2.0)
}
