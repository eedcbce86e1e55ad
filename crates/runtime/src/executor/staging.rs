//! Brings each array to where the kernel can use it: on the device, aligned, and apart from the others.

use std::ops::Range;
use std::slice;

use warpwright_ir::{Diagnostic, Result};

use super::{Call, Place, Plan, PlannedArray, wrong_value};
use crate::device::cpu::allocate_host;
use crate::device::{Address, Buffer, Device, DeviceKind, Queue};

/// The memory that an array spans. Positions in different spaces never meet.
struct Span {
    space: usize,
    start: usize,
    end: usize,
    array: usize,
}

/// Where each of a plan's arrays is, and whether the kernel needs a copy of it.
#[derive(Default)]
pub(super) struct Placements {
    of_arrays: Vec<(Place, bool)>,
    spans: Vec<Span>,
}

impl Placements {
    /// # Safety
    /// The call's memory objects must be valid.
    #[inline]
    pub(super) unsafe fn find(&mut self, plan: &Plan, call: &Call) -> Result<()> {
        self.of_arrays.clear();
        self.spans.clear();
        for (position, array) in plan.arrays.iter().enumerate() {
            let place = call.place(array.slot);
            let place = place.ok_or_else(|| {
                Diagnostic::bug(format_args!("`{}` was not supplied", array.name))
            })?;
            let (space, zero, is_usable) = match place {
                Place::Host(zero) => (0, zero, plan.kind == DeviceKind::Cpu),
                Place::Device(Address::Pointer(zero)) => {
                    (usize::from(plan.kind != DeviceKind::Cpu), zero, true)
                }
                Place::Device(_) if array.extent.is_empty() => (0, 0, true),
                Place::Device(address) => {
                    // SAFETY: the caller vouches for the object.
                    let whole = unsafe { check_object(&*plan.variant.device, array, address) }?;
                    (
                        whole.handle(),
                        whole.position(),
                        address.position() % array.layout.item_bytes == 0,
                    )
                }
            };
            let is_aligned = zero & (array.alignment - 1) == 0;
            self.of_arrays.push((place, !is_usable || !is_aligned || array.repacked.is_some()));
            if !array.is_missing && !array.extent.is_empty() {
                let start = zero.wrapping_add_signed(array.extent.start);
                let end = zero.wrapping_add_signed(array.extent.end);
                self.spans.push(Span { space, start, end, array: position });
            }
        }
        self.separate(&plan.arrays)
    }

    #[inline]
    pub(super) fn of_array(&self, position: usize) -> (Place, bool) {
        self.of_arrays[position]
    }

    /// Generated code takes its arrays not to overlap, so an input that meets an output is copied.
    #[inline]
    fn separate(&mut self, arrays: &[PlannedArray]) -> Result<()> {
        self.spans.sort_unstable_by_key(|span| (span.space, span.start));
        for (position, first) in self.spans.iter().enumerate() {
            let meets = |next: &&Span| next.space == first.space && next.start < first.end;
            for second in self.spans[position + 1..].iter().take_while(meets) {
                if let Some(input) = overlapped_input(arrays, first, second)? {
                    self.of_arrays[input].1 = true;
                }
            }
        }
        Ok(())
    }
}

/// The one of two arrays whose elements the kernel may change through the other.
fn overlapped_input(arrays: &[PlannedArray], first: &Span, second: &Span) -> Result<Option<usize>> {
    let (a, b) = (&arrays[first.array], &arrays[second.array]);
    let distance = (second.start - first.start) as isize - b.extent.start + a.extent.start;
    if !(a.is_written || b.is_written) || !a.layout.may_overlap(&b.layout, distance) {
        return Ok(None);
    }
    if a.is_written && b.is_written {
        return Err(wrong_value(format!(
            "`{}` and `{}` overlap in memory, and the kernel writes to both",
            a.name, b.name
        )));
    }
    Ok(Some(if a.is_written { second.array } else { first.array }))
}

/// Refuses a memory object that cannot serve for `array`. Returns the address in the outermost object.
unsafe fn check_object(
    device: &dyn Device,
    array: &PlannedArray,
    address: Address,
) -> Result<Address> {
    let name = array.name;
    // SAFETY: the caller vouches for the object.
    let Some(object) = (unsafe { device.inspect(address.handle()) })? else {
        return Err(wrong_value(format!(
            "`{name}` belongs to another OpenCL context than the executor"
        )));
    };
    let zero = address.position() as i128;
    if zero + (array.extent.start as i128) < 0
        || zero + array.extent.end as i128 > object.bytes as i128
    {
        return Err(wrong_value(format!(
            "`{name}` does not fit in its buffer of {} bytes",
            object.bytes
        )));
    }
    if array.is_written && !object.is_writable {
        return Err(wrong_value(format!("`{name}` is read-only, but the kernel writes to it")));
    }
    Ok(object.start.shifted(address.position() as isize))
}

/// A copy of the caller's array in the device's memory, in the kernel's layout.
pub(super) struct Staged<'a> {
    array: &'a PlannedArray,
    home: Place,
    buffer: Buffer,
}

impl<'a> Staged<'a> {
    /// # Safety
    /// `home` must hold the array.
    pub(super) unsafe fn new(
        device: &dyn Device,
        queue: &mut Queue,
        array: &'a PlannedArray,
        home: Place,
    ) -> Result<Self> {
        let (layout, extent) = array.kernel_side();
        let buffer = device.allocate(queue, extent.len())?;
        let to = buffer.address();
        // SAFETY: the buffer and the host copy have the kernel's extent, and the caller vouches for `home`.
        unsafe {
            match home {
                _ if array.is_overwritten => {}
                _ if array.is_missing => device.zero(queue, to, extent.len())?,
                Place::Device(from) => {
                    device.copy(queue, to, from.shifted(extent.start), extent.len())?
                }
                Place::Host(from) if array.repacked.is_none() => {
                    device.upload(queue, to, host_bytes(from, extent))?
                }
                Place::Host(from) => {
                    let (_memory, packed) = host_copy(extent)?;
                    array.layout.copy(from, layout, packed);
                    device.upload(queue, to, host_bytes(packed, extent))?;
                }
            }
        }
        Ok(Self { array, home, buffer })
    }

    /// The copy's element zero.
    pub(super) fn address(&self) -> Address {
        self.buffer.address().shifted(-self.array.kernel_side().1.start)
    }

    /// Gives the caller what the kernel wrote, and touches no byte between the caller's elements.
    ///
    /// # Safety
    /// The array's home must still hold it.
    pub(super) unsafe fn copy_back(&self, device: &dyn Device, queue: &mut Queue) -> Result<()> {
        let (array, from) = (self.array, self.buffer.address());
        let (layout, extent) = array.kernel_side();
        let is_whole = array.is_missing || array.repacked.is_none() && layout.is_dense();
        // SAFETY: each range is the extent of the memory that it is used with.
        unsafe {
            match self.home {
                _ if !array.is_written && !array.is_missing => {}
                Place::Host(to) if is_whole => {
                    device.download(queue, host_bytes_mut(to, extent), from)?
                }
                Place::Device(to) if is_whole => {
                    device.copy(queue, to.shifted(extent.start), from, extent.len())?
                }
                Place::Host(to) => {
                    let (_memory, results) = host_copy(extent)?;
                    device.download(queue, host_bytes_mut(results, extent), from)?;
                    layout.copy(results, &array.layout, to);
                }
                Place::Device(to) => {
                    let ((_memory, results), (_more_memory, merged)) =
                        (host_copy(extent)?, host_copy(extent)?);
                    device.download(queue, host_bytes_mut(results, extent), from)?;
                    device.download(
                        queue,
                        host_bytes_mut(merged, extent),
                        to.shifted(extent.start),
                    )?;
                    layout.copy(results, layout, merged);
                    device.upload(queue, to.shifted(extent.start), host_bytes(merged, extent))?;
                }
            }
        }
        Ok(())
    }
}

/// Host memory for `extent`, and the address of its element zero.
fn host_copy(extent: &Range<isize>) -> Result<(Buffer, usize)> {
    let memory = allocate_host(extent.len())?;
    let zero = memory.address().shifted(-extent.start).handle();
    Ok((memory, zero))
}

unsafe fn host_bytes<'a>(zero: usize, extent: &Range<isize>) -> &'a [u8] {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        slice::from_raw_parts(zero.wrapping_add_signed(extent.start) as *const u8, extent.len())
    }
}

unsafe fn host_bytes_mut<'a>(zero: usize, extent: &Range<isize>) -> &'a mut [u8] {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        slice::from_raw_parts_mut(zero.wrapping_add_signed(extent.start) as *mut u8, extent.len())
    }
}
