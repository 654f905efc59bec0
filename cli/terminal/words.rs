//! Numbers, durations and times as people read them.

use malote_proto::{Timestamp, time};

const UNITS: [(u64, &str); 5] = [
    (86_400_000, "d"),
    (3_600_000, "h"),
    (60_000, "m"),
    (1000, "s"),
    (1, "ms"),
];

/// `12,345`.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 delivery`, `2 deliveries`.
pub fn count(value: impl Into<u64>, noun: &str) -> String {
    match (
        value.into(),
        noun.strip_suffix('y').filter(|stem| !stem.ends_with('e')),
    ) {
        (1, _) => format!("1 {noun}"),
        (value, Some(stem)) => format!("{} {stem}ies", number(value)),
        (value, None) => format!("{} {noun}s", number(value)),
    }
}

/// A duration exactly, as a flag takes it: `1m30s`.
pub fn span(mut ms: u64) -> String {
    let mut text = String::new();
    for (size, unit) in UNITS {
        if ms >= size {
            text += &format!("{}{unit}", ms / size);
            ms %= size;
        }
    }
    if text.is_empty() { "0ms".into() } else { text }
}

/// A time from now, roughly: `3m ago`, `in 2h`.
pub fn relative(time: &Timestamp) -> String {
    let instant = time::instant(time).unwrap_or_default();
    ahead_by(instant.as_millisecond() - jiff::Timestamp::now().as_millisecond())
}

/// A time for looking up in other logs: `2026-08-20T14:30:00.000Z (3m ago)`.
pub fn exact(time: Timestamp) -> String {
    format!(
        "{} ({})",
        time::format(&time).unwrap_or_default(),
        relative(&time)
    )
}

fn ahead_by(ms: i64) -> String {
    let distance = ms.unsigned_abs();
    // A unit is used from twice its size on, where rounding to it no longer hides much.
    let (size, unit) = UNITS[..3]
        .iter()
        .find(|(size, _)| distance >= 2 * size)
        .unwrap_or(&UNITS[3]);
    match (distance + size / 2) / size {
        0 => "just now".into(),
        amount if ms < 0 => format!("{amount}{unit} ago"),
        amount => format!("in {amount}{unit}"),
    }
}

/// The time of day in UTC, for lines that scroll by.
pub fn clock(time: jiff::Timestamp) -> String {
    time.strftime("%H:%M:%SZ").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_back_as_the_same_duration() {
        for (ms, text) in [
            (0, "0ms"),
            (1500, "1s500ms"),
            (90_000, "1m30s"),
            (86_400_000, "1d"),
        ] {
            assert_eq!(span(ms), text);
            assert_eq!(crate::flags::duration(text).unwrap().as_millis(), ms.into());
        }
    }

    #[test]
    fn a_relative_time_is_rounded_to_one_unit() {
        let texts = [-300, -90_000, 299_000, -7_200_000, 432_000_000].map(ahead_by);
        assert_eq!(texts, ["just now", "90s ago", "in 5m", "2h ago", "in 5d"]);
    }

    #[test]
    fn a_count_agrees_with_its_noun() {
        let texts = [
            count(1_u32, "delivery"),
            count(1200_u32, "delivery"),
            count(0_u32, "key"),
        ];
        assert_eq!(texts, ["1 delivery", "1,200 deliveries", "0 keys"]);
    }
}
