//! The classes of sizes that the products of matrices share.

use crate::catalog::{Class, Processor, Spread};

pub(super) const TINY: u8 = 0;
pub(super) const SMALL: u8 = 1;
pub(super) const MODEST: u8 = 2;
pub(super) const MEDIUM: u8 = 3;
pub(super) const LARGE: u8 = 4;
pub(super) const HUGE: u8 = 5;
pub(super) const BATCH: u8 = 6;
pub(super) const DEEP: u8 = 7;
pub(super) const THIN: u8 = 8;
pub(super) const SHORT: u8 = 9;
pub(super) const TALL: u8 = 10;
pub(super) const WIDE: u8 = 11;
pub(super) const LITTLE: u8 = 12;
pub(super) const SHALLOW: u8 = 13;
pub(super) const MIDDLE: u8 = 14;
pub(super) const LONG: u8 = 15;

/// A class of products with these typical sizes, and dense matrices.
macro_rules! shape {
    ($name:literal, $spread:ident, [$m:expr, $n:expr, $k:expr], $batch:expr, $rule:literal) => {
        Class {
            name: $name,
            rule: $rule,
            spread: Spread::$spread,
            sizes: &[
                ("m", $m),
                ("n", $n),
                ("k", $k),
                ("lda", $m),
                ("ldb", $k),
                ("ldc", $m),
                ("kl", $m),
                ("ku", 0),
                ("batch", $batch),
                ("stridea", $m * $k),
                ("strideb", $k * $n),
                ("stridec", $m * $n),
            ],
        }
    };
}

pub(super) const SHAPES: &[Class] = &[
    shape!("tiny", OneGroup, [4, 4, 4], 1, "the results fit a few vector registers"),
    shape!("small", OneGroup, [64, 64, 64], 1, "the work is too little for more than one thread"),
    shape!(
        "modest",
        Device,
        [64, 64, 128],
        1,
        "only the smallest tiles leave work for each thread"
    ),
    shape!("medium", Device, [256, 256, 256], 8, "it takes small tiles to fill the device"),
    shape!("large", Device, [1024, 1024, 1024], 2, "tiles of a middle size fill the device"),
    shape!("huge", Device, [4096, 4096, 4096], 2, "the largest tiles fill the device"),
    shape!(
        "batch",
        Device,
        [32, 32, 32],
        4096,
        "the products are small, so the batch fills the device"
    ),
    shape!("deep", Device, [32, 32, 1 << 20], 1, "a few results have very many terms"),
    shape!("thin", Device, [4096, 32, 4096], 1, "the results have few columns"),
    shape!("short", Device, [32, 4096, 4096], 1, "the results have few rows"),
    shape!("tall", Device, [1 << 20, 16, 16], 1, "a small matrix multiplies very many rows"),
    shape!("wide", Device, [16, 1 << 20, 16], 1, "a small matrix multiplies very many columns"),
    shape!("little", OneGroup, [16, 8, 16], 1, "a column of results fits a few vector registers"),
    shape!(
        "shallow",
        Device,
        [1024, 1024, 64],
        2,
        "the terms are too few to pay for a copy of the operands"
    ),
    shape!(
        "middle",
        Device,
        [512, 512, 512],
        1,
        "larger tiles would leave each compute unit one group"
    ),
    shape!("long", Device, [64, 64, 8192], 1, "the results are too few to fill the device"),
];

/// Whether `class` is for products with about as many rows as columns.
pub(super) fn is_square(class: u8) -> bool {
    class <= HUGE || matches!(class, LITTLE | SHALLOW | MIDDLE)
}

pub(super) fn is_used_on(class: u8, processor: Processor) -> bool {
    match class {
        TINY | LITTLE | SMALL | MODEST => processor == Processor::Host,
        MEDIUM | LARGE | BATCH => true,
        _ => processor == Processor::Gpu,
    }
}
