//! Bytes that remember whether they were written, and the values that they hold.

use std::rc::Rc;

use warpwright_ir::{Constant, Diagnostic, ErrorKind, Result, Scalar, Type};

/// The largest array that the interpreter allocates.
const MOST_BYTES: usize = 1 << 31;

/// A value of a type that is kept beside it.
#[derive(Clone, Debug)]
pub(crate) enum Datum {
    Number(Constant),
    /// A vector or a struct, as it lies in memory.
    Bytes(Vec<u8>),
}

impl Datum {
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Datum {
        match ty {
            Type::Scalar(scalar) => Datum::Number(Constant::from_bytes(scalar, bytes)),
            _ => Datum::Bytes(bytes.to_vec()),
        }
    }

    /// The scalar, or the vector, whose lanes `lane` gives.
    pub fn from_lanes(ty: Type, mut lane: impl FnMut(usize) -> Constant) -> Datum {
        let Type::Vector(scalar, lanes) = ty else { return Datum::Number(lane(0)) };
        let mut bytes = vec![0; size_of_type(ty)];
        for (position, place) in
            bytes.chunks_exact_mut(scalar.size()).take(lanes.into()).enumerate()
        {
            lane(position).write_bytes(scalar, place);
        }
        Datum::Bytes(bytes)
    }

    /// One lane of a vector of `scalar`s. A scalar fills every lane.
    pub fn lane(&self, scalar: Scalar, lane: usize) -> Constant {
        match self {
            Datum::Number(number) => *number,
            Datum::Bytes(bytes) => {
                Constant::from_bytes(scalar, &bytes[lane * scalar.size()..][..scalar.size()])
            }
        }
    }

    pub fn as_index(&self) -> Option<i64> {
        let Datum::Number(number) = self else { return None };
        number.as_integer()?.try_into().ok()
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Datum::Number(number) if number.as_complex() != (0.0, 0.0))
    }
}

/// Opaque values are passed on as pointers are.
pub(crate) fn size_of_type(ty: Type) -> usize {
    ty.size().unwrap_or(size_of::<usize>())
}

/// An array, or a part of one, in C order.
#[derive(Clone)]
pub(crate) struct View {
    pub dtype: Type,
    pub shape: Rc<[usize]>,
    pub addresses: Addresses,
}

#[derive(Clone)]
pub(crate) enum Addresses {
    From(usize),
    Listed(Rc<[usize]>),
}

impl View {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn address(&self, element: usize) -> usize {
        match &self.addresses {
            Addresses::From(start) => start + element * size_of_type(self.dtype),
            Addresses::Listed(addresses) => addresses[element],
        }
    }
}

/// One address space for all variables. It grows and shrinks as a stack.
#[derive(Default)]
pub(crate) struct Memory {
    bytes: Vec<u8>,
    written: Vec<bool>,
}

impl Memory {
    /// A new array, which holds `contents` or else is unwritten.
    pub fn allocate(
        &mut self,
        dtype: Type,
        shape: &[usize],
        contents: Option<&[u8]>,
    ) -> Result<View> {
        let size =
            shape.iter().try_fold(size_of_type(dtype), |size, &length| size.checked_mul(length));
        let size = size.filter(|&size| size <= MOST_BYTES).ok_or_else(|| {
            Diagnostic::new(
                ErrorKind::Limit,
                format!("an array of shape {shape:?} is too large to interpret"),
            )
        })?;
        let start = self.bytes.len();
        match contents {
            Some(bytes) if bytes.len() != size => {
                let message =
                    format!("{} bytes do not make a {dtype} array of shape {shape:?}", bytes.len());
                return Err(Diagnostic::new(ErrorKind::Value, message));
            }
            Some(bytes) => self.bytes.extend_from_slice(bytes),
            None => self.bytes.resize(start + size, 0),
        }
        self.written.resize(start + size, contents.is_some());
        Ok(View { dtype, shape: shape.into(), addresses: Addresses::From(start) })
    }

    /// The value at `address`, unless it is unwritten.
    pub fn read(&self, address: usize, ty: Type) -> Option<Datum> {
        let span = address..address + size_of_type(ty);
        self.written[span.clone()].contains(&true).then(|| Datum::from_bytes(ty, &self.bytes[span]))
    }

    pub fn write(&mut self, address: usize, ty: Type, datum: &Datum) {
        let span = address..address + size_of_type(ty);
        self.written[span.clone()].fill(true);
        match datum {
            Datum::Number(number) => {
                number.write_bytes(ty.element().unwrap_or(Scalar::UInt64), &mut self.bytes[span])
            }
            Datum::Bytes(bytes) => self.bytes[span].copy_from_slice(bytes),
        }
    }

    pub fn contents(&self, view: &View) -> Vec<u8> {
        let element = |position| &self.bytes[view.address(position)..][..size_of_type(view.dtype)];
        (0..view.len()).flat_map(element).copied().collect()
    }

    /// Where the next array would start.
    pub fn top(&self) -> usize {
        self.bytes.len()
    }

    pub fn free_from(&mut self, top: usize) {
        self.bytes.truncate(top);
        self.written.truncate(top);
    }
}
