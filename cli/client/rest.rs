//! The REST API, for a command that has to work where a platform exposes nothing else.

use std::sync::Arc;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tonic::service::Interceptor;
use tonic::{Code, Request, Status};

use super::{CALL_TIMEOUT, CONNECT_TIMEOUT, Client};

/// A client of a control plane's HTTP port. Its errors are those that gRPC would give.
#[derive(Clone)]
pub struct Rest {
    http: reqwest::Client,
    server: Arc<str>,
}

impl Client {
    /// A REST client with the same credential, if that is what the server speaks.
    pub async fn rest(&self, tenant: &str) -> anyhow::Result<Option<Rest>> {
        let mut headers: HeaderMap = self
            .bearer
            .clone()
            .call(Request::new(()))?
            .into_parts()
            .0
            .into_headers();
        if !tenant.is_empty() {
            let refusal =
                |_| Status::invalid_argument("--tenant has a character that no tenant's id has");
            headers.insert("malote-tenant", tenant.parse().map_err(refusal)?);
        }
        let http = reqwest::Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none());
        let http = match &self.trust {
            Some(trust) => {
                let tls = rustls::ClientConfig::builder_with_provider(
                    rustls::crypto::aws_lc_rs::default_provider().into(),
                )
                .with_safe_default_protocol_versions()?
                .dangerous()
                .with_custom_certificate_verifier(trust.clone());
                http.tls_backend_preconfigured(tls.with_no_client_auth())
            }
            // A proxy would see the token.
            None => http.no_proxy().tls_certs_only([]),
        };
        let http = http
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .build()?;
        let server: Arc<str> = self.endpoint.uri().to_string().trim_end_matches('/').into();

        // Whatever the credential may do, REST answers in JSON, and the gRPC port never does.
        let answer = http
            .get(format!("{server}/v1/tenant"))
            .timeout(CONNECT_TIMEOUT)
            .send()
            .await;
        let is_json = answer.is_ok_and(|it| {
            it.headers()
                .get(CONTENT_TYPE)
                .is_some_and(|it| it == "application/json")
        });
        Ok(is_json.then_some(Rest { http, server }))
    }
}

impl Rest {
    /// `POST`s to a path under `/v1`.
    pub async fn post<A: DeserializeOwned>(&self, path: &str, body: Value) -> Result<A, Status> {
        let answer = self.call(Method::POST, path, Some(body)).await?;
        answer.json().await.map_err(unreachable)
    }

    /// `DELETE`s one.
    pub async fn delete(&self, path: &str) -> Result<(), Status> {
        self.call(Method::DELETE, path, None).await.map(drop)
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<reqwest::Response, Status> {
        let request = self
            .http
            .request(method, format!("{}/v1{path}", self.server));
        let answer = body
            .iter()
            .fold(request, |request, body| request.json(body))
            .send()
            .await
            .map_err(unreachable)?;
        let code = match answer.status() {
            status if status.is_success() => return Ok(answer),
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE => Code::InvalidArgument,
            StatusCode::UNAUTHORIZED => Code::Unauthenticated,
            StatusCode::FORBIDDEN => Code::PermissionDenied,
            StatusCode::NOT_FOUND => Code::NotFound,
            StatusCode::TOO_MANY_REQUESTS => Code::ResourceExhausted,
            status if status.is_server_error() => Code::Unavailable,
            _ => Code::FailedPrecondition,
        };
        let unexplained = format!("the server answered {}", answer.status());
        let error: Value = answer.json().await.unwrap_or_default();
        Err(Status::new(
            code,
            error["error"]["message"].as_str().unwrap_or(&unexplained),
        ))
    }
}

fn unreachable(error: reqwest::Error) -> Status {
    Status::unavailable(anyhow::Error::from(error).root_cause().to_string())
}
