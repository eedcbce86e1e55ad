//! The checks of a call's arguments. netlib's position and clBLAS's status both follow from a refusal.

use std::fmt;

use super::Routine::*;
use super::{Call, Extent, Precision, Room, Slot, Transpose};

/// An argument of a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Argument {
    Precision,
    TransA,
    TransB,
    Side,
    Uplo,
    Diag,
    M,
    N,
    K,
    Kl,
    Ku,
    Batch,
    Alpha,
    Beta,
    /// An operand's buffer.
    Data(Slot),
    /// An increment or a leading dimension.
    Stride(Slot),
    BatchStride(Slot),
}

const NAMES: [(Argument, &str); 28] = [
    (Argument::Precision, "precision"),
    (Argument::TransA, "transa"),
    (Argument::TransB, "transb"),
    (Argument::Side, "side"),
    (Argument::Uplo, "uplo"),
    (Argument::Diag, "diag"),
    (Argument::M, "m"),
    (Argument::N, "n"),
    (Argument::K, "k"),
    (Argument::Kl, "kl"),
    (Argument::Ku, "ku"),
    (Argument::Batch, "batch"),
    (Argument::Alpha, "alpha"),
    (Argument::Beta, "beta"),
    (Argument::Data(Slot::A), "a"),
    (Argument::Data(Slot::B), "b"),
    (Argument::Data(Slot::C), "c"),
    (Argument::Data(Slot::X), "x"),
    (Argument::Data(Slot::Y), "y"),
    (Argument::Data(Slot::Result), "result"),
    (Argument::Stride(Slot::A), "lda"),
    (Argument::Stride(Slot::B), "ldb"),
    (Argument::Stride(Slot::C), "ldc"),
    (Argument::Stride(Slot::X), "incx"),
    (Argument::Stride(Slot::Y), "incy"),
    (Argument::BatchStride(Slot::A), "stridea"),
    (Argument::BatchStride(Slot::B), "strideb"),
    (Argument::BatchStride(Slot::C), "stridec"),
];

/// The first argument of a call that is wrong, in the order of Fortran's interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadArgument {
    /// Which it is. [`Routine::position`](super::Routine::position) gives its place.
    pub argument: Argument,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The routine does not take this option or precision.
    NotAllowed,
    /// A size or a distance is negative.
    Negative,
    /// An increment is zero in level 2.
    Zero,
    /// A leading dimension is less than one, or than the rows or columns that it steps over.
    Short,
    /// The outputs of a batch overlap.
    Overlapping,
    /// An operand has no valid buffer.
    Missing,
    /// An operand reaches past the end of its buffer.
    PastEnd,
}

impl Call {
    /// Checks the options, then the sizes, then each operand's stride and buffer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn check(&self) -> Result<(), BadArgument> {
        self.check_options()?;
        if self.routine.level() > 1 {
            require(self.m >= 0, Argument::M, Fault::Negative)?;
            require(self.n >= 0, Argument::N, Fault::Negative)?;
            require(self.k >= 0, Argument::K, Fault::Negative)?;
            require(self.kl >= 0, Argument::Kl, Fault::Negative)?;
            require(self.ku >= 0, Argument::Ku, Fault::Negative)?;
            require(self.batch >= 0, Argument::Batch, Fault::Negative)?;
        }
        let is_a_last = matches!(self.routine, Rotm | Ger | Gerc | Syr | Spr | Syr2 | Spr2);
        if !is_a_last {
            self.check_operand(Slot::A)?;
        }
        self.check_operand(Slot::B)?;
        self.check_operand(Slot::C)?;
        self.check_operand(Slot::X)?;
        self.check_operand(Slot::Y)?;
        if is_a_last {
            self.check_operand(Slot::A)?;
        }
        self.check_operand(Slot::Result)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_options(&self) -> Result<(), BadArgument> {
        let is_complex = self.precision.is_complex();
        let exists = match self.routine {
            Dsdot | Sdsdot => self.precision == Precision::Single,
            Rotm | Rotmg => !is_complex,
            RealScal | Dotc | Gerc | Hemm | Herk | Her2k => is_complex,
            _ => true,
        };
        require(exists, Argument::Precision, Fault::NotAllowed)?;
        let is_allowed = match self.routine {
            Syrk | Syr2k => !is_complex || self.transa != Transpose::Conjugate,
            Herk | Her2k => self.transa != Transpose::Plain,
            _ => true,
        };
        require(is_allowed, Argument::TransA, Fault::NotAllowed)?;
        let is_single = self.routine == GemmBatched || self.batch == 1;
        require(is_single, Argument::Batch, Fault::NotAllowed)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_operand(&self, slot: Slot) -> Result<(), BadArgument> {
        let operand = &self[slot];
        match self.extent(slot) {
            Extent::Unused => return Ok(()),
            Extent::Dense(_) => {}
            Extent::Vector(_) => {
                let is_allowed = operand.stride != 0 || self.routine.level() == 1;
                require(is_allowed, Argument::Stride(slot), Fault::Zero)?;
            }
            Extent::Matrix { inner, .. } => {
                require(operand.stride >= inner.max(1), Argument::Stride(slot), Fault::Short)?;
            }
        }
        if self.routine == GemmBatched {
            require(operand.batch_stride >= 0, Argument::BatchStride(slot), Fault::Negative)?;
            let lie_apart = slot != Slot::C || self.outputs_lie_apart();
            require(lie_apart, Argument::BatchStride(slot), Fault::Overlapping)?;
        }
        match operand.room {
            Room::Unknown => Ok(()),
            Room::Missing => require(false, Argument::Data(slot), Fault::Missing),
            Room::Bytes(bytes) => {
                let (span, elements) = (self.span(slot), bytes / self.element_bytes(slot) as u64);
                let fits = span == 0 || span.saturating_add(operand.offset) <= elements;
                require(fits, Argument::Data(slot), Fault::PastEnd)
            }
        }
    }

    /// Whether the matrices `C` of a batch follow each other, or take turns run by run.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn outputs_lie_apart(&self) -> bool {
        let (extent, stride, distance) = (self.extent(Slot::C), self.c.stride, self.c.batch_stride);
        let (inner, span) = (extent.runs().0, extent.span(stride));
        let first_runs = Extent::Matrix { inner, outer: self.batch }.span(distance);
        self.batch <= 1
            || distance as u64 >= span
            || (distance >= inner && first_runs <= stride as u64)
    }
}

#[inline(always)]
fn require(holds: bool, argument: Argument, fault: Fault) -> Result<(), BadArgument> {
    if holds {
        return Ok(());
    }
    std::hint::cold_path();
    Err(BadArgument { argument, fault })
}

impl Argument {
    /// The argument that netlib calls `name`, in lower case.
    pub fn from_name(name: &str) -> Option<Argument> {
        NAMES.iter().find(|(_, known)| *known == name).map(|&(argument, _)| argument)
    }

    /// netlib's name for it.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(known, _)| *known == self).map_or("stride", |(_, name)| name)
    }
}

impl fmt::Display for BadArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let complaint = match self.fault {
            Fault::NotAllowed => "has a value that this routine does not take",
            Fault::Negative => "must not be negative",
            Fault::Zero => "must not be zero",
            Fault::Short => "must be at least 1, and at least the length of a stored row or column",
            Fault::Overlapping => "makes the outputs of the batch overlap",
            Fault::Missing => "is missing",
            Fault::PastEnd => "is too short for the sizes, the stride and the offset",
        };
        write!(f, "`{}` {complaint}", self.argument.name())
    }
}
