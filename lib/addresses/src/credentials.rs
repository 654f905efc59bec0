//! The `user:password@` of a URL: sent as Basic authentication, and never shown.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;

use crate::HttpUrl;

pub(crate) const MASK: &str = "***";

/// A URL's user and password, with their escapes decoded.
pub struct Credentials(Vec<u8>);

impl Credentials {
    /// Removes the user and password from `url`, if it has either.
    pub fn take(url: &mut HttpUrl) -> Option<Self> {
        let (user, password) = login(url);
        if user.is_empty() && password.is_none() {
            return None;
        }
        let pair = format!("{user}:{}", password.unwrap_or_default());
        url.set_login("", None);
        Some(Self(percent_decode_str(&pair).collect()))
    }

    /// The secret part of the credentials: the password, or a user that stands alone.
    pub fn secret(&self) -> String {
        let pair = String::from_utf8_lossy(&self.0);
        let (user, password) = pair.split_once(':').unwrap_or_default();
        if password.is_empty() { user } else { password }.into()
    }

    /// Reads the value of an `Authorization` header, if it is Basic authentication.
    pub fn from_basic_authorization(value: &str) -> Option<Self> {
        let (_, encoded) = value
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
        STANDARD.decode(encoded.trim()).ok().map(Self)
    }

    /// The value of an `Authorization` header that presents them.
    pub fn basic_authorization(&self) -> String {
        format!("Basic {}", STANDARD.encode(&self.0))
    }
}

/// `url` with `***` for its password. A user without a password is a token, and is masked instead.
pub fn mask(url: &HttpUrl) -> HttpUrl {
    let mut masked = url.clone();
    match login(url) {
        ("", None) => {}
        (_, None) => masked.set_login(MASK, None),
        (user, Some(_)) => masked.set_login(user, Some(MASK)),
    }
    masked
}

/// Where `url` still has the mask that `stored` reads back with, puts the stored secret in its
/// place.
pub fn unmask(url: &mut HttpUrl, stored: &HttpUrl) {
    match (login(url), login(stored)) {
        ((MASK, None), (token, None)) => url.set_login(token, None),
        ((user, Some(MASK)), (_, Some(password))) => {
            let user = user.to_owned();
            url.set_login(&user, Some(password));
        }
        _ => {}
    }
}

fn login(url: &HttpUrl) -> (&str, Option<&str>) {
    (url.parts().username(), url.parts().password())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> HttpUrl {
        crate::parse_url(text).unwrap()
    }

    #[test]
    fn credentials_become_basic_authentication_and_leave_the_url() {
        for (typed, pair) in [
            ("https://user:p%40ss@host/in?a=1", "user:p@ss"),
            ("https://user:p@ss:x@host/in?a=1", "user:p@ss:x"),
            ("https://josé:100%@host/in?a=1", "josé:100%"),
            ("https://token@host/in?a=1", "token:"),
            ("https://:secret@host/in?a=1", ":secret"),
        ] {
            let mut url = url(typed);
            let header = Credentials::take(&mut url).unwrap().basic_authorization();
            assert_eq!(header, format!("Basic {}", STANDARD.encode(pair)));
            assert_eq!(url.to_string(), "https://host/in?a=1");
        }
        assert!(Credentials::take(&mut url("https://host/a@b")).is_none());
    }

    #[test]
    fn a_masked_url_sent_back_keeps_its_secret() {
        for (stored, shown) in [
            ("https://user:p%40ss@host/", "https://user:***@host/"),
            ("https://token@host/", "https://***@host/"),
            ("https://host/", "https://host/"),
        ] {
            let mut sent_back = mask(&url(stored));
            assert_eq!(sent_back.to_string(), shown);
            unmask(&mut sent_back, &url(stored));
            assert_eq!(sent_back.to_string(), stored);
        }
    }

    #[test]
    fn a_new_password_replaces_the_stored_one() {
        let mut changed = url("https://user:new@host/");
        unmask(&mut changed, &url("https://user:old@host/"));
        assert_eq!(changed.parts().password(), Some("new"));
    }
}
