//! The arguments of one call.

use warpwright_ir::{Constant, Scalar, Type};

use super::{Layout, Signature};
use crate::device::Address;

/// What a caller passes, by the slots of a [`Signature`].
pub struct Call {
    slots: Vec<Slot>,
    /// All that a plan depends on, but for the values of sizes: which slots are filled, types, shapes and strides.
    form: Vec<i64>,
    temporaries: Vec<Address>,
}

/// Where an array's element zero lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// At this address of the host. Devices other than the CPU get a copy.
    Host(usize),
    /// In the memory of the executor's device.
    Device(Address),
}

impl Place {
    /// The place `bytes` further on.
    #[must_use]
    pub fn shifted(self, bytes: isize) -> Self {
        match self {
            Self::Host(address) => Self::Host(address.wrapping_add_signed(bytes)),
            Self::Device(address) => Self::Device(address.shifted(bytes)),
        }
    }
}

/// An array that the caller owns.
#[derive(Clone, Copy, Debug)]
pub struct ArrayView<'a> {
    /// Its elements' type.
    pub dtype: Type,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// The step of each axis, in bytes.
    pub strides: &'a [isize],
    /// Where it is.
    pub place: Place,
    /// Whether the kernel may write to it.
    pub is_writable: bool,
    /// Whether a host array with other strides than the kernel's is copied, instead of refused.
    pub may_repack: bool,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Slot {
    Missing,
    Number {
        value: Constant,
        dtype: Option<Scalar>,
    },
    /// `form` is where its shape and strides start in the call's form.
    Array {
        place: Place,
        dtype: Type,
        form: u32,
        rank: u32,
        is_writable: bool,
        may_repack: bool,
    },
    Image(usize),
    /// An output that the caller allocated as the plan said.
    Supplied(Place),
}

impl Call {
    /// A call without arguments.
    pub fn new(signature: &Signature) -> Self {
        Self {
            slots: vec![Slot::Missing; signature.arguments().len()],
            form: Vec::new(),
            temporaries: Vec::new(),
        }
    }

    /// Forgets its arguments, and keeps its memory for the next ones.
    #[inline]
    pub fn clear(&mut self) {
        self.slots.iter_mut().for_each(|slot| *slot = Slot::Missing);
        self.form.clear();
        self.temporaries.clear();
    }

    /// Passes a number. It is converted to the argument's type; `dtype` serves an argument that has none.
    #[inline]
    pub fn number(&mut self, slot: usize, value: Constant, dtype: Option<Scalar>) {
        self.note(slot as i64, -1 - dtype.map_or(0, |dtype| 1 + dtype as i64));
        self.slots[slot] = Slot::Number { value, dtype };
    }

    /// Passes an array. A host array without axes also serves as a struct or vector value.
    #[inline(always)]
    pub fn array(&mut self, slot: usize, view: ArrayView<'_>) {
        let ArrayView { dtype, shape, strides, place, is_writable, may_repack } = view;
        assert!(shape.len() == strides.len(), "an array has one stride for each axis");
        let offset = match place {
            Place::Host(_) => -1,
            Place::Device(Address::Pointer(_)) => -2,
            Place::Device(Address::Object { offset, .. }) => offset as i64,
        };
        let facts = (shape.len() as i64) << 2 | i64::from(is_writable) << 1 | i64::from(may_repack);
        self.note(slot as i64, facts);
        self.note(type_word(dtype), offset);
        let (form, rank) = (self.form.len() as u32, shape.len() as u32);
        for (&length, &stride) in shape.iter().zip(strides) {
            self.note(length as i64, stride as i64);
        }
        self.slots[slot] = Slot::Array { place, dtype, form, rank, is_writable, may_repack };
    }

    /// Passes the `cl_mem` of an image.
    pub fn image(&mut self, slot: usize, handle: usize) {
        self.note(slot as i64, i64::MIN);
        self.slots[slot] = Slot::Image(handle);
    }

    /// After planning, supplies an array that the call left out. It has the planned layout and any contents.
    #[inline]
    pub fn supply(&mut self, slot: usize, place: Place) {
        self.slots[slot] = Slot::Supplied(place);
    }

    /// After planning, supplies the memory of the next global temporary. The device allocates those left out.
    pub fn supply_temporary(&mut self, address: Address) {
        self.temporaries.push(address);
    }

    #[inline(always)]
    fn note(&mut self, first: i64, second: i64) {
        self.form.push(first);
        self.form.push(second);
    }

    #[inline]
    pub(super) fn slot(&self, slot: usize) -> &Slot {
        &self.slots[slot]
    }

    #[inline]
    pub(super) fn form(&self) -> &[i64] {
        &self.form
    }

    pub(super) fn temporary(&self, position: usize) -> Option<Address> {
        self.temporaries.get(position).copied()
    }

    pub(super) fn dtype(&self, slot: usize) -> Option<Type> {
        match self.slots[slot] {
            Slot::Number { dtype, .. } => dtype.map(Type::from),
            Slot::Array { dtype, .. } => Some(dtype),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn place(&self, slot: usize) -> Option<Place> {
        match self.slots[slot] {
            Slot::Array { place, .. } | Slot::Supplied(place) => Some(place),
            _ => None,
        }
    }

    /// The address of a struct or vector that is passed by value.
    pub(super) fn value_address(&self, slot: usize) -> Option<usize> {
        match self.slots[slot] {
            Slot::Array { place: Place::Host(address), dtype, rank: 0, .. }
                if dtype.as_scalar().is_none() =>
            {
                Some(address)
            }
            _ => None,
        }
    }

    pub(super) fn layout(&self, slot: usize) -> Option<Layout> {
        let Slot::Array { dtype, form, rank, .. } = self.slots[slot] else { return None };
        let axes = self.form[form as usize..].chunks_exact(2).take(rank as usize);
        let (shape, strides) = axes.map(|axis| (axis[0] as usize, axis[1] as isize)).unzip();
        Some(Layout { shape, strides, item_bytes: dtype.size().unwrap_or(1) })
    }
}

/// A number that only this type has. Structs and names are interned, so their addresses serve.
#[inline]
fn type_word(dtype: Type) -> i64 {
    match dtype {
        Type::Scalar(scalar) => scalar as i64,
        Type::Vector(scalar, lanes) => scalar as i64 | i64::from(lanes) << 4,
        Type::Struct(layout) => std::ptr::from_ref(layout) as i64,
        Type::Opaque(name) => name.as_str().as_ptr() as i64,
    }
}
