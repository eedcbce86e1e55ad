//! The arrays of a call: their types and shapes, and the outputs that are left out.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::{SmallVec, smallvec};
use warpwright::blas::Routine::*;
use warpwright::blas::{Address, Argument, Call, Extent, Precision, Slot, Transpose};
use warpwright_runtime::Device;
use warpwright_runtime::executor::{Layout, Place};
use warpwright_tune::Operand;

use super::super::arrays::Array;
use super::super::device_arrays::{Axes, Home};
use super::super::raise;
use crate::convert::Object;
use crate::error::{type_error, value_error};

type Shape = SmallVec<[usize; 3]>;

pub(super) struct Operands<'py> {
    pub(super) arrays: SmallVec<[(Slot, Array<'py>); 3]>,
    /// Where the first array lives. The others live in the same memory.
    pub(super) home: Home,
    /// The first pyopencl queue that an array has.
    pub(super) queue: Option<Object<'py>>,
    pub(super) axes: Axes,
}

impl<'py> Operands<'py> {
    pub(super) fn read(given: &Bound<'py, PyTuple>, slots: &[Slot]) -> PyResult<Self> {
        let (arrays, axes) = (SmallVec::new(), Axes::default());
        let mut all = Operands { arrays, home: Home::Numpy, queue: None, axes };
        for (object, &slot) in given.iter().zip(slots).filter(|(object, _)| !object.is_none()) {
            let array = Array::of(object, &mut all.axes)?;
            if all.arrays.is_empty() {
                all.home = array.home;
            } else if array.home != all.home && !(array.home.is_host() && all.home.is_host()) {
                return Err(refusal(
                    slot,
                    "is of another package, or on another device, than the rest",
                ));
            }
            if array.home == Home::OpenCl && all.queue.is_none() {
                let queue = array.object.getattr(intern!(given.py(), "queue"))?;
                all.queue = (!queue.is_none()).then_some(queue);
            }
            all.arrays.push((slot, array));
        }
        if all.home == Home::OpenCl && all.queue.is_none() {
            return Err(type_error("the arrays have no queue: give one its `with_queue`").into());
        }
        Ok(all)
    }

    pub(super) fn precision(&self) -> PyResult<Precision> {
        let first = self.arrays.first().and_then(|(_, array)| Precision::of(array.operand.dtype));
        let message = "the BLAS takes arrays of float32, float64, complex64 and complex128";
        first.ok_or_else(|| type_error(message).into())
    }

    /// Checks the arrays on a device against their memory. One in a sub-buffer is then placed in the
    /// whole buffer, where its overlaps show.
    pub(super) fn inspect_buffers(&mut self, device: &dyn Device) -> PyResult<()> {
        for (slot, array) in &mut self.arrays {
            let Place::Device(address) = array.place else { continue };
            if address.position() % array.operand.dtype.size() != 0 {
                return Err(refusal(*slot, "does not start at a multiple of its elements' size"));
            }
            let Address::Object { handle: handle @ 1.., offset } = address else { continue };
            // SAFETY: it is the memory object of an array, which Python keeps alive.
            let Some(buffer) = unsafe { device.inspect(handle) }.map_err(raise)? else {
                return Err(refusal(*slot, "belongs to another context than the queue"));
            };
            let (_, bytes) = array.bytes();
            if !array.operand.layout.is_empty() && bytes.start.max(bytes.end) > buffer.bytes {
                return Err(refusal(*slot, "does not fit in its buffer"));
            }
            array.place = Place::Device(buffer.start.shifted(offset as isize));
            array.is_writable = buffer.is_writable;
        }
        Ok(())
    }

    pub(super) fn get(&self, slot: Slot) -> Option<&Array<'py>> {
        self.arrays.iter().find(|(own, _)| *own == slot).map(|(_, array)| array)
    }

    /// Gives `call` its sizes and its operands. `band` is `m`, `kl` and `ku`.
    pub(super) fn describe(
        &mut self,
        call: &mut Call,
        band: Option<(Option<i64>, i64, i64)>,
    ) -> PyResult<()> {
        self.set_sizes(call);
        if let Some((m, kl, ku)) = band {
            (call.m, call.kl, call.ku) = (m.unwrap_or(call.n), kl, ku);
            if call.m.min(kl).min(ku) < 0 {
                return Err(value_error("`m`, `kl` and `ku` must not be negative").into());
            }
        }
        for slot in Slot::ALL {
            let shape = match call.extent(slot) {
                Extent::Unused => continue,
                Extent::Dense(length) | Extent::Vector(length) => smallvec![length as usize],
                Extent::Matrix { inner, outer } => smallvec![inner as usize, outer as usize],
            };
            self.check_or_allocate(call, slot, shape)?;
        }
        self.separate(call)?;
        self.set_strides(call)?;
        // netlib leaves `y` unscaled when there is no `x`. A zero `alpha` scales it, and reads nothing.
        if matches!(call.routine, Gemv | Gbmv) && call.extent(Slot::X) == Extent::Vector(0) {
            *(if call.transa == Transpose::None { &mut call.n } else { &mut call.m }) = 1;
            (call.alpha, call.a.stride) = (0.0.into(), call.a.stride.max(call.m).max(call.n));
        }
        Ok(())
    }

    /// The last array that `call` has written. A sum of numpy's arrays is a number.
    pub(super) fn into_output(mut self, call: &Call) -> PyResult<Object<'py>> {
        let last = self.arrays.iter().rposition(|(slot, _)| call.writes(*slot)).unwrap_or(0);
        let (_, Array { object, home, operand, .. }) = self.arrays.swap_remove(last);
        match home == Home::Numpy && operand.layout.shape.is_empty() {
            true => object.get_item(()),
            false => Ok(object),
        }
    }

    /// An array with too few axes gives sizes that its own shape then contradicts.
    fn set_sizes(&self, call: &mut Call) {
        let shape = |slot| self.get(slot).map_or(&[][..], |array| &array.operand.layout.shape);
        let from_end = |slot, axis| shape(slot).iter().nth_back(axis).map_or(1, |&it| it as i64);
        let applied = |slot, op| match op {
            Transpose::None => (from_end(slot, 1), from_end(slot, 0)),
            _ => (from_end(slot, 0), from_end(slot, 1)),
        };
        let (rows, columns) = applied(Slot::A, Transpose::None);
        match call.routine {
            Rotg | Rotmg => {}
            Gemv | Gbmv | Ger | Gerc => (call.m, call.n) = (rows, columns),
            Sbmv | Tbmv | Tbsv => (call.k, call.n) = ((rows - 1).max(0), columns),
            Symm | Hemm | Trmm | Trsm => (call.m, call.n) = applied(Slot::B, Transpose::None),
            Syrk | Herk | Syr2k | Her2k => (call.n, call.k) = applied(Slot::A, call.transa),
            Gemm => {
                (call.m, call.k) = applied(Slot::A, call.transa);
                call.n = applied(Slot::B, call.transb).1;
                let mut shapes = [Slot::A, Slot::B, Slot::C].into_iter().map(shape);
                if let Some(&[batch, ..]) = shapes.find(|shape| shape.len() == 3) {
                    (call.routine, call.batch) = (GemmBatched, batch as i64);
                }
            }
            _ => call.n = from_end(Slot::X, 0),
        }
    }

    fn check_or_allocate(&mut self, call: &Call, slot: Slot, mut shape: Shape) -> PyResult<()> {
        let (dtype, given) = (call.element_type(slot), self.get(slot));
        let rank = given.map(|array| array.operand.layout.shape.len());
        // One matrix serves as an input for all of a batch, and an array without axes as one number.
        if call.routine == GemmBatched && (slot == Slot::C || rank != Some(2)) {
            shape.insert(0, call.batch as usize);
        } else if call.extent(slot) == Extent::Dense(1) && rank.unwrap_or(0) == 0 {
            shape.clear();
        }
        let Some(Array { operand, is_writable, .. }) = given else {
            return self.allocate(call, slot, &shape);
        };
        if operand.dtype != dtype {
            let (name, given, wanted) = (name_of(slot), operand.dtype.name(), dtype.name());
            Err(type_error(format!("`{name}` holds {given}, where {wanted} is needed")).into())
        } else if operand.layout.shape[..] != shape[..] {
            let given = &operand.layout.shape;
            Err(refusal(slot, &format!("has the shape {given:?}, where {shape:?} is needed")))
        } else if call.writes(slot) && !is_writable {
            Err(refusal(slot, "is read-only"))
        } else {
            Ok(())
        }
    }

    /// Only an output that the call overwrites whole may be left out.
    fn allocate(&mut self, call: &Call, slot: Slot, shape: &[usize]) -> PyResult<()> {
        let is_overwritten = match call.routine {
            Copy => true,
            Gemv | Gbmv | Symv | Sbmv | Spmv | Gemm | GemmBatched | Symm | Hemm => {
                call.beta == 0.0.into()
            }
            _ => slot == Slot::Result && !matches!(call.routine, Rotg | Rotmg),
        };
        if !call.writes(slot) || !is_overwritten {
            return Err(refusal(slot, "is read by this call, and cannot be left out"));
        }
        let (dtype, py) = (call.element_type(slot), self.arrays[0].1.object.py());
        let operand = Operand { dtype, layout: Layout::dense(shape, dtype.size()) };
        let array = Array::new(py, &operand, self.home, self.queue.as_ref(), &mut self.axes)?;
        self.arrays.push((slot, array));
        Ok(())
    }
}

fn name_of(slot: Slot) -> &'static str {
    Argument::Data(slot).name()
}

#[cold]
pub(super) fn refusal(slot: Slot, complaint: &str) -> PyErr {
    value_error(format!("`{}` {complaint}", name_of(slot))).into()
}
