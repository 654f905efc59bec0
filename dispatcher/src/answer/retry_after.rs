//! The `Retry-After` header: seconds, or a date in one of HTTP's three formats.

use jiff::Timestamp;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

/// The obsolete formats, after the weekday: RFC 850's and asctime's.
const OLD_DATES: [&str; 2] = ["%d-%b-%y %H:%M:%S GMT", "%b %e %H:%M:%S %Y"];

/// Far past any cap that a policy applies, and small enough to be added to any time.
const LONGEST_MS: u64 = u32::MAX as u64;

/// The wait in milliseconds, or `None` for a date in the past or a value that is neither.
pub fn parse(value: &str, now: Timestamp) -> Option<u64> {
    let wait = if value
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        (value.parse::<f64>().ok()? * 1000.0) as u64
    } else {
        date(value)?
            .duration_since(now)
            .as_millis()
            .try_into()
            .ok()?
    };
    Some(wait.min(LONGEST_MS))
}

fn date(value: &str) -> Option<Timestamp> {
    rfc2822::DateTimeParser::new()
        .relaxed_weekday(true)
        .parse_timestamp(value)
        .ok()
        .or_else(|| {
            let (_weekday, rest) = value.split_once(' ')?;
            let time = OLD_DATES
                .iter()
                .find_map(|format| strtime::parse(format, rest).ok())?;
            Offset::UTC.to_timestamp(time.to_datetime().ok()?).ok()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_and_dates_are_honoured_and_the_rest_is_ignored() {
        let now = "2026-11-06T08:49:00Z".parse().unwrap();
        for (value, wait) in [
            ("120", Some(120_000)),
            ("1.5", Some(1500)),
            ("9999999999", Some(LONGEST_MS)),
            ("99999999999999999999999999", Some(LONGEST_MS)),
            ("Fri, 06 Nov 2026 08:49:37 GMT", Some(37_000)),
            ("Mon, 06 Nov 2026 05:49:37 -0300", Some(37_000)),
            ("Friday, 06-Nov-26 08:49:37 GMT", Some(37_000)),
            ("Fri Nov  6 08:49:37 2026", Some(37_000)),
            ("Fri, 06 Nov 2026 08:48:00 GMT", None),
            ("-1", None),
            ("soon", None),
            ("", None),
        ] {
            assert_eq!(parse(value, now), wait, "{value}");
        }
    }
}
