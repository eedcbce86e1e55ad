//! Running one case, and judging it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use warpwright::interpret::{self, Arguments, testing};
use warpwright::ir::{Constant, ErrorKind, Real, verify};
use warpwright::runtime::device::Device;
use warpwright::{Diagnostic, Executor, HostArray, Step, Target, Unit, generate_code};

use crate::kernels::INEXACT_FUNCTIONS;
use crate::{Case, arrays};

/// The relative error that is allowed in `float32`.
const SINGLE_TOLERANCE: f64 = 1e-4;

/// What came of a case.
#[derive(Debug)]
pub enum Verdict {
    /// The device and the interpreter agree.
    Agreed,
    /// The compiler or the runtime refused it, with this reason.
    Refused(Diagnostic),
    /// The kernel as written has no result: the generator or the front end is at fault.
    Undefined(Diagnostic),
    /// The device gave another result.
    Mismatch(Diagnostic),
    /// A panic, an internal error, a failed build, or a fault while running.
    Crashed(String),
}

impl Verdict {
    /// Whether it shows a fault.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Verdict::Agreed | Verdict::Refused(_))
    }
}

impl Case {
    /// Runs the kernel as written in the interpreter, and after its steps on `device`.
    pub fn trial(&self, device: &Arc<dyn Device>) -> Verdict {
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            self.compare(device).err().unwrap_or(Verdict::Agreed)
        }));
        warpwright::ir::take_warnings();
        verdict.unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Verdict::Crashed(format!("panic: {}", message.unwrap_or_default()))
        })
    }

    fn compare(&self, device: &Arc<dyn Device>) -> Result<(), Verdict> {
        let file = self.file().map_err(Verdict::Undefined)?;
        let entry = file.unit.default_entrypoint().map_err(Verdict::Undefined)?.name;
        let mut inputs = testing::seeded_inputs(&file.unit, entry, &self.sizes, self.seed)
            .map_err(Verdict::Undefined)?;
        let tolerance = self.tolerance(&mut inputs);
        let mut expected = inputs.clone();
        expected.extend(interpret::run(&file.unit, entry, &inputs).map_err(Verdict::Undefined)?);

        let mut unit = file.unit;
        for (step, _) in &file.steps {
            unit = verified(step, &unit).map_err(refusal)?;
            arrays::follow(step, &mut inputs);
            arrays::follow(step, &mut expected);
        }
        // The steps were chosen by compiling for OpenCL, so a fault met then is met again here.
        generate_code(&unit, Target::OpenCl).map_err(refusal)?;
        let kernel = unit.default_entrypoint().map_err(refusal)?;
        let mut given = inputs.clone();
        given.retain(|name, _| kernel.args.contains(*name));
        let run =
            Executor::new(&unit, Arc::clone(device)).and_then(|executor| executor.run(&given));
        // The interpreter met no index out of bounds, so the checks at run time must not either.
        let actual = run.map_err(|error| {
            if *error.kind() == ErrorKind::Index {
                Verdict::Crashed(error.to_string())
            } else {
                refusal(error)
            }
        })?;
        expected.retain(|name, array| actual.contains_key(name) || inputs[name] != *array);
        testing::compare_within(&expected, &actual, tolerance).map_err(Verdict::Mismatch)
    }

    /// Sums of narrow inputs round in their type, whatever the results have, and 16 bits allow enough
    /// to hide a missing term. So most such cases get inputs on which they compute exactly.
    fn tolerance(&self, inputs: &mut Arguments) -> f64 {
        let rounding = testing::tolerance(inputs);
        let is_inexact = |line: &String| INEXACT_FUNCTIONS.iter().any(|name| line.contains(name));
        if rounding <= SINGLE_TOLERANCE
            || self.seed.is_multiple_of(4)
            || self.lines.iter().any(is_inexact)
        {
            return rounding;
        }
        inputs.values_mut().for_each(round_to_quarters);
        SINGLE_TOLERANCE
    }
}

fn round_to_quarters(array: &mut HostArray) {
    let Some(scalar) = array.dtype.as_scalar().filter(|it| it.is_float()) else { return };
    for element in array.bytes.chunks_exact_mut(scalar.size()) {
        if let Constant::Float(Real(value)) = Constant::from_bytes(scalar, element) {
            Constant::Float(Real((4.0 * value).ceil() / 4.0)).write_bytes(scalar, element);
        }
    }
}

/// Applies `step`, which is at fault if it leaves a malformed kernel.
pub(crate) fn verified(step: &Step, unit: &Unit) -> Result<Unit, Diagnostic> {
    let next = step.apply(unit)?;
    verify(next.default_entrypoint()?)
        .map_err(|fault| Diagnostic::bug(format!("after {step}: {fault}")))?;
    Ok(next)
}

fn refusal(error: Diagnostic) -> Verdict {
    match error.kind() {
        ErrorKind::Bug | ErrorKind::Build | ErrorKind::Device => {
            Verdict::Crashed(error.to_string())
        }
        _ => Verdict::Refused(error),
    }
}
