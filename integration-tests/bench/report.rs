//! The figures of all rounds.

use std::fmt::Write;

/// Each figure's values, in the order in which the figures first came.
#[derive(Default)]
pub struct Report {
    figures: Vec<Figure>,
}

struct Figure {
    run: String,
    unit: String,
    /// Sorted.
    values: Vec<f64>,
}

impl Figure {
    fn median(&self) -> f64 {
        (self.values[(self.values.len() - 1) / 2] + self.values[self.values.len() / 2]) / 2.0
    }
}

impl Report {
    /// Adds one round's value of a figure.
    pub fn add(&mut self, run: &str, unit: &str, value: f64) {
        eprintln!("    {run}: {} {unit}", number(value));
        match self
            .figures
            .iter_mut()
            .find(|figure| figure.run == run && figure.unit == unit)
        {
            Some(figure) => figure
                .values
                .insert(figure.values.partition_point(|other| *other < value), value),
            None => self.figures.push(Figure {
                run: run.into(),
                unit: unit.into(),
                values: vec![value],
            }),
        }
    }

    /// A figure's median, if it was measured.
    pub fn median(&self, run: &str, unit: &str) -> Option<f64> {
        self.medians(unit)
            .find(|(other, _)| *other == run)
            .map(|(_, median)| median)
    }

    /// A figure's highest value, if it was measured.
    pub fn highest(&self, run: &str, unit: &str) -> Option<f64> {
        self.figures
            .iter()
            .find(|figure| figure.run == run && figure.unit == unit)?
            .values
            .last()
            .copied()
    }

    /// The median of each run that has a figure in this unit.
    pub fn medians<'a>(&'a self, unit: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        self.figures
            .iter()
            .filter(move |figure| figure.unit == unit)
            .map(|figure| (&*figure.run, figure.median()))
    }

    /// Every figure with its spread, in Markdown.
    pub fn table(&self) -> String {
        let mut table =
            "| Run | Figure | Median | Lowest | Highest |\n|---|---|--:|--:|--:|\n".to_owned();
        for figure @ Figure { run, unit, values } in &self.figures {
            let [median, lowest, highest] =
                [figure.median(), values[0], values[values.len() - 1]].map(number);
            writeln!(
                table,
                "| {run} | {unit} | {median} | {lowest} | {highest} |"
            )
            .unwrap();
        }
        table
    }

    /// The medians that another binary has too, side by side, in Markdown.
    pub fn comparison(&self, other: &Self) -> String {
        let mut table =
            "| Run | Figure | Median | The other binary's | Ratio |\n|---|---|--:|--:|--:|\n"
                .to_owned();
        for figure @ Figure { run, unit, .. } in &self.figures {
            let Some(theirs) = other.median(run, unit) else {
                continue;
            };
            let [ours, theirs, ratio] =
                [figure.median(), theirs, figure.median() / theirs].map(number);
            writeln!(table, "| {run} | {unit} | {ours} | {theirs} | {ratio} |").unwrap();
        }
        table
    }
}

/// A value with about as many digits as mean something.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0]
        .into_iter()
        .filter(|bound| value < *bound)
        .count();
    format!("{value:.decimals$}")
}
