//! One description for a call of any routine.

use std::fmt;
use std::ops::{Index, IndexMut};

use num_complex::Complex64;
use warpwright_runtime::device::Address;

use super::{Argument, Precision, Routine};

/// A call. A routine ignores the fields that are not among its [arguments](Routine::arguments), and
/// those must stay as [`Call::new`] leaves them. The names are netlib's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Call {
    pub routine: Routine,
    pub precision: Precision,
    pub order: Order,
    /// Also the only transposition of a routine that has one.
    pub transa: Transpose,
    pub transb: Transpose,
    pub side: Side,
    pub uplo: Uplo,
    pub diag: Diag,
    /// Whether `Iamax` stores a `u32`, as clBLAS does, instead of an `i64`.
    pub narrow_index: bool,
    pub m: i64,
    pub n: i64,
    pub k: i64,
    pub kl: i64,
    pub ku: i64,
    pub batch: i64,
    /// It is rounded to the precision. Where netlib takes a real number, the imaginary part is ignored.
    pub alpha: Complex64,
    /// As `alpha`.
    pub beta: Complex64,
    pub a: Operand,
    pub b: Operand,
    pub c: Operand,
    pub x: Operand,
    pub y: Operand,
    pub result: Operand,
}

/// How matrices are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Order {
    ColumnMajor,
    RowMajor,
}

/// What `op` does to a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Transpose {
    None,
    Plain,
    Conjugate,
}

/// The side on which `A` multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Left,
    Right,
}

/// The triangle that is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Uplo {
    Upper,
    Lower,
}

/// Whether the diagonal is stored, or is all ones and unread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Diag {
    NonUnit,
    Unit,
}

/// The operands of a [`Call`], by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Slot {
    A,
    B,
    C,
    X,
    Y,
    Result,
}

/// A vector, a matrix or a few numbers in a device's memory. All counts are in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The start of its buffer.
    pub address: Address,
    /// Its lowest element in the buffer, also if `stride` is negative.
    pub offset: u64,
    /// The increment of a vector, or the leading dimension of a matrix.
    pub stride: i64,
    /// The distance between the matrices of a batch.
    pub batch_stride: i64,
    /// What is known of the buffer's size.
    pub room: Room,
}

/// The size of an operand's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// The caller vouches for it.
    Unknown,
    /// There is no valid buffer.
    Missing,
    /// This many bytes follow the address.
    Bytes(u64),
}

impl Call {
    /// A column-major call with no transpositions, sizes of zero, `alpha` one and `beta` zero.
    #[inline(always)]
    pub const fn new(routine: Routine, precision: Precision) -> Call {
        let absent = Operand::new(Address::Pointer(0), 1);
        Call {
            routine,
            precision,
            order: Order::ColumnMajor,
            transa: Transpose::None,
            transb: Transpose::None,
            side: Side::Left,
            uplo: Uplo::Upper,
            diag: Diag::NonUnit,
            narrow_index: false,
            m: 0,
            n: 0,
            k: 0,
            kl: 0,
            ku: 0,
            batch: 1,
            alpha: Complex64::new(1.0, 0.0),
            beta: Complex64::new(0.0, 0.0),
            a: absent,
            b: absent,
            c: absent,
            x: absent,
            y: absent,
            result: absent,
        }
    }

    /// The routine's netlib name.
    pub fn name(&self) -> String {
        self.routine.name(self.precision).unwrap_or_else(|| format!("{:?}", self.routine))
    }

    /// `alpha` and `beta` as the routine uses them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn factors(&self) -> [Complex64; 2] {
        use Routine::*;
        [
            self.rounded(self.alpha, matches!(self.routine, RealScal | Rot | Syr | Spr | Herk)),
            self.rounded(self.beta, matches!(self.routine, Rot | Herk | Her2k)),
        ]
    }

    #[inline(always)]
    fn rounded(&self, number: Complex64, is_real: bool) -> Complex64 {
        let imaginary = if is_real || !self.precision.is_complex() { 0.0 } else { number.im };
        match self.precision.real() {
            Precision::Single => {
                Complex64::new((number.re as f32).into(), (imaginary as f32).into())
            }
            _ => Complex64::new(number.re, imaginary),
        }
    }
}

/// The routine and each argument but its buffers, as `warpwright blas` takes them.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |letters: &str, choice: usize| letters[choice..=choice].to_owned();
        let number = |z: Complex64| if z.im == 0.0 { z.re.to_string() } else { z.to_string() };
        write!(
            f,
            "{}{}",
            self.name(),
            if self.order == Order::RowMajor { " order=row" } else { "" }
        )?;
        for argument in self.routine.arguments() {
            let value = match argument {
                Argument::TransA => letter("ntc", self.transa as usize),
                Argument::TransB => letter("ntc", self.transb as usize),
                Argument::Side => letter("lr", self.side as usize),
                Argument::Uplo => letter("ul", self.uplo as usize),
                Argument::Diag => letter("nu", self.diag as usize),
                Argument::M => self.m.to_string(),
                Argument::N => self.n.to_string(),
                Argument::K => self.k.to_string(),
                Argument::Kl => self.kl.to_string(),
                Argument::Ku => self.ku.to_string(),
                Argument::Batch => self.batch.to_string(),
                Argument::Alpha => number(self.alpha),
                Argument::Beta => number(self.beta),
                Argument::Stride(slot) => self[slot].stride.to_string(),
                Argument::BatchStride(slot) => self[slot].batch_stride.to_string(),
                Argument::Precision | Argument::Data(_) => continue,
            };
            write!(f, " {}={value}", argument.name())?;
        }
        Ok(())
    }
}

impl Index<Slot> for Call {
    type Output = Operand;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Operand {
        match slot {
            Slot::A => &self.a,
            Slot::B => &self.b,
            Slot::C => &self.c,
            Slot::X => &self.x,
            Slot::Y => &self.y,
            Slot::Result => &self.result,
        }
    }
}

impl IndexMut<Slot> for Call {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Operand {
        match slot {
            Slot::A => &mut self.a,
            Slot::B => &mut self.b,
            Slot::C => &mut self.c,
            Slot::X => &mut self.x,
            Slot::Y => &mut self.y,
            Slot::Result => &mut self.result,
        }
    }
}

impl Uplo {
    /// The triangle of the transpose.
    #[must_use]
    #[inline(always)]
    pub const fn flipped(self) -> Uplo {
        match self {
            Uplo::Upper => Uplo::Lower,
            Uplo::Lower => Uplo::Upper,
        }
    }
}

impl Slot {
    /// All six.
    pub const ALL: [Slot; 6] = [Slot::A, Slot::B, Slot::C, Slot::X, Slot::Y, Slot::Result];
}

impl Operand {
    /// An operand that starts at `address`, in a buffer of unknown size.
    #[inline(always)]
    pub const fn new(address: Address, stride: i64) -> Operand {
        Operand { address, offset: 0, stride, batch_stride: 0, room: Room::Unknown }
    }

    /// An operand at a pointer of the host's, or of CUDA's.
    #[inline(always)]
    pub fn at<T>(pointer: *const T, stride: i64) -> Operand {
        Operand::new(Address::Pointer(pointer as usize), stride)
    }

    /// Its lowest element, if each takes `element_bytes`.
    #[inline(always)]
    pub fn start(&self, element_bytes: usize) -> Address {
        self.address.shifted((self.offset as isize).wrapping_mul(element_bytes as isize))
    }
}
