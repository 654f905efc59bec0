//! Bearer tokens by OAuth2's client credentials grant (RFC 6749, 4.4).

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_addresses::Allowed;
use malote_proto::lease::{OAuth2, OutcomeKind};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::form_urlencoded;

use super::Egress;
use super::route::{Request, Route};
use super::tls::TlsProfile;
use crate::answer::{Answer, Keep, is_success};
use crate::failure::Failure;
use crate::limits::{TOKEN_LIFE, TOKEN_RENEWAL};

/// The errors of RFC 6749, 5.2. Other text from a token endpoint might echo the secret, and is not passed on.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

/// An access token.
pub struct Token {
    /// The value of the `Authorization` header.
    pub authorization: String,
    renew_at: Instant,
}

/// The tokens of one client: one at a time, fetched once for all the attempts that wait for it.
pub struct Tokens {
    grant: OAuth2,
    route: Route,
    current: Mutex<Option<Arc<Token>>>,
    fetching: tokio::sync::Mutex<Fetching>,
}

#[derive(Default)]
struct Fetching {
    /// Whether the endpoint wants the client's secret in the form, not as Basic authentication.
    secret_in_form: bool,
    last_failure: Option<(Instant, Failure)>,
}

impl Tokens {
    /// Tokens for `grant`, whose endpoint is under the webhook's address check.
    pub fn new(grant: OAuth2, allowed: &Allowed) -> Result<Self, Failure> {
        let route = Route::new(&grant.token_url, allowed).map_err(as_auth)?;
        Ok(Self { grant, route, current: Mutex::default(), fetching: Default::default() })
    }

    /// About what they take in memory now, with a copy of the grant as their key in a cache.
    pub fn bytes(&self) -> usize {
        let OAuth2 { token_url, client_id, client_secret, scope, audience } = &self.grant;
        let grant: usize = [token_url, client_id, client_secret, scope, audience].map(String::len).iter().sum();
        1024 + 2 * grant + token_url.len() + self.current().as_ref().map_or(0, |token| token.authorization.len())
    }

    /// A token that has not expired. One is fetched under the webhook's TLS settings.
    pub async fn get(&self, egress: &Arc<Egress>, tls: &TlsProfile, deadline: Instant) -> Result<Arc<Token>, Failure> {
        if let Some(token) = self.fresh() {
            return Ok(token);
        }
        let asked_at = Instant::now();
        let mut fetching = timeout_at(deadline, self.fetching.lock()).await.map_err(|_| as_auth(Failure::timeout()))?;
        match (self.fresh(), &fetching.last_failure) {
            (Some(token), _) => return Ok(token),
            (_, Some((failed_at, failure))) if *failed_at > asked_at => return Err(failure.clone()),
            _ => {}
        }
        let fetched =
            self.fetch(egress, tls, &mut fetching.secret_in_form, deadline).await.map(Arc::new).map_err(as_auth);
        match &fetched {
            Ok(token) => *self.current() = Some(token.clone()),
            Err(failure) => fetching.last_failure = Some((Instant::now(), failure.clone())),
        }
        fetched
    }

    /// Forgets a token that a receiver refused, unless it has been replaced already.
    pub fn discard(&self, token: &Arc<Token>) {
        self.current().take_if(|current| Arc::ptr_eq(current, token));
    }

    fn fresh(&self) -> Option<Arc<Token>> {
        self.current().clone().filter(|token| Instant::now() < token.renew_at)
    }

    fn current(&self) -> MutexGuard<'_, Option<Arc<Token>>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Endpoints differ in where they want the secret, and don't say: try the other way too, and remember it.
    async fn fetch(
        &self,
        egress: &Arc<Egress>,
        tls: &TlsProfile,
        in_form: &mut bool,
        deadline: Instant,
    ) -> Result<Token, Failure> {
        let ask = |in_form| egress.exchange(&self.route, tls, self.request(in_form), Keep::Token, deadline, || ());
        let asked_at = Instant::now();
        let mut answer = ask(*in_form).await?;
        if matches!(answer.status, 400 | 401 | 403)
            && let Ok(second) = ask(!*in_form).await
            && is_success(second.status)
        {
            *in_form = !*in_form;
            answer = second;
        }
        read_token(&answer, asked_at).map_err(|detail| Failure::new(OutcomeKind::Auth, detail))
    }

    fn request(&self, secret_in_form: bool) -> Request {
        let OAuth2 { client_id, client_secret, scope, audience, .. } = &self.grant;
        let mut fields = vec![("grant_type", "client_credentials"), ("scope", scope), ("audience", audience)];
        let mut headers = vec![
            ("User-Agent", concat!("Malote/", env!("CARGO_PKG_VERSION"))),
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Accept", "application/json"),
            ("Accept-Encoding", "identity"),
        ];
        let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let basic = format!("Basic {}", STANDARD.encode(format!("{}:{}", escaped(client_id), escaped(client_secret))));
        if secret_in_form {
            fields.extend([("client_id", client_id.as_str()), ("client_secret", client_secret)]);
        } else {
            headers.push(("Authorization", &basic));
        }
        fields.retain(|(_, value)| !value.is_empty());
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.route.request(headers.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())), form.as_bytes())
    }
}

fn read_token(answer: &Answer, asked_at: Instant) -> Result<Token, String> {
    let json: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    if !is_success(answer.status) {
        let code = ERROR_CODES.iter().find(|code| json["error"] == **code);
        return Err(format!("HTTP {}{}", answer.status, code.map(|code| format!(" ({code})")).unwrap_or_default()));
    }
    let fits_a_header = |token: &&str| !token.is_empty() && token.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let token = json["access_token"].as_str().filter(fits_a_header).ok_or("no usable access_token in the answer")?;
    // Some endpoints quote the number.
    let seconds = json["expires_in"].as_f64().or_else(|| json["expires_in"].as_str()?.parse().ok());
    let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(TOKEN_LIFE);
    let life = life.min(TOKEN_LIFE);
    Ok(Token { authorization: format!("Bearer {token}"), renew_at: asked_at + life - TOKEN_RENEWAL.min(life / 10) })
}

/// Whatever keeps us from a token is a failure to authenticate, unless it is our own fault.
fn as_auth(failure: Failure) -> Failure {
    match failure.kind {
        OutcomeKind::HandedBack => failure,
        OutcomeKind::Timeout => Failure::new(OutcomeKind::Auth, "token endpoint: no answer in time"),
        _ => Failure::new(OutcomeKind::Auth, format!("token endpoint: {}", failure.detail)),
    }
}
