//! The classes of sizes that products and updates share.

use super::Band;
use crate::catalog::{Class, Processor, Spread};

pub(super) const TINY: u8 = 0;
pub(super) const MEDIUM: u8 = 1;
pub(super) const SMALL: u8 = 2;
pub(super) const LARGE: u8 = 3;
pub(super) const HUGE: u8 = 4;
pub(super) const NARROW: u8 = 5;
pub(super) const TALL: u8 = 6;
pub(super) const WIDE: u8 = 7;

/// A class whose typical matrix has so many rows and columns, and diagonals on each side of the main one.
macro_rules! class {
    ($name:literal, $spread:ident, $rows:expr, $columns:expr, $diagonals:expr, $rule:literal) => {
        Class {
            name: $name,
            rule: $rule,
            spread: Spread::$spread,
            sizes: &[
                ("m", $rows),
                ("n", $columns),
                ("kl", $diagonals),
                ("ku", $diagonals),
                ("lda", $rows),
            ],
        }
    };
}

pub(super) const CLASSES: &[Class] = &[
    class!("tiny", Plain, 4, 4, 4, "the rows or columns are too short to vectorize"),
    class!("medium", OneGroup, 64, 64, 64, "the matrix is too small to pay for a second thread"),
    class!("small", Device, 256, 256, 256, "the sums are too short to pay for a second launch"),
    class!("large", Device, 1024, 1024, 1024, "the matrix is spread over the device"),
    class!("huge", Device, 8192, 8192, 8192, "the matrix fills the device many times over"),
    class!("narrow", Device, 1 << 16, 1 << 16, 8, "the band has few diagonals"),
    class!("tall", Device, 1 << 18, 32, 1 << 18, "the matrix has few columns, and they are long"),
    class!("wide", Device, 32, 1 << 18, 1 << 18, "the matrix has few rows, and they are long"),
];

/// The largest matrix for one thread of a CPU, and the largest that is not huge.
const MOST_BYTES_FOR_A_THREAD: i64 = 640 << 10;
const MOST_LARGE_BYTES: i64 = 24 << 20;
const FEWEST_HUGE_ROWS: i64 = 4096;
/// A matrix is tall or wide if one side is this many times the other, which is at most this long.
const LEAST_ASPECT: i64 = 64;
const LONGEST_SHORT_SIDE: i64 = 256;

/// The class for a band that one thread of the CPU takes as it is: `is_tiny`, or with the vectors that run
/// beside its columns `is_dense`. This is decided in line, and all else apart.
#[inline(always)]
pub(super) fn direct_class(
    band: Band,
    processor: Processor,
    is_tiny: bool,
    is_dense: bool,
) -> Option<u8> {
    match processor {
        Processor::Host if is_tiny => Some(TINY),
        Processor::Host if is_dense && is_for_one_thread(band) => Some(MEDIUM),
        _ => None,
    }
}

/// A narrow band takes twice as long for each byte, because both ends of each column need masks.
#[inline(always)]
fn is_for_one_thread(band: Band) -> bool {
    band.bytes() <= MOST_BYTES_FOR_A_THREAD >> u8::from(band.column_length() < band.rows / 2)
}

/// The class of a band that is not tiny. Each formula merges those that it does not tell apart.
#[inline]
pub(super) fn class_of(band: Band, processor: Processor) -> u8 {
    let (down, across, bytes) = (band.column_length(), band.row_length(), band.bytes());
    let is_thin =
        |short: i64, long: i64| short <= LONGEST_SHORT_SIDE && long >= LEAST_ASPECT * short.max(32);
    match processor {
        Processor::Host if is_for_one_thread(band) => MEDIUM,
        _ if is_thin(band.columns, down) => TALL,
        _ if is_thin(band.rows, across) => WIDE,
        Processor::Gpu if down.max(across) <= 64 && !band.is_full() => NARROW,
        Processor::Gpu if down.max(across) <= 512 => SMALL,
        Processor::Host | Processor::OpenClCpu if down.max(across) <= 256 && !band.is_full() => {
            NARROW
        }
        // Threads take long strips of a huge matrix, so its columns must have several.
        _ if processor != Processor::Gpu && down < FEWEST_HUGE_ROWS => LARGE,
        _ if bytes <= MOST_LARGE_BYTES => LARGE,
        _ => HUGE,
    }
}
