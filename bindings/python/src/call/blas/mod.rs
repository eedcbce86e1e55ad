//! The BLAS on the arrays of any package. Types, sizes and layouts come from the arrays.

mod engines;
mod operands;
mod strides;

use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyString, PyTuple};
use smallvec::SmallVec;
use warpwright::blas::{Argument, Call, Complex64, Diag, Routine, Side, Slot, Transpose, Uplo};

pub use self::engines::forget_blas_kernels;
use self::operands::Operands;
use super::raise;
use crate::convert::Object;
use crate::error::{expected, type_error, value_error};

/// One function of `warpwright.blas`.
#[pyclass(frozen, module = "warpwright._core")]
pub struct BlasRoutine {
    /// What it is for real arrays, and for complex ones.
    routines: [Option<Routine>; 2],
    /// Its arrays, in netlib's order.
    slots: SmallVec<[Slot; 6]>,
}

#[pymethods]
impl BlasRoutine {
    /// From netlib's names of a real and of a complex form.
    #[new]
    #[pyo3(signature = (real, complex, /))]
    fn new(real: Option<&str>, complex: Option<&str>) -> PyResult<Self> {
        let named = |name: Option<&str>| {
            name.map(|name| Routine::from_name(name).map(|found| found.0).map_err(raise))
                .transpose()
        };
        let routines = [named(real)?, named(complex)?];
        let arguments = routines.into_iter().flatten().take(1).flat_map(Routine::arguments);
        let slots = arguments.filter_map(|argument| match argument {
            Argument::Data(slot) => Some(slot),
            _ => None,
        });
        Ok(BlasRoutine { routines, slots: slots.collect() })
    }

    /// Returns the last array that it writes. An output that is `None`, or left out, is allocated.
    #[pyo3(signature = (
        arrays, alpha=None, beta=None, trans="n", transb="n", lower=false, unit=false, side="left",
        band=None, /
    ))]
    #[allow(clippy::too_many_arguments)]
    fn run<'py>(
        &self,
        arrays: &Bound<'py, PyTuple>,
        alpha: Option<&Object<'py>>,
        beta: Option<&Object<'py>>,
        trans: &str,
        transb: &str,
        lower: bool,
        unit: bool,
        side: &str,
        band: Option<(Option<i64>, i64, i64)>,
    ) -> PyResult<Object<'py>> {
        let mut operands = Operands::read(arrays, &self.slots)?;
        let precision = operands.precision()?;
        let Some(routine) = self.routines[usize::from(precision.is_complex())] else {
            let dtype = precision.scalar().name();
            return Err(type_error(format!("this routine takes no arrays of {dtype}")).into());
        };
        let call = &mut Call::new(routine, precision);
        call.transa = transposition(trans, call)?;
        call.transb = transposition(transb, call)?;
        call.uplo = if lower { Uplo::Lower } else { Uplo::Upper };
        call.diag = if unit { Diag::Unit } else { Diag::NonUnit };
        call.side = match side {
            "left" => Side::Left,
            "right" => Side::Right,
            _ => {
                return Err(
                    value_error(format!("`side` is 'left' or 'right', not '{side}'")).into()
                );
            }
        };
        set_factors(call, alpha, beta)?;
        let blas = engines::for_operands(arrays.py(), &operands)?;
        operands.inspect_buffers(&**blas.device())?;
        operands.describe(call, band)?;
        engines::run(arrays.py(), &blas, call, &operands)?;
        operands.into_output(call)
    }
}

fn transposition(letter: &str, call: &Call) -> PyResult<Transpose> {
    match letter {
        "n" | "N" => Ok(Transpose::None),
        "c" | "C" if call.precision.is_complex() => Ok(Transpose::Conjugate),
        "t" | "T" | "c" | "C" => Ok(Transpose::Plain),
        _ => Err(value_error(format!("a transposition is 'n', 't' or 'c', not '{letter}'")).into()),
    }
}

fn set_factors(call: &mut Call, alpha: Option<&Object>, beta: Option<&Object>) -> PyResult<()> {
    call.alpha = alpha.map_or(Ok(call.alpha), number)?;
    call.beta = beta.map_or(Ok(call.beta), number)?;
    if call.routine == Routine::Scal && call.precision.is_complex() && call.alpha.im == 0.0 {
        call.routine = Routine::RealScal;
    }
    let unit = Complex64::new(0.0, 1.0);
    let loses_a_part = |which: usize, given: Complex64| {
        given.im != 0.0 && Call { alpha: unit, beta: unit, ..*call }.factors()[which].im == 0.0
    };
    if loses_a_part(0, call.alpha) || loses_a_part(1, call.beta) {
        return Err(type_error(format!("`{}` takes a real number there", call.name())).into());
    }
    Ok(())
}

fn number(value: &Object) -> PyResult<Complex64> {
    let parts = |it: &Bound<PyComplex>| Complex64::new(it.real(), it.imag());
    if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        Ok(value.extract::<f64>()?.into())
    } else if let Ok(complex) = value.cast::<PyComplex>() {
        Ok(parts(complex))
    } else if value.is_instance_of::<PyString>() {
        Err(expected("a number", value).into())
    } else {
        Ok(parts(value.py().get_type::<PyComplex>().call1((value,))?.cast()?))
    }
}
