//! Compares a compiled kernel with the interpreter, at a size that the interpreter can afford.

use std::collections::BTreeMap;

use warpwright_interpret::testing::{compare_within, tolerance, with_seeded_inputs};
use warpwright_interpret::{Arguments, run_at_most};
use warpwright_ir::{Constant, ErrorKind, HostArray, Kernel, Name, Result, Scalar, Unit};
use warpwright_poly::{Conj, Constraint};
use warpwright_runtime::Executor;

/// About a second of the interpreter's time.
const MOST_ITERATIONS: u64 = 1_000_000;

/// The sizes to try, until one is small enough. They are multiples of no usual tile.
const SMALL_SIZES: [i64; 3] = [37, 11, 3];

type SizeValues = BTreeMap<Name, i64>;

pub(super) struct Check<'a> {
    pub written: &'a Unit,
    pub transformed: &'a Unit,
    pub executor: &'a Executor,
    pub seed: u64,
}

impl Check<'_> {
    /// Says what was compared, or refuses with the first wrong element. The user's own arrays come first.
    pub fn perform(&self, arguments: &Arguments, given: &Arguments) -> Result<String> {
        let kernel = self.transformed.default_entrypoint()?;
        if given.values().any(|array| !array.shape.is_empty())
            && let Some(verdict) = self.compare(arguments)?
        {
            return Ok(verdict);
        }
        let sizes = sizes_among(kernel, arguments);
        for small in SMALL_SIZES {
            let mut scalars: Arguments = given
                .iter()
                .filter(|(_, array)| array.shape.is_empty())
                .map(|(&name, array)| (name, array.clone()))
                .collect();
            let shrunk = shrunk(kernel, &sizes, small)?;
            scalars.extend(
                shrunk.into_iter().map(|(name, size)| {
                    (name, HostArray::scalar(Scalar::Int64, Constant::Int(size)))
                }),
            );
            if let Some(verdict) = self.compare(&with_seeded_inputs(
                self.transformed,
                kernel.name,
                scalars,
                self.seed,
            )?)? {
                return Ok(verdict);
            }
        }
        Ok("skipped: the kernel has no size that is small enough for the interpreter".into())
    }

    /// Gives `None` if the interpreter would take too long.
    fn compare(&self, arguments: &Arguments) -> Result<Option<String>> {
        let (written, transformed) =
            (self.written.default_entrypoint()?, self.transformed.default_entrypoint()?);
        let (reference, caveat) = match have_same_arguments(written, transformed) {
            true => (self.written, ""),
            false => (self.transformed, " on the transformed kernel, whose arguments differ"),
        };
        let expected = match run_at_most(
            reference,
            reference.default_entrypoint()?.name,
            arguments,
            MOST_ITERATIONS,
        ) {
            Err(error) if *error.kind() == ErrorKind::Limit => return Ok(None),
            expected => expected?,
        };
        let sizes = describe(&sizes_among(transformed, arguments));
        compare_within(&expected, &self.executor.run(arguments)?, tolerance(arguments)).map_err(
            |error| error.note(format!("the compiled kernel and the interpreter disagree{sizes}")),
        )?;
        Ok(Some(format!("agrees with the interpreter{caveat}{sizes}")))
    }
}

fn have_same_arguments(before: &Kernel, after: &Kernel) -> bool {
    let is_kept = |name| {
        before.args.get(name).map(|old| &old.shape) == after.args.get(name).map(|new| &new.shape)
    };
    before.args.names().chain(after.args.names()).all(is_kept)
}

/// The values of the arguments that bound loops or arrays.
pub(super) fn sizes_among(kernel: &Kernel, arguments: &Arguments) -> SizeValues {
    let names = warpwright_tune::size_names(kernel);
    let known = warpwright_interpret::sizes_of(kernel, arguments);
    names.iter().filter_map(|name| Some((name, known.get(name)?))).collect()
}

/// ` at n = 3, m = 4`
pub(super) fn describe(sizes: &SizeValues) -> String {
    let values: Vec<String> = sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
    if values.is_empty() { String::new() } else { format!(" at {}", values.join(", ")) }
}

/// The least sizes from about `small` on that the assumptions allow. They differ, so that mixing them up shows.
fn shrunk(kernel: &Kernel, sizes: &SizeValues, small: i64) -> Result<SizeValues> {
    let between = |((&name, &size), least): ((&Name, &i64), i64)| {
        [Constraint::ge(name, size.min(least)), Constraint::le(name, size)]
    };
    let bounds: Conj = sizes.iter().zip((small..).step_by(2)).flat_map(between).collect();
    let sample = kernel.assumptions.intersect_conj(&bounds).sample()?;
    Ok(sample.map_or_else(
        || sizes.clone(),
        |values| values.into_iter().filter(|(name, _)| sizes.contains_key(name)).collect(),
    ))
}
