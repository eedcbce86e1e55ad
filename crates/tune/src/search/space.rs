//! A user's own space: every combination of some parameters' values.

use warpwright_ir::{Diagnostic, ErrorKind, Result, Unit};
use warpwright_transform::Step;

use crate::Candidate;

/// How the name of a user's candidate starts. Its steps apply to the kernel as written.
const OWN_RECIPE: &str = "own";

/// Every point is made before the first is tried, so a larger space is refused.
const MOST_POINTS: usize = 100_000;

/// For each point of a space whose parameters have this many values, the position of each value.
/// The first values come first; then all parameters vary at once, so a short search sees each change.
pub fn grid(lengths: &[usize]) -> Result<Vec<Vec<usize>>> {
    let count = lengths.iter().fold(1usize, |count, &length| count.saturating_mul(length));
    if count > MOST_POINTS {
        let message = format!("the space has more than {MOST_POINTS} points");
        return Err(
            Diagnostic::new(ErrorKind::Limit, message).help("give its parameters fewer values")
        );
    }
    let point = |mut number: usize| {
        let digit = |&length: &usize| (number % length, number /= length).0;
        lengths.iter().map(digit).collect()
    };
    let mut points: Vec<Vec<usize>> = (0..count).map(point).collect();
    fastrand::Rng::with_seed(0).shuffle(points.get_mut(1..).unwrap_or_default());
    Ok(points)
}

impl Candidate {
    /// A point of a user's space, with the text of each parameter's value.
    pub fn own(values: &[(String, String)], steps: Vec<Step>) -> Candidate {
        let values: Vec<String> =
            values.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Candidate::new(
            &format!("{OWN_RECIPE}({})", values.join(", ")),
            0,
            "from the user's space",
            steps,
        )
    }

    /// Whether it is a point of a user's space.
    pub fn is_own(&self) -> bool {
        self.recipe.strip_prefix(OWN_RECIPE).is_some_and(|rest| rest.starts_with('('))
    }
}

/// The steps that lead from `before` to `after`, as the latter's history tells them.
pub fn steps_between(before: &Unit, after: &Unit) -> Result<Vec<Step>> {
    let history = |unit: &Unit| -> Result<Vec<Option<Step>>> {
        Ok(unit
            .default_entrypoint()?
            .history
            .latest_first()
            .map(|it| Step::of(it).cloned())
            .collect())
    };
    let mut added = history(after)?;
    added.truncate(added.len().saturating_sub(history(before)?.len()));
    let steps: Vec<Step> = added.into_iter().rev().flatten().collect();
    let replayed = steps.iter().try_fold(before.clone(), |unit, step| step.apply(&unit));
    if replayed.is_ok_and(|replayed| replayed == *after) {
        return Ok(steps);
    }
    Err(Diagnostic::new(
        ErrorKind::Value,
        "the schedule is not made of steps alone, so it cannot be stored",
    )
    .help("transform the kernel that it is given, and make direct edits before tuning"))
}
