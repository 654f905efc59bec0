//! A day's attempts as a small bar chart.

use askama::Template;
use askama::filters::HtmlSafe;
use malote_proto::v1;

use super::words::Language;

const HEIGHT: u64 = 32;
/// What an hour with any attempt, or any failure, shows at least.
const VISIBLE: u64 = 3;

/// An SVG with a bar for each hour, and the failures at its foot.
#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    label: String,
    /// The height of each hour's attempts, and of its failures.
    bars: Vec<(u64, u64)>,
}

impl HtmlSafe for Chart {}

impl Chart {
    /// Scales the busiest hour to the full height.
    pub fn new(language: Language, stats: &v1::WebhookStats) -> Self {
        let busiest = stats.hours.iter().map(|hour| hour.attempts).max().unwrap_or(0);
        let height = |count: u64| if count == 0 { 0 } else { (count * HEIGHT / busiest).max(VISIBLE) };
        let (failed, all) = (language.number(stats.failed_attempts), language.number(stats.attempts));
        Self {
            label: language.t(
                format!("Last 24 hours: {failed} of {all} attempts failed"),
                format!("Últimas 24 horas: {failed} de {all} tentativas falharam"),
            ),
            bars: stats.hours.iter().map(|hour| (height(hour.attempts), height(hour.failed_attempts))).collect(),
        }
    }
}
