//! A REST client that takes and gives JSON values.

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::{Authority, PATIENCE};

/// A client of one server, with a credential and a tenant if it was given them. It follows no
/// redirect.
#[derive(Clone, Debug)]
pub struct Api {
    client: Client,
    /// The server's URL, with no slash at the end.
    pub url: String,
    token: Option<String>,
    tenant: Option<String>,
}

/// A server's answer.
#[derive(Debug)]
pub struct Answer {
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body as text.
    pub text: String,
    /// The body as JSON, or null if it is not.
    pub body: Value,
}

impl Api {
    /// A client with no credential.
    pub fn new(url: &str) -> Self {
        Self {
            client: client(Vec::new()),
            url: url.to_owned(),
            token: None,
            tenant: None,
        }
    }

    /// The same with another credential.
    pub fn with_token(&self, token: &str) -> Self {
        Self {
            token: Some(token.to_owned()),
            ..self.clone()
        }
    }

    /// The same, naming a tenant in `Malote-Tenant`.
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self {
            tenant: Some(tenant.to_owned()),
            ..self.clone()
        }
    }

    /// The same, trusting an authority's certificates.
    pub fn trusting(&self, authority: &Authority) -> Self {
        let root = reqwest::Certificate::from_pem(authority.pem.as_bytes()).unwrap();
        Self {
            client: client(vec![root]),
            ..self.clone()
        }
    }

    /// A request to finish by hand, for raw bodies and odd headers; [`Answer::to`] sends it.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let mut request = self
            .client
            .request(method.parse().unwrap(), format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if let Some(tenant) = &self.tenant {
            request = request.header("Malote-Tenant", tenant);
        }
        request
    }

    /// Sends `body`, or no body if it is null.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        let request = self.request(method, path);
        Answer::to(if body.is_null() {
            request
        } else {
            request.json(&body)
        })
        .await
    }

    /// `GET`.
    pub async fn get(&self, path: &str) -> Answer {
        self.call("GET", path, Value::Null).await
    }

    /// `POST`, with no body if it is null.
    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body).await
    }

    /// `PUT`.
    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.call("PUT", path, body).await
    }

    /// `PATCH`.
    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        self.call("PATCH", path, body).await
    }

    /// `DELETE`.
    pub async fn delete(&self, path: &str) -> Answer {
        self.call("DELETE", path, Value::Null).await
    }

    /// On an ops server: the sum of a metric's series, or one series if `name` has its labels.
    /// `None` if there is none.
    pub async fn metric(&self, name: &str) -> Option<f64> {
        let text = self.get("/metrics").await.text;
        let series = text
            .lines()
            .filter_map(|line| line.strip_prefix(name))
            .filter(|rest| rest.starts_with([' ', '{']));
        series
            .filter_map(|rest| rest.rsplit(' ').next()?.parse::<f64>().ok())
            .reduce(|sum, value| sum + value)
    }
}

fn client(roots: Vec<reqwest::Certificate>) -> Client {
    let builder = Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(PATIENCE);
    builder.tls_certs_only(roots).build().unwrap()
}

impl Answer {
    /// Sends a request.
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().await.unwrap();
        Self {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or_default(),
            text,
        }
    }

    /// Asserts the status, and gives the body.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.body
    }

    /// Asserts an error's status and code, and gives its `{code, message, field}`.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        let error = self.expect(status)["error"].take();
        assert_eq!(error["code"], code, "{error}");
        error
    }
}
