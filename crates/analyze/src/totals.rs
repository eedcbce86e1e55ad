//! The two counts by which a kernel's speed is stated: floating-point operations and bytes.

use warpwright_ir::{AddressSpace, Name, Result, Scalar, Sizes, Unit};

use crate::{
    Counting, Footprint, Precision, Quantity, UPPER_BOUND_WARNING, count_accesses,
    count_operations, footprints,
};

/// Counts, each with what one of it is worth.
type Terms = Vec<(Quantity, i128)>;

/// A kernel's totals for all sizes. Finding them is slow, and evaluating them is quick.
pub struct Totals {
    operations: Terms,
    footprints: Vec<Footprint>,
    accesses: Terms,
}

impl Totals {
    /// Counts the kernel `entry`.
    pub fn new(unit: &Unit, entry: Name) -> Result<Totals> {
        let (unit, counting) = (&without_bound_warnings(unit, entry)?, &Counting::default());
        let operations = count_operations(unit, entry, counting)?
            .into_iter()
            .filter(|(key, _)| key.dtype.element().and_then(Scalar::precision).is_some())
            .map(|(key, count)| (count, key.real_operations()));
        let accesses = count_accesses(unit, entry, counting)?
            .into_iter()
            .filter(|(key, _)| key.space == AddressSpace::Global)
            .map(|(key, count)| (count, key.dtype.size().unwrap_or(0) as i128));
        let mut footprints = footprints(unit, entry)?;
        footprints.retain(|footprint| footprint.space == Some(AddressSpace::Global));
        Ok(Totals { operations: operations.collect(), footprints, accesses: accesses.collect() })
    }

    /// The floating-point operations on real numbers, if the sizes decide them.
    pub fn float_operations(&self, sizes: &Sizes) -> Option<i128> {
        exact_sum(&self.operations, sizes)
    }

    /// The bytes of the distinct global elements that are loaded, and of those that are stored to.
    /// Where data chooses the elements, the bytes that the accesses ask for.
    pub fn bytes(&self, sizes: &Sizes) -> Option<i128> {
        let distinct = self.footprints.iter().map(|it| Some((it.bytes_at(sizes).ok()?, 1)));
        let distinct: Option<Terms> = distinct.collect();
        exact_sum(distinct.as_ref().unwrap_or(&self.accesses), sizes)
    }
}

/// The same unit, for a caller that looks at the precision of each count itself.
pub fn without_bound_warnings(unit: &Unit, entry: Name) -> Result<Unit> {
    let mut kernel = unit.kernel(entry)?.clone();
    kernel.settings.silenced_warnings.push(UPPER_BOUND_WARNING.to_owned());
    Ok(unit.with_kernel(kernel))
}

fn exact_sum(terms: &Terms, sizes: &Sizes) -> Option<i128> {
    terms.iter().try_fold(0_i128, |sum, (count, worth)| {
        let exact = Some(count).filter(|count| count.precision == Precision::Exact)?;
        sum.checked_add(exact.evaluate(&|name| sizes.get(name)).ok()?.checked_mul(*worth)?)
    })
}
