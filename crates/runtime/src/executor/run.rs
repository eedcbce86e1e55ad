//! Runs a planned call.

use std::borrow::Cow;
use std::{ptr, slice};

use warpwright_ir::{Constant, Diagnostic, Name, Result, Sizes};
use warpwright_lower::HostStep;

use super::call::Slot;
use super::cell::Cell;
use super::code::Code;
use super::index_checks::Table;
use super::launches::{LaunchSize, check_indexable, past_index_type, refusal};
use super::staging::{Placements, Staged};
use super::{Call, Place, Plan, PlannedArray};
use crate::device::cuda::EncodedMap;
use crate::device::{Address, Buffer, DeviceError, DeviceKind, Launch, Passing, Queue};
use crate::trace::{self, labelled};

/// The working memory of a run. Keeping one for the next run saves its allocations.
#[derive(Default)]
pub struct Frame {
    /// The variant's cells, and then those of the arrays' offsets if any is not zero.
    cells: Vec<Cell>,
    placements: Placements,
    /// The address of each value of one launch.
    values: Vec<usize>,
}

impl Plan {
    /// Runs `call` on `queue`. Host arrays hold their results on return; the device may still be at work on the rest.
    ///
    /// # Safety
    /// The plan must be the one for this call, with every missing array supplied. The arrays must be
    /// as described, and stay alive until the device has finished. Indices that the kernel reads from
    /// data must be within bounds, and its hand-written code must be sound.
    #[inline]
    pub unsafe fn run(&self, call: &Call, frame: &mut Frame, queue: &mut Queue) -> Result<()> {
        // SAFETY: the caller vouches for the call.
        unsafe { self.run_checking(self.variant.always_checks, call, frame, queue) }
    }

    /// # Safety
    /// As for [`Plan::run`], but with `checks_indices` they may be out of bounds.
    #[inline]
    pub(super) unsafe fn run_checking(
        &self,
        checks_indices: bool,
        call: &Call,
        frame: &mut Frame,
        queue: &mut Queue,
    ) -> Result<()> {
        let variant = &*self.variant;
        let checks = if checks_indices { variant.index_checks()? } else { None };
        let table = checks.map(|checks| Table::new(checks, self, queue)).transpose()?;
        frame.cells.clear();
        frame.cells.extend_from_slice(&self.cells);
        let mut run = Run { plan: self, queue, frame, staged: Vec::new(), temporaries: Vec::new() };
        if let Some(table) = &table {
            run.frame.cells[variant.table_cell()].set_memory(table.address());
        }
        run.take_values(call)?;
        // SAFETY: the caller vouches for the call.
        unsafe {
            run.take_arrays(call)?;
            run.take_temporaries(call)?;
            let code = variant.code_with(checks, run.frame.cells.len() > self.cells.len())?;
            if trace::is_on() { run.traced_launches(code) } else { run.launches(code) }?;
            table.map_or(Ok(()), |table| table.report(self, run.queue))?;
            run.staged.iter().try_for_each(|(name, staged)| {
                labelled(*name, || staged.copy_back(&*variant.device, run.queue))
            })
        }
    }
}

/// One run of a plan. Its unsafe methods need what [`Plan::run`] needs.
struct Run<'a> {
    plan: &'a Plan,
    queue: &'a mut Queue,
    frame: &'a mut Frame,
    staged: Vec<(Name, Staged<'a>)>,
    temporaries: Vec<Buffer>,
}

impl Run<'_> {
    #[inline]
    fn take_values(&mut self, call: &Call) -> Result<()> {
        for &(slot, cell) in &self.plan.values {
            let (parameter, cell) =
                (&self.plan.variant.program.parameters[cell], &mut self.frame.cells[cell]);
            match *call.slot(slot) {
                Slot::Number { value, .. } => cell.set_argument(parameter, value)?,
                Slot::Image(handle) => cell.set_memory(Address::Object { handle, offset: 0 }),
                _ => cell.refer_to(call.value_address(slot).unwrap_or_default()),
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn take_arrays(&mut self, call: &Call) -> Result<()> {
        let plan = self.plan;
        let device = &*plan.variant.device;
        // SAFETY: the caller vouches for the arrays.
        unsafe { self.frame.placements.find(plan, call) }?;
        for (position, array) in
            plan.arrays.iter().enumerate().filter(|(_, array)| !array.extent.is_empty())
        {
            let (place, needs_copy) = self.frame.placements.of_array(position);
            let zero = match place {
                _ if needs_copy => {
                    // SAFETY: as above.
                    let stage = || unsafe { Staged::new(device, self.queue, array, place) };
                    let staged = labelled(array.name, stage)?;
                    let zero = staged.address();
                    self.staged.push((array.name, staged));
                    zero
                }
                Place::Host(zero) => Address::Pointer(zero),
                Place::Device(zero) => zero,
            };
            if array.is_missing && !array.is_overwritten && !needs_copy {
                // SAFETY: a supplied array has the planned extent.
                unsafe {
                    device.zero(self.queue, zero.shifted(array.extent.start), array.extent.len())
                }?;
            }
            let base = zero.shifted(-array.origin);
            self.frame.cells[array.cell].set_memory(base);
            if let Address::Object { offset: offset @ 1.., .. } = base {
                self.shift(array, offset as isize)?;
            }
        }
        Ok(())
    }

    /// Notes that the kernel's pointer to `array` must lie `bytes` into its buffer.
    fn shift(&mut self, array: &PlannedArray, bytes: isize) -> Result<()> {
        let (variant, item_bytes) = (&self.plan.variant, array.layout.item_bytes as isize);
        let index_type = variant.program.index_type;
        check_indexable(
            array.name,
            ((bytes + array.origin + array.extent.end) / item_bytes) as i128,
            index_type,
        )?;
        self.frame.cells.resize(variant.shift_cell(variant.formals.len()), Cell::default());
        self.frame.cells[variant.shift_cell(array.cell)]
            .set_number(index_type, Constant::Int((bytes / item_bytes) as i64));
        Ok(())
    }

    #[inline]
    unsafe fn take_temporaries(&mut self, call: &Call) -> Result<()> {
        let variant = &self.plan.variant;
        for (position, (temporary, &bytes)) in
            variant.program.temporaries.iter().zip(&self.plan.temporary_bytes).enumerate()
        {
            let name = temporary.parameter.name;
            let address = match call.temporary(position) {
                _ if bytes == 0 => continue,
                Some(address) => address,
                None => {
                    let buffer =
                        labelled(name, || variant.device.allocate_temporary(self.queue, bytes))?;
                    self.temporaries.push_mut(buffer).address()
                }
            };
            if let Some(values) = &temporary.initializer {
                // SAFETY: the planned size has room for the initial values.
                labelled(name, || unsafe {
                    variant.device.upload(self.queue, address, &values.bytes)
                })?;
            }
            self.frame.cells[variant.formals.len() + position].set_memory(address);
        }
        Ok(())
    }

    #[inline]
    unsafe fn launches(&mut self, code: &Code) -> Result<()> {
        let plan = self.plan;
        // SAFETY: the caller vouches for the call.
        unsafe { self.steps(code, &plan.variant.program.plan, &mut Cow::Borrowed(&plan.sizes)) }
    }

    /// Tools see all the launches as one kernel, because the counts are those of the whole.
    #[cold]
    unsafe fn traced_launches(&mut self, code: &Code) -> Result<()> {
        let (plan, frame) = (self.plan, &mut *self.frame);
        let (name, device) = (plan.variant.kernel.name.as_str(), &*plan.variant.device);
        let launch = |queue: &mut Queue| {
            let mut run = Run { plan, queue, frame, staged: Vec::new(), temporaries: Vec::new() };
            // SAFETY: the caller vouches for the call, whose values are in the frame.
            unsafe { run.launches(code) }
        };
        trace::kernel(name, device, self.queue, || plan.work(), launch)
    }

    unsafe fn steps(
        &mut self,
        code: &Code,
        steps: &[HostStep],
        sizes: &mut Cow<'_, Sizes>,
    ) -> Result<()> {
        for step in steps {
            let (name, first, last, body) = match step {
                HostStep::Launch(position) => {
                    // SAFETY: the caller vouches for the call.
                    unsafe { self.launch(code, *position, sizes) }?;
                    continue;
                }
                HostStep::Loop { name, first, last, body } => (*name, first, last, body),
            };
            let bound = |bound| {
                sizes.evaluate(bound).ok_or_else(|| {
                    Diagnostic::error(format!("the bound {bound} of `{name}` has no value"))
                })
            };
            let (index_type, cell) =
                (self.plan.variant.program.index_type, self.plan.variant.cells[&name]);
            for value in bound(first)?..=bound(last)? {
                if Constant::Int(value).convert(index_type) != Constant::Int(value) {
                    return Err(past_index_type(
                        format!("the loop `{name}` reaches {value}"),
                        index_type,
                    ));
                }
                sizes.to_mut().set(name, value);
                self.frame.cells[cell].set_number(index_type, Constant::Int(value));
                // SAFETY: as above.
                unsafe { self.steps(code, body, sizes) }?;
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn launch(&mut self, code: &Code, position: usize, sizes: &Sizes) -> Result<()> {
        let (variant, routine) = (&self.plan.variant, &code.routines[position]);
        let program = &variant.program;
        let LaunchSize { grid, scratch_bytes, work } = match self.plan.launches[position] {
            Some(size) if routine.resized.is_none() => size,
            _ => LaunchSize::new(
                routine.resized.as_ref().unwrap_or(&program.routines[position]),
                sizes,
                program.index_type,
                variant.device.info(),
            )?,
        };
        if self.plan.kind != DeviceKind::Cpu && grid.lane_count() > routine.function.max_lanes() {
            let (lanes, most) = (grid.lane_count(), routine.function.max_lanes());
            let limit = DeviceError::Limit(format!(
                "it needs {lanes} lanes in a group, but has registers for {most}"
            ));
            return Err(refusal(program.routines[position].name, variant.device.info(), limit));
        }
        let (Frame { cells, values, .. }, mut passing) =
            (&mut *self.frame, Cow::Borrowed(&routine.passing[..]));
        values.clear();
        values.extend(routine.cells.iter().map(|&cell| cells[cell].address()));
        let mut maps = Vec::new();
        for (map, cell) in &routine.tile_maps {
            let (device, pointer) = (&*variant.device, cells[*cell].memory());
            maps.push(EncodedMap::new(device, map, pointer, &|name| sizes.get(name))?);
        }
        values.extend(maps.iter().map(|map| ptr::from_ref(map) as usize));
        if self.plan.kind == DeviceKind::OpenCl {
            for (parameter, _) in
                routine.cells.iter().enumerate().filter(|&(_, &cell)| cells[cell].is_pointer)
            {
                passing.to_mut()[parameter] = Passing::SharedPointer;
            }
        }
        // SAFETY: addresses have the size and alignment of pointers.
        let values = unsafe { slice::from_raw_parts(values.as_ptr().cast(), values.len()) };
        let starts_early =
            self.plan.kind == DeviceKind::Cuda && program.routines[position].starts_early();
        let launch = Launch { grid, values, passing: &passing, scratch_bytes, work, starts_early };
        // SAFETY: the cells hold the routine's parameters, checked against its shapes.
        Ok(unsafe { routine.function.launch(self.queue, &launch) }?)
    }
}
