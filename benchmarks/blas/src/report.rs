//! The table of times, and its summary.

use std::collections::BTreeMap;
use std::fmt;

use warpwright_blas::Precision;

use crate::cases::Case;
use crate::place::Side;

const WORST_SHOWN: usize = 8;

/// What both sides did in one case.
pub struct Row {
    pub case: Case,
    /// Samples of the results.
    pub outputs: [Vec<f64>; 2],
    seconds: [Option<f64>; 2],
}

impl Row {
    pub fn new(case: Case) -> Row {
        Row { case, outputs: Default::default(), seconds: [None; 2] }
    }

    pub fn record(&mut self, side: Side, seconds: f64) {
        let best = &mut self.seconds[side as usize];
        *best = Some(best.map_or(seconds, |best| best.min(seconds)));
    }

    /// How many times faster than the peer we are.
    fn speedup(&self) -> Option<f64> {
        Some(self.seconds[1]? / self.seconds[0]?)
    }

    fn results_differ(&self) -> bool {
        let [ours, theirs] = &self.outputs;
        let is_single = self.case.call.precision.real() == Precision::Single;
        let largest = theirs.iter().fold(0.0, |most: f64, it| most.max(it.abs()));
        let tolerance = largest * if is_single { 1e-4 } else { 1e-11 };
        !ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= tolerance)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = &self.case.call;
        write!(f, "{}", self.case)?;
        for (side, seconds) in ["ours", "peer"].into_iter().zip(self.seconds) {
            let Some(seconds) = seconds else { continue };
            let (amount, unit) = match call.routine.level() {
                3 if self.case.size != "batches" => (call.operations(), "GFLOP/s"),
                _ => (call.bytes(), "GB/s"),
            };
            write!(f, " {side} {:11.4} µs {:8.1} {unit} ", seconds * 1e6, amount / seconds / 1e9)?;
        }
        if let Some(speedup) = self.speedup() {
            write!(f, " {speedup:6.2}x")?;
        }
        f.write_str(if self.results_differ() { "  RESULTS DIFFER" } else { "" })
    }
}

/// Prints the geometric mean of each level, over each size and over all, and the worst cases.
/// Fails if any results differ.
pub fn summarize(rows: &[Row]) -> crate::Result {
    let mut timed: Vec<_> = rows.iter().filter_map(|row| Some((row.speedup()?, row))).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut groups = BTreeMap::<_, Vec<f64>>::new();
    for (speedup, Row { case, .. }) in &timed {
        for size in ["all sizes", &case.size] {
            groups.entry((case.call.routine.level(), size)).or_default().push(*speedup);
        }
    }
    println!();
    for ((level, size), speedups) in groups {
        let count = speedups.len();
        let mean = (speedups.iter().map(|it| it.ln()).sum::<f64>() / count as f64).exp();
        let slow = speedups.iter().filter(|&&it| it < 0.5).count();
        println!(
            "level {level}, {size:9}: geometric mean {mean:.2}x, worst {:.2}x, \
             {slow} of {count} over twice the peer's time",
            speedups[0]
        );
    }
    timed.iter().take(WORST_SHOWN).for_each(|(_, row)| println!("worst: {row}"));
    let wrong = rows.iter().filter(|row| row.results_differ()).count();
    println!("results differ in {wrong} cases");
    if wrong == 0 { Ok(()) } else { Err("the results are not the peer's".into()) }
}
