//! How often to sample, and the gaps that follow from it.

use std::fmt;
use std::sync::Mutex;

use crate::console::complain;
use crate::settings::{self, PROBABILITY, SEED, SKIP};
use crate::{Error, Result, lock};

/// What Kokkos Tools samples when it is told nothing.
const DEFAULT_PERCENT: f64 = 10.0;

/// Which calls are sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    /// Passes over this many before each sample.
    Skip(u64),
    /// Draws for each call.
    Random {
        /// The chance of a sample, from 0 to 100.
        percent: f64,
        /// Without one, each run draws differently.
        seed: Option<u64>,
    },
}

impl Rate {
    /// The rate for a user's options. With none, every call is a sample.
    pub fn new(skip: Option<u64>, percent: Option<f64>, seed: Option<u64>) -> Result<Self> {
        let refuse = |reason: &str| Err(Error(reason.to_owned()));
        match (skip, percent) {
            (Some(_), Some(_)) => refuse("give `skip` or `percent`, but not both"),
            (_, None) if seed.is_some() => refuse("a `seed` needs a `percent`"),
            (_, None) => Ok(Self::Skip(skip.unwrap_or(0))),
            (_, Some(percent @ 0.0..=100.0)) => Ok(Self::Random { percent, seed }),
            (_, Some(percent)) => {
                refuse(&format!("`percent` is {percent}, but must be from 0 to 100"))
            }
        }
    }

    pub(super) fn from_environment() -> Result<Self> {
        const PERCENTAGE: &str = "a percentage from 0 to 100";
        let skip = settings::parsed(SKIP, "a whole number, 0 or more")?;
        let seed = settings::parsed::<i128>(SEED, "a whole number")?;
        let percent = match (settings::parsed::<f64>(PROBABILITY, PERCENTAGE)?, skip) {
            (Some(percent), _) if percent.is_nan() => {
                return Err(settings::malformed(PROBABILITY, PERCENTAGE));
            }
            (Some(percent), _) => percent,
            (None, Some(skip)) => return Ok(Self::Skip(skip)),
            (None, None) => DEFAULT_PERCENT,
        };
        let clamped = percent.clamp(0.0, 100.0);
        if clamped != percent {
            complain(format_args!(
                "{}: using {clamped}",
                settings::malformed(PROBABILITY, PERCENTAGE)
            ));
        }
        let seed = seed.filter(|&seed| seed >= 0).map(|seed| seed as u64);
        Ok(Self::Random { percent: clamped, seed })
    }

    /// How many calls a sample stands for.
    pub(super) fn weight(self) -> f64 {
        match self {
            Self::Skip(skip) => skip as f64 + 1.0,
            Self::Random { percent, .. } => 100.0 / percent,
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skip(skip) => write!(f, "skip {skip}"),
            Self::Random { percent, seed: None } => write!(f, "{percent}% at random"),
            Self::Random { percent, seed: Some(seed) } => write!(f, "{percent}% with seed {seed}"),
        }
    }
}

/// The numbers of calls to pass over between samples.
pub(super) enum Gaps {
    Fixed(u64),
    /// Drawing a geometric gap for each sample is the same as tossing a coin for each call.
    Geometric {
        log_of_miss: f64,
        random: Mutex<fastrand::Rng>,
    },
}

impl Gaps {
    pub(super) fn new(rate: Rate) -> Self {
        match rate {
            Rate::Skip(skip) => Self::Fixed(skip),
            Rate::Random { percent, .. } if percent >= 100.0 => Self::Fixed(0),
            Rate::Random { percent, seed } if percent > 0.0 => Self::Geometric {
                log_of_miss: (-percent / 100.0).ln_1p(),
                random: Mutex::new(fastrand::Rng::with_seed(seed.unwrap_or_else(fresh_seed))),
            },
            Rate::Random { .. } => Self::Fixed(u64::MAX),
        }
    }

    pub(super) fn next(&self) -> u64 {
        match self {
            Self::Fixed(gap) => *gap,
            Self::Geometric { log_of_miss, random } => {
                ((1.0 - lock(random).f64()).ln() / log_of_miss) as u64
            }
        }
    }

    /// The first gap of the thread that came after `earlier` others. Threads start spread evenly over
    /// a period, so that those with few calls get their share of samples.
    pub(super) fn first(&self, earlier: u64) -> u64 {
        let Self::Fixed(gap) = *self else { return self.next() };
        let head_start = (u128::from(gap) + 1) * u128::from(earlier.reverse_bits());
        gap - (head_start >> u64::BITS) as u64
    }

    /// Counts a call against the calls `left` to pass over, and says whether it is a sample.
    pub(super) fn step(&self, left: &mut u64) -> bool {
        let is_sample = *left == 0;
        *left = if is_sample { self.next() } else { *left - 1 };
        is_sample
    }
}

/// Differs between ranks that start in the same instant.
fn fresh_seed() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(std::process::id())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(rate: Rate, calls: usize) -> Vec<usize> {
        let gaps = Gaps::new(rate);
        let mut left = gaps.next();
        (1..=calls).filter(|_| gaps.step(&mut left)).collect()
    }

    #[test]
    fn a_skip_is_periodic() {
        assert_eq!(samples(Rate::Skip(2), 10), [3, 6, 9]);
        assert_eq!(samples(Rate::Skip(0), 2), [1, 2]);
    }

    #[test]
    fn gaps_are_those_of_independent_draws() {
        let random = |percent| samples(Rate::Random { percent, seed: Some(1) }, 100_000);
        let drawn = random(30.0);
        let neighbours = drawn.windows(2).filter(|pair| pair[1] == pair[0] + 1).count();
        assert!(drawn.len().abs_diff(30_000) < 600, "{}", drawn.len());
        assert!(neighbours.abs_diff(9_000) < 450, "{neighbours}");
        assert_eq!((random(0.0).len(), random(100.0).len()), (0, 100_000));
    }
}
