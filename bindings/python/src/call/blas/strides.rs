//! From the arrays' strides to a call's order, increments and leading dimensions.
//!
//! An input that the BLAS cannot take as it lies, or that shares memory with an output, is copied.

use pyo3::prelude::*;
use warpwright::blas::Routine::*;
use warpwright::blas::{Address, Call, Extent, Operand, Order, Slot, Transpose};
use warpwright_runtime::executor::{Layout, Place};

use super::super::arrays::Array;
use super::super::helper;
use super::operands::{Operands, refusal};

impl Operands<'_> {
    /// Copies each input that may overlap an output, and refuses outputs that overlap each other.
    pub(super) fn separate(&mut self, call: &Call) -> PyResult<()> {
        for (input, output) in pairs(self.arrays.len()) {
            let ((slot, array), (other_slot, other)) = (&self.arrays[input], &self.arrays[output]);
            if !call.writes(*other_slot) || !array.may_overlap(other) {
                continue;
            }
            if !call.writes(*slot) {
                self.repack(input, Order::RowMajor)?;
            } else if share_an_element(array, other) {
                return Err(refusal(*slot, "overlaps another output"));
            }
        }
        Ok(())
    }

    pub(super) fn set_strides(&mut self, call: &mut Call) -> PyResult<()> {
        // The shapes are those of column-major order, and the strides alone tell the two orders apart.
        let by_columns = *call;
        call.order = self.order(call);
        let mut order_of_a = call.order;
        for place in 0..self.arrays.len() {
            let (slot, array) = &self.arrays[place];
            let (slot, extent) = (*slot, by_columns.extent(*slot));
            let mut order = if matches!(call.routine, Syr2k | Her2k) && slot == Slot::B {
                order_of_a
            } else {
                call.order
            };
            let mut found = operand(array, extent, order, call, slot);
            if found.is_none()
                && let Some(turned) = operand(array, extent, other(order), call, slot)
                && take_transposed(call, slot)
            {
                (found, order) = (Some(turned), other(order));
            }
            if found.is_none() && !call.writes(slot) {
                self.repack(place, order)?;
                found = operand(&self.arrays[place].1, extent, order, call, slot);
            }
            let complaint =
                "is an output whose strides the BLAS cannot take: pass a contiguous array";
            call[slot] = found.ok_or_else(|| refusal(slot, complaint))?;
            order_of_a = if slot == Slot::A { order } else { order_of_a };
        }
        Ok(())
    }

    /// That of the matrix which is written, or else of the only one. Bands and packed triangles are netlib's.
    fn order(&self, call: &Call) -> Order {
        let slot = match call.routine {
            Gemv | Symv | Trmv | Trsv | Ger | Gerc | Syr | Syr2 => Slot::A,
            Trmm | Trsm => Slot::B,
            _ => Slot::C,
        };
        let is_by_rows = |array: &Array| {
            let fits = |order| leading_dimension(&array.operand.layout, order).is_some();
            array.operand.layout.shape.len() >= 2 && fits(Order::RowMajor)
        };
        if self.get(slot).is_some_and(is_by_rows) { Order::RowMajor } else { Order::ColumnMajor }
    }

    #[cold]
    fn repack(&mut self, place: usize, order: Order) -> PyResult<()> {
        let (object, by_columns) = (&self.arrays[place].1.object, order == Order::ColumnMajor);
        let copy = helper!(object.py(), "dense_copy")?.call1((object, by_columns, &self.queue))?;
        self.arrays[place].1 = Array::of(copy, &mut self.axes)?;
        Ok(())
    }
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (0..count).filter(move |&b| a != b).map(move |b| (a, b)))
}

fn other(order: Order) -> Order {
    if order == Order::RowMajor { Order::ColumnMajor } else { Order::RowMajor }
}

/// The array as an operand that is stored in `order`, if its strides allow that.
fn operand(
    array: &Array,
    extent: Extent,
    order: Order,
    call: &Call,
    slot: Slot,
) -> Option<Operand> {
    let layout = &array.operand.layout;
    let mut address = match array.place {
        Place::Host(pointer) => Address::Pointer(pointer),
        Place::Device(address) => address,
    };
    let step =
        if layout.shape.first().is_some_and(|&length| length > 1) { steps(layout, 0) } else { 1 };
    let (stride, batch_stride) = match extent {
        Extent::Matrix { .. } if layout.shape.len() == 3 && layout.shape[0] > 1 => {
            (leading_dimension(layout, order)?, Some(step).filter(|&step| step >= 0)?)
        }
        Extent::Matrix { .. } => (leading_dimension(layout, order)?, 0),
        Extent::Vector(_) => {
            address = address.shifted(layout.extent().start);
            (increment(step, call, slot)?, 0)
        }
        _ => (Some(step).filter(|&step| step == 1)?, 0),
    };
    Some(Operand { batch_stride, ..Operand::new(address, stride) })
}

/// Three routines take only positive increments, and for two of those the direction makes no difference.
fn increment(step: i64, call: &Call, slot: Slot) -> Option<i64> {
    match call.routine {
        _ if step > 0 => Some(step),
        Iamax => None,
        Scal | RealScal | Asum => (step < 0).then_some(-step),
        routine => (step < 0 || routine.level() == 1 && !call.writes(slot)).then_some(step),
    }
}

/// That of the last two axes, if they are a matrix in `order`.
fn leading_dimension(layout: &Layout, order: Order) -> Option<i64> {
    let last = layout.shape.len().checked_sub(1).filter(|&last| last > 0)?;
    let (along, across) =
        if order == Order::RowMajor { (last, last - 1) } else { (last - 1, last) };
    let (length, runs) = (layout.shape[along] as i64, layout.shape[across]);
    let stride = if runs > 1 && !layout.is_empty() { steps(layout, across) } else { length.max(1) };
    let is_dense = length <= 1 || layout.is_empty() || steps(layout, along) == 1;
    (is_dense && stride >= length.max(1)).then_some(stride)
}

fn steps(layout: &Layout, axis: usize) -> i64 {
    // The size of an element is a power of two.
    (layout.strides[axis] >> layout.item_bytes.trailing_zeros()) as i64
}

/// Makes `call` take the transpose of the input in `slot` for the same result, if an option says that.
fn take_transposed(call: &mut Call, slot: Slot) -> bool {
    let op = match (call.routine, slot) {
        (Symm, Slot::A) => None,
        (Gemm | GemmBatched | Trmm | Trsm | Syrk | Syr2k, Slot::A) => Some(&mut call.transa),
        (Gemm | GemmBatched, Slot::B) => Some(&mut call.transb),
        _ => return false,
    };
    match op {
        Some(Transpose::Conjugate) => return false,
        Some(op @ Transpose::None) => *op = Transpose::Plain,
        Some(op) => *op = Transpose::None,
        None => {}
    }
    if matches!(call.routine, Symm | Trmm | Trsm) {
        call.uplo = call.uplo.flipped();
    }
    true
}

/// For two vectors or numbers whose ranges overlap, as those of two rows of a column-major matrix do.
fn share_an_element(first: &Array, second: &Array) -> bool {
    let [(start, step, length, size), (other_start, other_step, other_length, other_size)] =
        [first, second].map(|array| {
            let layout = &array.operand.layout;
            let step = layout.strides.first().map_or(0, |it| it.abs()).max(1);
            let length = layout.shape.first().map_or(1, |&it| it as isize);
            (array.bytes().1.start as isize, step, length, layout.item_bytes as isize)
        });
    // With equal steps, the first element that reaches the other vector decides for all.
    let tried = if step == other_step && size == other_size { 2 } else { length };
    let from = ((other_start - start - size) / step).max(0);
    (from..length).take(tried as usize + 1).any(|place| {
        let last_byte = start + place * step + size - 1;
        let before = (last_byte - other_start).div_euclid(other_step).min(other_length - 1);
        before >= 0 && other_start + before * other_step + other_size > start + place * step
    })
}
