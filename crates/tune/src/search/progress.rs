//! How far a search has come, as one line.

use std::fmt;
use std::time::Duration;

const BAR_WIDTH: usize = 24;

/// The state of a search. It displays as a bar of constant width, to print over the one before.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// How many candidates have an outcome.
    pub done: usize,
    /// How many of those have no time.
    pub failed: usize,
    /// How many there are.
    pub total: usize,
    /// The time since the start.
    pub elapsed: Duration,
    /// The time that it may take.
    pub budget: Duration,
    /// The best time for one call.
    pub best_seconds: Option<f64>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Progress { done, failed, total, elapsed, budget, best_seconds } = *self;
        // The search ends with its candidates or with its time, whichever runs out first.
        let share =
            (done as f64 / total.max(1) as f64).max(elapsed.div_duration_f64(budget)).min(1.0);
        let bar = "#".repeat((share * BAR_WIDTH as f64) as usize);
        let best = best_seconds.map(|it| format!(", best {}", super::trial::spell(it)));
        let (elapsed, budget) = (elapsed.as_secs_f64(), budget.as_secs_f64());
        let best = best.unwrap_or_default();
        let counts = format!("{done}/{total}, {failed} failed, {elapsed:.0}/{budget:.0} s{best}");
        write!(f, "[{bar:-<BAR_WIDTH$}] {counts:<50}")
    }
}
