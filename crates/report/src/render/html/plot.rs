//! Line plots in SVG. Lines differ in their dashes as well as their colours.

use maud::{Markup, html};

use crate::words;

const LEFT: f64 = 56.0;
const RIGHT: f64 = 460.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 220.0;
/// With more points, a line has no marks on them.
const MOST_MARKED: usize = 24;

pub struct Plot<'a> {
    pub title: &'a str,
    pub x_name: &'a str,
    /// The x axis is logarithmic, and marked at the points.
    pub doubling: bool,
    pub series: Vec<Series<'a>>,
}

pub struct Series<'a> {
    pub name: &'a str,
    pub points: Vec<(f64, f64)>,
}

impl Plot<'_> {
    pub fn draw(mut self) -> Markup {
        self.series.retain(|series| !series.points.is_empty());
        let points = || self.series.iter().flat_map(|series| &series.points);
        let y_ticks = ticks(points().map(|point| point.1).fold(0.0, f64::max));
        let mut x_ticks = match self.doubling {
            true => points().map(|point| point.0).collect(),
            false => ticks(points().map(|point| point.0).fold(0.0, f64::max)),
        };
        x_ticks.sort_by(f64::total_cmp);
        let (Some(&first), Some(&last)) = (x_ticks.first(), x_ticks.last()) else {
            return html! {};
        };
        let scale = |x: f64| if self.doubling { x.max(1.0).log2() } else { x };
        let span = (scale(last) - scale(first)).max(f64::MIN_POSITIVE);
        let x = |value: f64| (LEFT + (RIGHT - LEFT) * (scale(value) - scale(first)) / span).round();
        let y = |value: f64| (BOTTOM - (BOTTOM - TOP) * value / y_ticks[y_ticks.len() - 1]).round();
        x_ticks.dedup_by(|next, kept| x(*next) - x(*kept) < 40.0);
        let line = |series: &Series| {
            series
                .points
                .iter()
                .map(|point| format!("{},{} ", x(point.0), y(point.1)))
                .collect::<String>()
        };
        html! {
            section {
                h2 { (self.title) }
                svg viewBox="0 0 490 262" role="img" aria-label={ (self.title) " by " (self.x_name) } {
                    @for &tick in &y_ticks {
                        line.grid x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                        text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (label(tick)) }
                    }
                    @for &tick in &x_ticks {
                        text x=(x(tick)) y=(BOTTOM + 18.0) text-anchor="middle" { (label(tick)) }
                    }
                    text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 38.0) text-anchor="middle" { (self.x_name) }
                    @for (index, series) in self.series.iter().enumerate() {
                        g class={ "series series" (index) } {
                            polyline points=(line(series)) {}
                            @for point in series.points.iter().filter(|_| series.points.len() <= MOST_MARKED) {
                                circle cx=(x(point.0)) cy=(y(point.1)) r="3" {}
                            }
                        }
                    }
                }
                @if self.series.len() > 1 {
                    ul.legend { @for (index, series) in self.series.iter().enumerate() {
                        li {
                            svg width="34" height="10" class={ "series series" (index) } aria-hidden="true" {
                                polyline points="0,5 34,5" {}
                            }
                            (series.name)
                        }
                    } }
                }
            }
        }
    }
}

/// Round numbers from 0 to at least `most`.
fn ticks(most: f64) -> Vec<f64> {
    let most = if most > 0.0 { most } else { 1.0 };
    let power = 10f64.powf((most / 6.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    let step = steps.find(|step| most / step <= 6.0).unwrap_or(10.0 * power);
    (0..=(most / step - 1e-9).ceil() as u32).map(|index| f64::from(index) * step).collect()
}

fn label(tick: f64) -> String {
    let text = words::decimal(tick, 6);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
