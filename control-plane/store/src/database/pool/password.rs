//! Where a password comes from when the URL has none: as for psql, from `PGPASSWORD`, or else from
//! the password file.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio_postgres::Config;
use tokio_postgres::config::Host;

/// Where packages put the server's socket. The password file calls such a host `localhost`.
const USUAL_SOCKETS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

/// The password for one host. The file is read anew each time, so that it can change under a
/// running process.
pub fn find(config: &Config, passfile: Option<&str>) -> Option<Vec<u8>> {
    if let Some(password) = config
        .get_password()
        .filter(|password| !password.is_empty())
    {
        return Some(password.to_vec());
    }
    if let Some(password) = variable("PGPASSWORD") {
        return Some(password.into_encoded_bytes());
    }
    let named = passfile
        .map(PathBuf::from)
        .or_else(|| variable("PGPASSFILE").map(PathBuf::from));
    let lines = read(&named.or_else(|| Some(env::home_dir()?.join(".pgpass")))?)?;

    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name.clone(),
        Some(Host::Unix(folder))
            if USUAL_SOCKETS.iter().any(|usual| folder == Path::new(usual)) =>
        {
            "localhost".into()
        }
        Some(Host::Unix(folder)) => folder.display().to_string(),
        None => config.get_hostaddrs().first()?.to_string(),
    };
    let port = config.get_ports().first().unwrap_or(&5432).to_string();
    let user = config
        .get_user()
        .map_or_else(|| env::var("USER").unwrap_or_default(), String::from);
    look_up(
        &lines,
        [&host, &port, config.get_dbname().unwrap_or(&user), &user],
    )
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn read(file: &Path) -> Option<Vec<u8>> {
    let metadata = fs::metadata(file).ok()?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o077 != 0 {
        tracing::warn!(
            "the password file {} is ignored: it must be a plain file with mode 0600",
            file.display()
        );
        return None;
    }
    fs::read(file)
        .inspect_err(
            |error| tracing::warn!(%error, "cannot read the password file {}", file.display()),
        )
        .ok()
}

/// The password on the first line that matches: `host:port:database:user:password`, where `*`
/// stands for anything.
fn look_up(lines: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    lines
        .split(|byte| *byte == b'\n')
        .filter(|line| !line.starts_with(b"#"))
        .find_map(|line| {
            let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
            for wanted in wanted {
                rest = match (rest.strip_prefix(b"*:"), field(rest)) {
                    (Some(after), _) => after,
                    (None, (given, after)) => after.filter(|_| given == wanted.as_bytes())?,
                };
            }
            Some(field(rest).0)
        })
}

/// Splits off a line's first field. Returns the field with its backslash escapes resolved, and the
/// text after its colon if it has one.
fn field(mut text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    loop {
        match text {
            [] => return (field, None),
            [b':', rest @ ..] => return (field, Some(rest)),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                field.push(*byte);
                text = rest;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let lines = b"#*:*:*:*:comment\ndb:5432:main:app\ndb:5432:main:app:a\\:b\\\\c:more\r\n\\:\\:1:*:*:*:six\n\
                      \\*:*:*:*:star\n*:*:*:app:any \n";
        for (wanted, password) in [
            (["db", "5432", "main", "app"], Some("a:b\\c")),
            (["db", "5433", "main", "app"], Some("any ")),
            (["::1", "5432", "main", "other"], Some("six")),
            (["db", "5432", "main", "other"], None),
        ] {
            assert_eq!(
                look_up(lines, wanted).as_deref(),
                password.map(str::as_bytes),
                "{wanted:?}"
            );
        }
    }
}
