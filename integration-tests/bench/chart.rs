//! The rates, as bars.

use std::fmt::Write;

use crate::report::Report;

const ROW: usize = 24;
const LABELS: f64 = 240.0;
const BARS: f64 = 420.0;

/// An SVG image. What is not Malote is grey.
pub fn draw(report: &Report) -> String {
    let mut rates: Vec<_> = report.medians("deliveries/s").collect();
    rates.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 {}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{LABELS}" y="22" font-weight="bold">Deliveries a second</text>
"##,
        (rates.len() + 2) * ROW
    );
    for (row, (run, rate)) in (1..).zip(&rates) {
        let top = row * ROW + 10;
        let width = BARS * rate / rates[0].1;
        let colour = if matches!(*run, "the limit" | "Svix") {
            "#a8adb5"
        } else {
            "#2f6fde"
        };
        let text = top + 13;
        let label = LABELS - 8.0;
        let figure = LABELS + width + 6.0;
        writeln!(
            svg,
            r#"<text x="{label}" y="{text}" text-anchor="end">{run}</text>"#
        )
        .unwrap();
        writeln!(
            svg,
            r#"<rect x="{LABELS}" y="{top}" width="{width:.0}" height="17" fill="{colour}"/>"#
        )
        .unwrap();
        writeln!(svg, r#"<text x="{figure:.0}" y="{text}">{rate:.0}</text>"#).unwrap();
    }
    svg + "</svg>\n"
}
