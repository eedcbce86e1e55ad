//! Many cases, on several threads.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::discriminant;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use warpwright::Diagnostic;
use warpwright::runtime::device::Device;

use crate::{Case, Verdict};

/// Shrinking is slow, and the first few failures say enough.
const MOST_SHRUNK: usize = 8;

/// What came of a range of seeds.
#[derive(Default)]
pub struct Report {
    /// How many cases ran and agreed.
    pub agreed: usize,
    /// The cases that were refused.
    pub refused: Tally,
    /// The proposed steps that were refused, and so left out of a case.
    pub dropped: Tally,
    /// How often each step was in a case that agreed.
    pub steps: BTreeMap<String, usize>,
    /// The cases that show a fault.
    pub failures: Vec<(Case, Verdict)>,
}

/// Refusals by their wording: how many there were, and the seed of one.
#[derive(Default)]
pub struct Tally(BTreeMap<String, (usize, u64)>);

/// Tries the case that `generate` gives for each seed on `device`. In case the process dies, `progress` hears of each seed
/// as it starts, and again with its verdict.
pub fn campaign(
    device: &Arc<dyn Device>,
    generate: fn(u64) -> Case,
    seeds: Range<u64>,
    threads: usize,
    progress: impl Fn(u64, Option<&Verdict>) + Sync,
) -> Report {
    let state = Mutex::new((seeds, Report::default()));
    let locked = || state.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || {
        for seed in std::iter::from_fn(|| locked().0.next()) {
            progress(seed, None);
            let mut case = generate(seed);
            let mut verdict = case.trial(device);
            progress(seed, Some(&verdict));
            if verdict.is_failure()
                && !matches!(verdict, Verdict::Undefined(_))
                && locked().1.failures.len() < MOST_SHRUNK
            {
                let smaller = case.clone().shrunk(|smaller| {
                    discriminant(&smaller.trial(device)) == discriminant(&verdict)
                });
                // A race need not show twice.
                if let Some(again) = Some(smaller.trial(device)).filter(Verdict::is_failure) {
                    (case, verdict) = (smaller, again);
                }
            }
            locked().1.add(case, verdict);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    state.into_inner().unwrap_or_else(PoisonError::into_inner).1
}

impl Report {
    fn add(&mut self, case: Case, verdict: Verdict) {
        case.dropped.iter().for_each(|dropped| self.dropped.add(&dropped.reason, case.seed));
        match verdict {
            Verdict::Agreed => {
                self.agreed += 1;
                for name in case.step_names() {
                    *self.steps.entry(name.into()).or_default() += 1;
                }
            }
            Verdict::Refused(reason) => self.refused.add(&reason, case.seed),
            failure => self.failures.push((case, failure)),
        }
    }
}

impl Tally {
    /// How many refusals there were in all.
    pub fn total(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
    }

    fn add(&mut self, reason: &Diagnostic, seed: u64) {
        let wording: Vec<&str> = reason.message().split('`').step_by(2).collect();
        self.0.entry(wording.join("…").replace(char::is_numeric, "")).or_insert((0, seed)).0 += 1;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(wording, (count, seed))| {
            writeln!(f, "{count:6} as in seed {seed}: {wording}")
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (case, verdict)) in self.failures.iter().enumerate() {
            if position < MOST_SHRUNK {
                writeln!(f, "# seed {}: {verdict:?}\n{case}", case.seed)?;
            } else {
                writeln!(
                    f,
                    "# seed {}: {:.150}",
                    case.seed,
                    format!("{verdict:?}").replace('\n', " ")
                )?;
            }
        }
        write!(
            f,
            "{} agreed, {} refused, {} failed; {} proposals dropped",
            self.agreed,
            self.refused.total(),
            self.failures.len(),
            self.dropped.total()
        )
    }
}
