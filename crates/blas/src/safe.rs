//! The safe way to make a call: its operands are borrowed slices or device arrays.

use std::marker::PhantomData;

use warpwright_ir::{Diagnostic, ErrorKind, Scalar, Type};
use warpwright_runtime::DeviceArray;
use warpwright_runtime::device::Queue;
use warpwright_runtime::executor::Element;

use crate::{Address, Argument, Blas, Call, Extent, Result, Room, Slot};

/// The memory of a call's operands: all slices, or all arrays on the device.
///
/// A shared borrow serves as an input, and an exclusive one as an output too.
#[derive(Default)]
pub struct Operands<'a> {
    given: Vec<(Slot, Memory<'a>, Option<i64>)>,
}

/// A borrowed slice or [`DeviceArray`]. A complex number is a `[f32; 2]` or a `[f64; 2]`.
pub struct Memory<'a> {
    place: Place<'a>,
    dtype: Type,
    bytes: usize,
    is_writable: bool,
}

enum Place<'a> {
    Host(usize, PhantomData<&'a mut [u8]>),
    Device(&'a DeviceArray),
}

impl<'a> Operands<'a> {
    /// No operands.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a vector with its increment, or a matrix with its leading dimension.
    pub fn strided(mut self, slot: Slot, memory: impl Into<Memory<'a>>, stride: i64) -> Self {
        self.given.push((slot, memory.into(), Some(stride)));
        self
    }

    /// Adds an operand without gaps.
    pub fn dense(mut self, slot: Slot, memory: impl Into<Memory<'a>>) -> Self {
        self.given.push((slot, memory.into(), None));
        self
    }
}

impl Blas {
    /// Does `call` on `operands`. Of the call's own operands, only the offsets and the batch strides count.
    ///
    /// Slices hold their results on return. For device arrays, the call goes on the device's own queue.
    pub fn run(&self, call: &Call, operands: Operands<'_>) -> Result {
        let mut call = *call;
        Slot::ALL.into_iter().for_each(|slot| call[slot].room = Room::Missing);
        let is_on_host = |memory: &Memory| matches!(memory.place, Place::Host(..));
        let on_host = operands.given.iter().all(|(_, memory, _)| is_on_host(memory));
        for (slot, memory, stride) in &operands.given {
            memory.check(&call, *slot)?;
            let address = match memory.place {
                Place::Host(pointer, _) => on_host.then_some(Address::Pointer(pointer)),
                Place::Device(array) => array.address_on(self.device()),
            };
            let elsewhere = || {
                refusal(*slot, "lies elsewhere: pass only slices, or only arrays on this device")
            };
            let stride = stride.unwrap_or(call.extent(*slot).runs().0.max(1));
            let operand = &mut call[*slot];
            operand.address = address.ok_or_else(elsewhere)?;
            (operand.stride, operand.room) = (stride, Room::Bytes(memory.bytes as u64));
        }
        // SAFETY: the call is checked against the operands' sizes, and outputs are borrowed exclusively.
        // A device array is freed only after the work that is queued on it.
        unsafe {
            if on_host {
                self.run_on_host(&call)
            } else {
                self.enqueue(&call, &mut Queue::default())
            }
        }
    }
}

impl<'a> Memory<'a> {
    fn on_host(start: usize, dtype: Scalar, length: usize, is_writable: bool) -> Self {
        Memory {
            place: Place::Host(start, PhantomData),
            dtype: dtype.into(),
            bytes: length * dtype.size(),
            is_writable,
        }
    }

    fn on_device(array: &'a DeviceArray, is_writable: bool) -> Self {
        let bytes = array.shape().iter().product::<usize>() * array.dtype().size().unwrap_or(0);
        Memory { place: Place::Device(array), dtype: array.dtype(), bytes, is_writable }
    }

    fn check(&self, call: &Call, slot: Slot) -> Result<(), Diagnostic> {
        let expected = Type::from(call.element_type(slot));
        if call.extent(slot) == Extent::Unused {
            Err(refusal(slot, &format!("is no operand of `{}`", call.name())))
        } else if self.dtype != expected {
            let complaint = format!("holds {}, but `{}` takes {expected}", self.dtype, call.name());
            Err(refusal(slot, &complaint).with_kind(ErrorKind::Type))
        } else if call.writes(slot) && !self.is_writable {
            Err(refusal(slot, "is an output: borrow it with `&mut`"))
        } else {
            Ok(())
        }
    }
}

fn refusal(slot: Slot, complaint: &str) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, format!("`{}` {complaint}", Argument::Data(slot).name()))
}

impl<'a, T: Element> From<&'a [T]> for Memory<'a> {
    fn from(elements: &'a [T]) -> Self {
        Memory::on_host(elements.as_ptr() as usize, T::DTYPE, elements.len(), false)
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Memory<'a> {
    fn from(elements: &'a mut [T]) -> Self {
        Memory::on_host(elements.as_mut_ptr() as usize, T::DTYPE, elements.len(), true)
    }
}

impl<'a> From<&'a DeviceArray> for Memory<'a> {
    fn from(array: &'a DeviceArray) -> Self {
        Memory::on_device(array, false)
    }
}

impl<'a> From<&'a mut DeviceArray> for Memory<'a> {
    fn from(array: &'a mut DeviceArray) -> Self {
        Memory::on_device(array, true)
    }
}
