//! How the values of the admin commands' flags are read.

use std::collections::BTreeMap;
use std::io::Read;

use clap::builder::PossibleValuesParser;
use malote_proto::json::{Invalid, RawValue};
use malote_proto::{Timestamp, time};

use crate::flags;

/// One of an enum's words. `--help` and completions list them.
pub fn one_of(words: &'static [&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new(words)
}

/// An id, without the spaces that come with pasting.
pub fn id(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|id| !id.is_empty())
        .ok_or("it is empty")
}

/// A duration, in milliseconds.
pub fn millis(text: &str) -> Result<u64, String> {
    Ok(flags::duration(text)?
        .as_millis()
        .try_into()
        .unwrap_or(u64::MAX))
}

/// A count over a duration: `100/1m`, or `100/m`.
pub fn rate(text: &str) -> Result<(u32, u64), &'static str> {
    let period = |per: &str| {
        millis(per)
            .or_else(|_| millis(&format!("1{}", per.trim())))
            .ok()
    };
    let parts = text
        .split_once('/')
        .and_then(|(count, per)| Some((count.trim().parse().ok()?, period(per)?)));
    parts.ok_or("expected a number, a slash and a duration, such as 100/1m")
}

/// A time: RFC 3339, a day in UTC, or how long ago.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || {
        jiff::Timestamp::now()
            .checked_sub(flags::duration(text.trim().trim_end_matches("ago")).ok()?)
            .ok()
    };
    day_or_time(text)
        .or_else(|| ago().map(time::timestamp))
        .ok_or(
            "expected how long ago (2h), a day in UTC (2026-08-20) or a time with its offset \
            (2026-08-20T14:30:00Z)",
        )
}

/// A time to come: RFC 3339, a day in UTC, or how long from now.
pub fn future(text: &str) -> Result<Timestamp, &'static str> {
    let later = || {
        jiff::Timestamp::now()
            .checked_add(flags::duration(text.trim()).ok()?)
            .ok()
    };
    day_or_time(text)
        .or_else(|| later().map(time::timestamp))
        .ok_or(
            "expected a duration (90d), a day in UTC (2027-08-20) or a time with its offset \
            (2027-08-20T14:30:00Z)",
        )
}

fn day_or_time(text: &str) -> Option<Timestamp> {
    time::parse(text.trim())
        .or_else(|_| time::parse(&format!("{}T00:00:00Z", text.trim())))
        .ok()
}

/// A month in UTC, such as `2026-11`: its first instant, and the next month's.
pub fn month(text: &str) -> Result<(Timestamp, Timestamp), &'static str> {
    let bounds = || {
        let (year, month) = text
            .trim()
            .split_once(['-', '/'])
            .filter(|(year, _)| year.len() == 4)?;
        let first = jiff::civil::Date::new(year.parse().ok()?, month.parse().ok()?, 1).ok()?;
        moment(&first.to_string())
            .ok()
            .zip(moment(&first.last_of_month().tomorrow().ok()?.to_string()).ok())
    };
    bounds().ok_or("expected a year and a month, such as 2026-11")
}

/// The text of a file, or of standard input for `-`.
pub fn file(path: &str) -> Result<String, String> {
    let text =
        String::from_utf8(bytes(path)?).map_err(|_| "cannot read it: it is not text in UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads a file of certificates or keys as PEM text.
pub fn pem_file(path: &str) -> Result<String, String> {
    malote_tls::pem_text(&bytes(path)?).map_err(|error| error.to_string())
}

fn bytes(path: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = match path {
        "-" => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map(|_| bytes)
        .map_err(|error| format!("cannot read it: {error}"))
}

/// JSON, given as it is or as `@FILE`. Its bytes are kept, but for the space around it.
pub fn json(text: &str) -> Result<Box<RawValue>, String> {
    match text.strip_prefix('@') {
        Some(path) => {
            serde_json::from_str(&file(path)?).map_err(|error| format!("it is not JSON: {error}"))
        }
        None => serde_json::from_str(text)
            .map_err(|error| format!("it is not JSON: {error}; a file is given as @FILE")),
    }
}

/// Names and values, unless a flag gave none.
pub type Pairs<'a> = Option<BTreeMap<&'a str, &'a str>>;

/// The values of `--header`.
pub fn headers(lines: &[String]) -> Result<Pairs<'_>, Invalid> {
    pairs(lines, ':', "--header", "Name: value")
}

/// The values of a flag that takes pairs. They are not left to clap, whose error would repeat what
/// may be a secret.
pub fn pairs<'a>(
    lines: &'a [String],
    separator: char,
    flag: &str,
    form: &str,
) -> Result<Pairs<'a>, Invalid> {
    let mut pairs = BTreeMap::new();
    for line in lines {
        let malformed = || Invalid::new(format!("must read '{form}'")).at(flag);
        let (name, value) = line.split_once(separator).ok_or_else(malformed)?;
        if pairs.insert(name.trim(), value.trim()).is_some() {
            return Err(Invalid::repeated(&format!("{flag} {}", name.trim())));
        }
    }
    Ok(Some(pairs).filter(|pairs| !pairs.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_time_a_day_or_an_age() {
        let shown = |text| time::format(&moment(text).unwrap()).unwrap();
        assert_eq!(
            shown("2026-08-20T11:30:00-03:00"),
            "2026-08-20T14:30:00.000Z"
        );
        assert_eq!(shown("2026-08-20"), "2026-08-20T00:00:00.000Z");
        for text in ["2h", "2h ago", "2 hours ago"] {
            let age = jiff::Timestamp::now().as_second() - moment(text).unwrap().seconds;
            assert_eq!((age + 300) / 3600, 2, "{text}");
        }
    }

    #[test]
    fn a_moment_that_could_be_in_any_zone_is_refused() {
        for text in ["2026-08-20T14:30:00", "01/02/2026", "yesterday", "12", ""] {
            assert!(moment(text).is_err(), "{text}");
        }
    }
}
