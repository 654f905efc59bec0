//! Counts over time, such as a day's attempts, as a small bar chart.

use askama::Template;
use askama::filters::HtmlSafe;
use malote_proto::v1;

use super::words::Language;

const HEIGHT: u64 = 32;
/// The least height of a bar whose count is not zero, so that a single failure can be seen.
const VISIBLE: u64 = 3;

/// An SVG with a bar for each period, and the failures at its foot.
#[derive(Template)]
#[template(path = "session/templates/chart.html")]
pub struct Chart {
    label: String,
    /// The height of each period's count, and of its failures.
    bars: Vec<(u64, u64)>,
}

impl HtmlSafe for Chart {}

impl Chart {
    /// Draws a bar for each pair of a count and the part of it that failed. The largest count gets
    /// the full height.
    pub fn new(label: String, counts: &[(u64, u64)]) -> Self {
        let greatest = counts
            .iter()
            .map(|(all, failed)| *all.max(failed))
            .max()
            .unwrap_or(0);
        let height = |count: u64| {
            if count == 0 {
                0
            } else {
                (count * HEIGHT / greatest).max(VISIBLE)
            }
        };
        Self {
            label,
            bars: counts
                .iter()
                .map(|(all, failed)| (height(*all), height(*failed)))
                .collect(),
        }
    }
}

impl Language {
    /// The chart of a webhook's attempts in the last 24 hours.
    pub fn chart(self, stats: &v1::WebhookStats) -> Chart {
        let failed = self.number(stats.failed_attempts);
        let all = self.number(stats.attempts);
        let label = self.t(
            format!("Last 24 hours: {failed} of {all} attempts failed"),
            format!("Últimas 24 horas: {failed} de {all} tentativas falharam"),
        );
        Chart::new(
            label,
            &Vec::from_iter(
                stats
                    .hours
                    .iter()
                    .map(|hour| (hour.attempts, hour.failed_attempts)),
            ),
        )
    }
}
