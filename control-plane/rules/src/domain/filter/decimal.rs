//! JSON numbers, compared exactly. As floats, two ids of twenty digits could be equal.

use std::cmp::Ordering;
use std::io::Write;

/// The number `sign × 0.digits × 10^exponent`. The form is canonical, so equal numbers are equal
/// field by field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decimal {
    sign: i8,
    exponent: i128,
    /// The significant digits, with no zero at either end.
    digits: String,
}

impl Decimal {
    /// Reads a valid JSON number.
    pub fn read(json: &str) -> Self {
        let (sign, unsigned) = json
            .strip_prefix('-')
            .map_or((1, json), |unsigned| (-1, unsigned));
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let significant = digits.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        let exponent = exponent.parse().unwrap_or(if exponent.starts_with('-') {
            i128::MIN
        } else {
            i128::MAX
        });
        Self {
            sign,
            exponent: exponent.saturating_add(significant.len() as i128 - fraction.len() as i128),
            digits: significant.trim_end_matches('0').into(),
        }
    }

    /// Appends the canonical form, which starts with a digit, `-` or `e`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let sign = if self.sign < 0 { "-" } else { "" };
        write!(out, "{sign}{}e{}", self.digits, self.exponent).expect("a Vec takes every write");
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        self.digits.capacity()
    }

    /// Orders by value.
    pub fn compare(&self, other: &Self) -> Ordering {
        let magnitude = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 {
            magnitude.reverse()
        } else {
            magnitude
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_by_value_however_they_are_written() {
        let ascending = [
            "-1e400",
            "-10 -1e1 -10.00",
            "-9.5",
            "-0.01 -1E-2",
            "0 -0 0.000 0e99",
            "1e-400",
            "0.1 0.10 100e-3",
            "0.10000000000000000001",
            "9007199254740992",
            "9007199254740993 9.007199254740993e+15",
            "1e9999999999999999999999999999999999999999999",
        ];
        let ranked = || {
            (0..)
                .zip(ascending)
                .flat_map(|(rank, same)| same.split(' ').map(move |text| (rank, text)))
        };
        for ((rank_a, a), (rank_b, b)) in ranked().flat_map(|a| ranked().map(move |b| (a, b))) {
            assert_eq!(
                Decimal::read(a).compare(&Decimal::read(b)),
                i32::cmp(&rank_a, &rank_b),
                "{a} and {b}"
            );
            assert_eq!(
                Decimal::read(a) == Decimal::read(b),
                rank_a == rank_b,
                "{a} and {b}"
            );
        }
    }
}
