//! Channels for the generated gRPC clients.

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

/// A channel that sends a credential with every call.
pub type Grpc = InterceptedService<Channel, Bearer>;

/// A plaintext channel to `url`, which connects on first use.
pub fn grpc(url: &str, token: Option<&str>) -> Grpc {
    let channel = Endpoint::from_shared(url.to_owned())
        .unwrap()
        .connect_lazy();
    InterceptedService::new(
        channel,
        Bearer(token.map(|token| format!("Bearer {token}").parse().unwrap())),
    )
}

#[derive(Clone, Debug)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = &self.0 {
            request
                .metadata_mut()
                .insert("authorization", value.clone());
        }
        Ok(request)
    }
}
