//! What the flags of all commands have in common: how variables, lists, durations and addresses are
//! read.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command, Parser};

/// Parses the command line, or exits with a message.
pub fn parse<T: Parser>() -> T {
    T::from_arg_matches(&with_conventions(T::command()).get_matches())
        .unwrap_or_else(|error| error.exit())
}

fn with_conventions(command: Command) -> Command {
    command
        .mut_args(read_variable)
        .mut_subcommands(with_conventions)
}

/// `--help` shows no variable's value, since many are secrets. An empty variable is an unset one,
/// and a switch's variable takes `1`, `yes` and `on` as well as `true`.
fn read_variable(flag: Arg) -> Arg {
    let Some(variable) = flag.get_env() else {
        return flag;
    };
    if std::env::var_os(variable).is_some_and(|value| value.is_empty()) {
        flag.env(None)
    } else if matches!(flag.get_action(), ArgAction::SetTrue) {
        flag.hide_env_values(true)
            .value_parser(BoolishValueParser::new())
    } else {
        flag.hide_env_values(true)
    }
}

/// The items of a comma-separated flag, without the spaces, line ends and last comma that come with
/// pasting.
pub fn items(list: &[String]) -> Vec<String> {
    list.iter()
        .map(|item| item.trim().to_owned())
        .filter(|item| !item.is_empty())
        .collect()
}

/// Reads `500ms`, `10s`, `1h30m` or `15d`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span = text.trim().parse::<jiff::Span>().ok();
    span.and_then(|span| {
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
            .ok()
    })
    .and_then(|duration| Duration::try_from(duration).ok())
    .ok_or_else(|| "expected a duration with its unit, such as 500ms, 10s, 2h or 15d".to_owned())
}

/// Reads an address to listen on: `127.0.0.1:7440`, `localhost:7440` or `[::]:7440`.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.trim().to_socket_addrs().into_iter().flatten();
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| "expected a host and port, such as 0.0.0.0:7440".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_a_number_with_its_unit() {
        for (text, ms) in [
            ("500ms", 500),
            (" 10s\n", 10_000),
            ("1.5s", 1500),
            ("1h30m", 5_400_000),
            ("1d", 86_400_000),
        ] {
            assert_eq!(duration(text), Ok(Duration::from_millis(ms)), "{text}");
        }
        for text in ["", "10", "-5s", "soon", "1 month", "99999999999999999999d"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_pasted_list_reads_like_a_clean_one() {
        assert_eq!(
            items(&["a".into(), " b\n".into(), String::new()]),
            ["a", "b"]
        );
    }
}
