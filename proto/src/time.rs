//! Times on the wire: protobuf's `Timestamp`, and its RFC 3339 text.

use jiff::{
    SignedDuration,
    civil::{DateTime, date},
    fmt::temporal::Pieces,
};

use crate::Timestamp;

// Text goes through civil time, because jiff's instants end some hours before the year 9999 does,
// and `9999-12-31T23:59:59Z` is how many programs say "never".
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// The seconds from the year 0 to the year 9999, with a day on each side for offsets.
const SECONDS: std::ops::RangeInclusive<i64> = -62_167_305_600..=253_402_387_200;

/// A time that RFC 3339 can't express.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be an RFC 3339 time with its offset, such as 2026-08-20T14:30:00Z")]
pub struct InvalidTime;

/// An instant as the API carries it.
pub fn timestamp(instant: jiff::Timestamp) -> Timestamp {
    since_epoch(instant.as_duration())
}

/// The instant that the API carries. The last hours of the year 9999 become the last instant that
/// jiff has.
pub fn instant(timestamp: &Timestamp) -> Result<jiff::Timestamp, InvalidTime> {
    Ok(jiff::Timestamp::from_duration(duration(timestamp)?).unwrap_or(jiff::Timestamp::MAX))
}

/// Reads an RFC 3339 time.
pub fn parse(text: &str) -> Result<Timestamp, InvalidTime> {
    let text = to_nanoseconds(text.trim());
    let pieces = Pieces::parse(&text).map_err(|_| InvalidTime)?;
    let (time, offset) = pieces
        .time()
        .zip(pieces.to_numeric_offset())
        .ok_or(InvalidTime)?;
    let local = pieces.date().to_datetime(time).duration_since(EPOCH);
    let timestamp = since_epoch(local - SignedDuration::from_secs(offset.seconds().into()));
    duration(&timestamp).map(|_| timestamp)
}

/// Writes a time in UTC, with milliseconds.
pub fn format(timestamp: &Timestamp) -> Result<String, InvalidTime> {
    Ok(format!(
        "{:.3}Z",
        EPOCH.saturating_add(duration(timestamp)?)
    ))
}

fn since_epoch(duration: SignedDuration) -> Timestamp {
    Timestamp {
        seconds: duration.as_secs(),
        nanos: duration.subsec_nanos(),
    }
    .normalized()
}

fn duration(timestamp: &Timestamp) -> Result<SignedDuration, InvalidTime> {
    let valid =
        SECONDS.contains(&timestamp.seconds) && (0..1_000_000_000).contains(&timestamp.nanos);
    valid
        .then(|| SignedDuration::new(timestamp.seconds, timestamp.nanos))
        .ok_or(InvalidTime)
}

/// Cuts a fraction of a second to nine digits. RFC 3339 allows any number.
fn to_nanoseconds(text: &str) -> String {
    let Some((whole, rest)) = text.split_once('.') else {
        return text.to_owned();
    };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    format!("{whole}.{}{}", &rest[..digits.min(9)], &rest[digits..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_rfc_3339_time_reads_back_in_utc_with_milliseconds() {
        for (given, shown) in [
            ("2026-08-20T14:30:00Z", "2026-08-20T14:30:00.000Z"),
            ("2026-08-20t11:30:00.5-03:00", "2026-08-20T14:30:00.500Z"),
            (
                " 2026-08-20 14:30:00.123999999999z\n",
                "2026-08-20T14:30:00.123Z",
            ),
            ("2026-08-20T14:30:00-00:00", "2026-08-20T14:30:00.000Z"),
            ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59.000Z"),
            ("1969-12-31T23:59:59.250Z", "1969-12-31T23:59:59.250Z"),
            ("0000-01-01T00:00:00Z", "0000-01-01T00:00:00.000Z"),
            ("9999-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"),
        ] {
            let time = parse(given).unwrap();
            assert_eq!(format(&time).unwrap(), shown);
            assert!(instant(&time).is_ok());
        }
    }

    #[test]
    fn a_time_that_names_no_instant_is_refused() {
        for text in [
            "",
            "2026-08-20",
            "2026-08-20T14:30:00",
            "2026-02-30T00:00:00Z",
            "-009999-01-01T00:00:00Z",
            "1.é",
        ] {
            assert_eq!(parse(text), Err(InvalidTime), "{text}");
        }
        assert_eq!(
            instant(&Timestamp {
                seconds: i64::MAX,
                nanos: 0
            }),
            Err(InvalidTime)
        );
        assert_eq!(
            instant(&Timestamp {
                seconds: 0,
                nanos: -1
            }),
            Err(InvalidTime)
        );
    }
}
