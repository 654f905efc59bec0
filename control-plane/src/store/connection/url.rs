//! Reads a database URL as hosted databases print it.
//!
//! tokio-postgres does the parsing. This takes out first what it would refuse, and splits the list of hosts.

use std::error::Error as _;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use super::tls::{Mode, Tls};

/// They come first, so the URL's own win. Keepalives find a server that vanished while a connection was idle.
const DEFAULTS: &str =
    "application_name=malote&keepalives_idle=10&keepalives_interval=2&keepalives_retries=3&tcp_user_timeout=15000";

/// Parameters for other clients, which mean nothing here. Any other unknown one is refused, since it may be a misspelt
/// `sslmode`.
const FOREIGN: [&str; 10] = [
    "client_encoding",
    "connection_limit",
    "gssencmode",
    "pool_timeout",
    "schema",
    "sslcompression",
    "sslsni",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
];

const EXAMPLE: &str = "write it like postgres://user:password@host:5432/database, with / ? and % in a password escaped";

/// A parsed URL.
#[derive(Debug, Default)]
pub struct DatabaseUrl {
    /// The settings for each of its hosts: at least one.
    pub hosts: Vec<Config>,
    pub tls: Tls,
    pub pgbouncer: bool,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = match text.trim().split_once("://") {
            Some(("postgres" | "postgresql", rest)) => rest,
            _ => return Err(EXAMPLE.into()),
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let credentials = if credentials.is_empty() { String::new() } else { escape_at(credentials) + "@" };

        let mut url = Self::default();
        let mut parameters = vec![DEFAULTS];
        if hosts.contains(',') {
            parameters.push("target_session_attrs=read-write");
        }
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            parameters.extend(url.take(parameter)?);
        }
        let tail = escape_at(&format!("{database}?{}", parameters.join("&")));
        for host in hosts.split(',') {
            let mut config = Config::from_str(&format!("postgres://{credentials}{host}/{tail}"))
                .map_err(|error| format!("{}; {EXAMPLE}", error.source().unwrap_or(&error)))?;
            if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
                return Err(format!("it names no host; {EXAMPLE}"));
            }
            config.ssl_mode(url.tls.ssl_mode());
            url.hosts.push(config);
        }
        Ok(url)
    }
}

impl DatabaseUrl {
    /// Takes a parameter that is ours to handle, or gives what to pass on.
    fn take<'a>(&mut self, parameter: &'a str) -> Result<Option<&'a str>, String> {
        let (name, value) = parameter.split_once('=').ok_or(EXAMPLE)?;
        let value = percent_decode_str(value).decode_utf8_lossy();
        match (name, &*value) {
            ("sslmode", mode) => self.tls.mode = mode.parse()?,
            ("ssl", "true" | "1") if self.tls.mode == Mode::Prefer => self.tls.mode = Mode::Require,
            ("ssl", "true" | "1" | "false" | "0") => {}
            ("sslrootcert", file) => self.tls.roots = Some(file.into()),
            ("sslcert", file) => self.tls.certificate = Some(file.into()),
            ("sslkey", file) => self.tls.key = Some(file.into()),
            ("pgbouncer", flag) => self.pgbouncer = flag == "true",
            ("target_session_attrs", "primary") => return Ok(Some("target_session_attrs=read-write")),
            _ if FOREIGN.contains(&name) => {}
            _ => return Ok(Some(parameter)),
        }
        Ok(None)
    }
}

/// tokio-postgres ends the credentials at the first `@`, wherever it is.
fn escape_at(text: &str) -> String {
    text.replace('@', "%40")
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::{ChannelBinding, Host, SslMode, TargetSessionAttrs};

    use super::*;

    fn parse(url: &str) -> DatabaseUrl {
        url.parse().unwrap()
    }

    #[test]
    fn urls_are_taken_as_hosted_databases_print_them() {
        for (query, mode) in [
            ("", SslMode::Prefer),
            ("?sslmode=disable", SslMode::Disable),
            ("?sslmode=require&channel_binding=require&options=endpoint%3Dep-1", SslMode::Require),
            ("?sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1", SslMode::Require),
            ("?sslmode=verify-full&sslrootcert=system&sslnegotiation=direct&", SslMode::Require),
            ("?sslrootcert=system", SslMode::Require),
            ("?ssl=true", SslMode::Require),
        ] {
            let url = parse(&format!(" postgresql://app.1:secret@db.example.com:6543/main{query}\n"));
            assert_eq!(url.hosts[0].get_ssl_mode(), mode, "{query}");
            assert_eq!(url.hosts[0].get_dbname(), Some("main"));
            assert_eq!(url.pgbouncer, query.contains("pgbouncer"));
            let binding = url.hosts[0].get_channel_binding() == ChannelBinding::Require;
            assert_eq!(binding, query.contains("channel_binding"));
        }
    }

    #[test]
    fn an_at_sign_may_be_in_a_user_or_a_password() {
        let url = parse("postgres://app@server:p@ss%2F@db/main");
        assert_eq!((url.hosts[0].get_user(), url.hosts[0].get_password()), (Some("app@server"), Some(&b"p@ss/"[..])));
        let url = parse("postgres:///main?host=/run/postgresql&user=app@server");
        assert_eq!(url.hosts[0].get_user(), Some("app@server"));
        assert_eq!(url.hosts[0].get_hosts(), [Host::Unix("/run/postgresql".into())]);
    }

    #[test]
    fn of_several_hosts_only_the_primary_is_taken() {
        let url = parse("postgres://app@one,[::1]:5433/main");
        let hosts: Vec<_> = url.hosts.iter().map(|host| (host.get_hosts()[0].clone(), host.get_ports()[0])).collect();
        assert_eq!(hosts, [(Host::Tcp("one".into()), 5432), (Host::Tcp("::1".into()), 5433)]);
        assert!(url.hosts.iter().all(|host| host.get_target_session_attrs() == TargetSessionAttrs::ReadWrite));
    }

    #[test]
    fn a_bad_url_is_refused_with_its_cause_and_without_its_password() {
        for (url, cause) in [
            ("mysql://app:hunter2@db/main", "postgres://"),
            ("postgres://app:hunter2@db/main?sslmod=require", "sslmod"),
            ("postgres://app:hunter2@db/main?sslmode=verify", "verify-full"),
            ("postgres://app:hunter2/x@db/main", "escaped"),
            ("postgres://app:hunter2@/main", "no host"),
        ] {
            let error = DatabaseUrl::from_str(url).unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
