//! How each library names a routine and takes its arguments.

use warpwright_blas::Routine::*;
use warpwright_blas::{Argument, Call, Complex64, Precision, Slot};

use crate::foreign::{Invocation, Library};

/// A library's convention, with what it needs beside a call's own arguments.
#[derive(Clone, Copy)]
pub enum Interface {
    Fortran { prefix: &'static str },
    Cublas { handle: usize },
    Clblast { queue: usize },
    Clblas { queue: usize, scratch: usize },
}

impl Interface {
    /// `call` as `library` takes it, if that has the routine.
    pub fn invocation(self, library: Library, call: &Call) -> Option<Invocation> {
        let mut invocation = library.function(&self.symbol(call))?;
        let mut arguments: Vec<Argument> = call.routine.arguments().collect();
        let is_sum = matches!(call.routine, Dot | Dotc | Nrm2 | Asum | Iamax);
        match self {
            Self::Fortran { .. } => {}
            Self::Cublas { handle } => invocation.push(&[handle]),
            // OpenCL's libraries take a sum's result right after its length.
            _ if is_sum => arguments[1..].rotate_right(1),
            _ if call.routine.level() == 1 => {}
            Self::Clblast { .. } => invocation.push(&[102]),
            Self::Clblas { .. } => invocation.push(&[1]),
        }
        arguments.into_iter().for_each(|argument| self.push(&mut invocation, call, argument));
        match self {
            // cuBLAS takes the result's matrix too, which may be `B`.
            Self::Cublas { .. } if call.routine == Trmm => {
                invocation.push(&[call.b.address.handle(), call.b.stride as usize]);
            }
            Self::Clblast { queue } => {
                invocation.push_address_of([queue as u64, 0]);
                invocation.push(&[0]);
            }
            Self::Clblas { queue, scratch } => {
                let takes_scratch = is_sum || matches!(call.routine, Trmv | Tbmv | Tpmv);
                invocation.push(&[scratch][..usize::from(takes_scratch)]);
                invocation.push(&[1]);
                invocation.push_address_of([queue as u64, 0]);
                invocation.push(&[0, 0, 0]);
            }
            _ => {}
        }
        Some(invocation)
    }

    fn symbol(self, call: &Call) -> String {
        let name = call.name();
        let capital_at = |place: usize| {
            let (before, letter, after) =
                (&name[..place], &name[place..=place], &name[place + 1..]);
            format!("{before}{}{after}", letter.to_uppercase())
                .replace("_batched", "StridedBatched")
        };
        let in_opencl = capital_at(usize::from(call.routine == Iamax));
        match self {
            Self::Fortran { prefix } => {
                format!("{prefix}{}_", name.replace("_batched", "_batch_strided"))
            }
            Self::Cublas { .. } if call.routine == GemmBatched => {
                format!("cublas{}", capital_at(0))
            }
            Self::Cublas { .. } => format!("cublas{}_v2", capital_at(0)),
            Self::Clblast { .. } => format!("CLBlast{in_opencl}"),
            Self::Clblas { .. } => format!("clblas{in_opencl}"),
        }
    }

    fn push(self, invocation: &mut Invocation, call: &Call, argument: Argument) {
        let is_opencl = matches!(self, Self::Clblast { .. } | Self::Clblas { .. });
        let option =
            |choice: usize, letters: &[u8], cublas: [i64; 3], clblast, clblas: [i64; 3]| match self
            {
                Self::Fortran { .. } => i64::from(letters[choice]),
                Self::Cublas { .. } => cublas[choice],
                Self::Clblast { .. } => clblast + choice as i64,
                Self::Clblas { .. } => clblas[choice],
            };
        let (same, swapped) = ([0, 1, 2], [1, 0, 2]);
        let integer = match argument {
            Argument::TransA => option(call.transa as usize, b"NTC", same, 111, same),
            Argument::TransB => option(call.transb as usize, b"NTC", same, 111, same),
            Argument::Uplo => option(call.uplo as usize, b"UL", swapped, 121, same),
            Argument::Diag => option(call.diag as usize, b"NU", same, 131, swapped),
            Argument::Side => option(call.side as usize, b"LR", same, 141, same),
            Argument::M => call.m,
            Argument::N => call.n,
            Argument::K => call.k,
            Argument::Kl => call.kl,
            Argument::Ku => call.ku,
            Argument::Batch => call.batch,
            Argument::Stride(slot) => call[slot].stride,
            Argument::BatchStride(slot) => call[slot].batch_stride,
            Argument::Precision => return,
            Argument::Data(Slot::Result) if self.returns_result(call) => return,
            Argument::Data(slot) => {
                let with_offset = [call[slot].address.handle(), 0];
                return invocation.push(&with_offset[..1 + usize::from(is_opencl)]);
            }
            Argument::Alpha | Argument::Beta => {
                let factor = call.factors()[usize::from(argument == Argument::Beta)];
                let bits = bits(factor, call.precision);
                // No complex factor of these cases is real, but for `beta`.
                let is_wide = call.precision == Precision::ComplexDouble
                    && (factor.im != 0.0
                        || argument == Argument::Beta
                            && !matches!(call.routine, Rot | Herk | Her2k));
                return match is_opencl {
                    true => invocation.push_floats(&bits[..1 + usize::from(is_wide)]),
                    false => invocation.push_address_of(bits),
                };
            }
        };
        match self {
            Self::Fortran { .. } => invocation.push_address_of([integer as u64, 0]),
            _ => invocation.push(&[integer as usize]),
        }
    }

    /// Whether the result comes back in a register.
    pub fn returns_result(self, call: &Call) -> bool {
        matches!(self, Self::Fortran { .. })
            && matches!(call.routine, Dot | Dotc | Dsdot | Sdsdot | Nrm2 | Asum | Iamax)
    }
}

fn bits(number: Complex64, precision: Precision) -> [u64; 2] {
    let single = |part: f64| u64::from((part as f32).to_bits());
    match precision.real() {
        Precision::Single => [single(number.re) | single(number.im) << 32, 0],
        _ => [number.re.to_bits(), number.im.to_bits()],
    }
}
