//! The return of each episode of a trace, as a line chart.

use itertools::Itertools;
use maud::{Html, html};

use crate::diagnostics::format_count;
use crate::task::Episode;

/// Consecutive episodes are averaged, so that the chart has at most this many points.
const MAX_POINT_COUNT: usize = 50;
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 220.0;
const LEFT_MARGIN: f64 = 64.0;
const MARGIN: f64 = 24.0;

/// `None` unless there are several episodes, and some reward.
pub fn render_learning_curve(episodes: &[Episode]) -> Option<Html> {
    if episodes.len() < 2 || episodes.iter().flatten().all(|step| step.reward == 0.0) {
        return None;
    }
    let group_size = episodes.len().div_ceil(MAX_POINT_COUNT);
    let groups = episodes.chunks(group_size);
    let returns = groups.map(|group| {
        group.iter().flatten().map(|step| step.reward).sum::<f64>() / group.len() as f64
    });
    let returns = returns.collect_vec();
    let min = returns.iter().copied().fold(0.0, f64::min);
    let max = returns.iter().copied().fold(0.0, f64::max);
    let (right, bottom) = (WIDTH - MARGIN, HEIGHT - MARGIN);
    let points = returns.iter().enumerate().map(|(index, value)| {
        let x = LEFT_MARGIN + (right - LEFT_MARGIN) * index as f64 / (returns.len() - 1) as f64;
        let y = bottom - (bottom - MARGIN) * (value - min) / (max - min).max(f64::MIN_POSITIVE);
        format!("{x:.1},{y:.1}")
    });
    let summary = format!(
        "The return goes from {:.2} to {:.2}.",
        returns[0],
        returns[returns.len() - 1]
    );
    Some(html! {
        p.muted {
            "The sum of the rewards in each of " (format_count(episodes.len(), "episode")) " of the trace"
            @if group_size > 1 { ", averaged over groups of " (group_size) }
            ". " (summary) " It includes the steps in which the agent explored."
        }
        svg.curve viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(summary) {
            @for (value, y) in [(max, MARGIN), (min, bottom)] {
                line x1=(LEFT_MARGIN) y1=(y) x2=(right) y2=(y) {}
                text x=(LEFT_MARGIN - 8.0) y=(y + 4.0) text-anchor="end" { (format!("{value:.2}")) }
            }
            text x=(LEFT_MARGIN) y=(HEIGHT - 4.0) { "episode 1" }
            text x=(right) y=(HEIGHT - 4.0) text-anchor="end" { (episodes.len()) }
            polyline points=(points.format(" ").to_string()) {}
        }
    })
}
