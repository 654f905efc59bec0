//! Bearer tokens by OAuth2's client credentials grant (RFC 6749, 4.4).

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_addresses::Allowed;
use malote_proto::lease::{OAuth2, OutcomeKind};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::form_urlencoded;

use super::Egress;
use super::route::{Request, Route};
use super::tls::TlsProfile;
use crate::answer::{Answer, Keep, is_success};
use crate::failure::Failure;

/// The life of a token that does not state one.
const UNSTATED_TOKEN_LIFE: Duration = Duration::from_secs(120);
/// The longest life that is believed.
const TOKEN_LIFE: Duration = Duration::from_secs(24 * 3600);
/// A token is renewed this long before it expires, or a tenth of its life if that is less.
const TOKEN_RENEWAL: Duration = Duration::from_secs(60);

/// The errors of RFC 6749, 5.2, and RFC 8707. Other text from a token endpoint might echo the
/// secret.
const ERROR_CODES: [&str; 7] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
    "invalid_target",
];

/// An access token.
pub struct Token {
    /// The value of the `Authorization` header.
    pub authorization: String,
    renew_at: Instant,
    has_stated_life: bool,
}

impl Token {
    /// Whether a receiver's status says that the token is no good. Some say 403 of one that has
    /// expired.
    pub fn is_refused_by(&self, status: u16) -> bool {
        status == 401 || (status == 403 && !self.has_stated_life)
    }
}

/// Where the client's id and secret go.
#[derive(Clone, Copy, Default, PartialEq)]
enum Login {
    /// Basic authentication, of both form-encoded, as RFC 6749 says.
    #[default]
    Basic,
    /// Basic authentication without the form encoding, for the many endpoints that don't decode
    /// them.
    PlainBasic,
    Form,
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
    /// The way that last got a token.
    login: Login,
    last_failure: Option<(Instant, Failure)>,
}

impl Tokens {
    /// Tokens for `grant`, whose endpoint is under the webhook's address check.
    pub fn new(grant: OAuth2, allowed: &Allowed) -> Result<Self, Failure> {
        let route = Route::new(&grant.token_url, allowed).map_err(as_auth)?;
        Ok(Self {
            grant,
            route,
            current: Mutex::default(),
            fetching: Default::default(),
        })
    }

    /// About how much memory the tokens take now, with a copy of the grant as their key in a cache.
    pub fn bytes(&self) -> usize {
        let OAuth2 {
            token_url,
            client_id,
            client_secret,
            scope,
            audience,
            parameters,
        } = &self.grant;
        let grant: usize = [
            token_url,
            client_id,
            client_secret,
            scope,
            audience,
            parameters,
        ]
        .map(String::len)
        .iter()
        .sum();
        1024 + 2 * grant
            + token_url.len()
            + self
                .current
                .lock()
                .as_ref()
                .map_or(0, |token| token.authorization.len())
    }

    /// A token that has not expired. One is fetched under the webhook's TLS settings.
    pub async fn get(
        &self,
        egress: &Arc<Egress>,
        tls: &TlsProfile,
        deadline: Instant,
    ) -> Result<Arc<Token>, Failure> {
        if let Some(token) = self.fresh() {
            return Ok(token);
        }
        let asked_at = Instant::now();
        let mut fetching = timeout_at(deadline, self.fetching.lock())
            .await
            .map_err(|_| as_auth(Failure::timeout()))?;
        match (self.fresh(), &fetching.last_failure) {
            (Some(token), _) => return Ok(token),
            (_, Some((failed_at, failure))) if *failed_at > asked_at => return Err(failure.clone()),
            _ => {}
        }
        let fetched = self
            .fetch(egress, tls, &mut fetching.login, deadline)
            .await
            .map(Arc::new)
            .map_err(as_auth);
        match &fetched {
            Ok(token) => *self.current.lock() = Some(token.clone()),
            Err(failure) => fetching.last_failure = Some((Instant::now(), failure.clone())),
        }
        fetched
    }

    /// Forgets a token that a receiver refused, unless it has been replaced already.
    pub fn discard(&self, token: &Arc<Token>) {
        self.current
            .lock()
            .take_if(|current| Arc::ptr_eq(current, token));
    }

    fn fresh(&self) -> Option<Arc<Token>> {
        self.current
            .lock()
            .clone()
            .filter(|token| Instant::now() < token.renew_at)
    }

    /// Endpoints differ in how they want the secret, and in how they refuse it: try the other ways
    /// too, and remember the one that works. If none does, the failure is that of the first.
    async fn fetch(
        &self,
        egress: &Arc<Egress>,
        tls: &TlsProfile,
        known: &mut Login,
        deadline: Instant,
    ) -> Result<Token, Failure> {
        let ask = |login| {
            egress.exchange(
                &self.route,
                tls,
                self.request(login),
                Keep::Token,
                deadline,
                || (),
            )
        };
        let first = *known;
        let asked_at = Instant::now();
        let answer = ask(first).await?;
        let token = read_token(&answer, asked_at);
        // These statuses are not about the secret.
        if token.is_err() && !matches!(answer.status, 300..400 | 429 | 502..=504) {
            let plain = (self.basic(Login::PlainBasic) != self.basic(Login::Basic))
                .then_some(Login::PlainBasic);
            for login in [Login::Basic, Login::Form]
                .into_iter()
                .chain(plain)
                .filter(|login| *login != first)
            {
                if let Ok(token) = ask(login)
                    .await
                    .and_then(|answer| read_token(&answer, asked_at))
                {
                    *known = login;
                    return Ok(token);
                }
            }
        }
        token
    }

    fn request(&self, login: Login) -> Request {
        let OAuth2 {
            client_id,
            client_secret,
            scope,
            audience,
            parameters,
            ..
        } = &self.grant;
        let mut fields = vec![
            ("grant_type", "client_credentials"),
            ("scope", scope),
            ("audience", audience),
        ];
        let mut headers = vec![
            ("User-Agent", concat!("Malote/", env!("CARGO_PKG_VERSION"))),
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Accept", "application/json"),
            ("Accept-Encoding", "identity"),
        ];
        let basic = self.basic(login);
        match &basic {
            Some(basic) => headers.push(("Authorization", basic)),
            None => fields.extend([
                ("client_id", client_id.as_str()),
                ("client_secret", client_secret),
            ]),
        }
        fields.retain(|(_, value)| !value.is_empty());
        let mut form = form_urlencoded::Serializer::new(String::new());
        let form = form
            .extend_pairs(fields)
            .extend_pairs(form_urlencoded::parse(parameters.as_bytes()))
            .finish();
        self.route.request(
            headers
                .iter()
                .map(|(name, value)| (name.as_bytes(), value.as_bytes())),
            form.as_bytes(),
        )
    }

    /// The `Authorization` header of this way, if it has one.
    fn basic(&self, login: Login) -> Option<String> {
        let pair = [&self.grant.client_id, &self.grant.client_secret];
        let [id, secret] = match login {
            Login::Basic => {
                pair.map(|text| form_urlencoded::byte_serialize(text.as_bytes()).collect())
            }
            Login::PlainBasic => pair.map(String::clone),
            Login::Form => return None,
        };
        Some(format!(
            "Basic {}",
            STANDARD.encode(format!("{id}:{secret}"))
        ))
    }
}

fn read_token(answer: &Answer, asked_at: Instant) -> Result<Token, Failure> {
    let json: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    let refused = |what: &str| {
        let code = ERROR_CODES
            .iter()
            .find(|code| json["error"] == **code)
            .map(|code| format!(" ({code})"));
        Failure::new(
            OutcomeKind::Auth,
            format!("{what}{}", code.unwrap_or_default()),
        )
    };
    if !is_success(answer.status) {
        return Err(refused(&format!("HTTP {}", answer.status)));
    }
    let fits_a_header =
        |token: &&str| !token.is_empty() && token.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let token = json["access_token"].as_str().filter(fits_a_header);
    let token = token.ok_or_else(|| refused("no usable access_token in the answer"))?;
    // Some endpoints quote the number.
    let seconds = json["expires_in"]
        .as_f64()
        .or_else(|| json["expires_in"].as_str()?.parse().ok());
    let stated = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let life = stated.unwrap_or(UNSTATED_TOKEN_LIFE).min(TOKEN_LIFE);
    let renew_at = asked_at + life - TOKEN_RENEWAL.min(life / 10);
    Ok(Token {
        authorization: format!("Bearer {token}"),
        renew_at,
        has_stated_life: stated.is_some(),
    })
}

/// Whatever keeps us from a token is a failure to authenticate, unless it is our own fault.
fn as_auth(failure: Failure) -> Failure {
    match failure.kind {
        OutcomeKind::HandedBack => failure,
        OutcomeKind::Timeout => {
            Failure::new(OutcomeKind::Auth, "token endpoint: no answer in time")
        }
        _ => Failure::new(
            OutcomeKind::Auth,
            format!("token endpoint: {}", failure.detail),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_renewed_within_minutes_unless_it_states_a_longer_life() {
        for (expires_in, seconds) in [
            ("null", 108),
            ("-1", 108),
            ("3600", 3540),
            (r#""3600""#, 3540),
            ("1e9", 86_340),
        ] {
            let body = format!(r#"{{"access_token":"a","expires_in":{expires_in}}}"#).into();
            let now = Instant::now();
            let token = read_token(
                &Answer {
                    status: 200,
                    body,
                    ..Answer::default()
                },
                now,
            )
            .unwrap();
            assert_eq!((token.renew_at - now).as_secs(), seconds, "{expires_in}");
        }
    }
}
