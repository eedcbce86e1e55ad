//! A kernel that is ready to launch, and the values of its arguments.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;
use warpwright_ir::{Diagnostic, Expr, Name};
use warpwright_lower::TileMap;
use warpwright_runtime::DeviceKind;
use warpwright_runtime::device::cpu::DirectCall;
use warpwright_runtime::device::cuda::EncodedMap;
use warpwright_runtime::device::{Buffer, Device, Function, Grid, Launch, Module, Passing, Queue};

use super::code::{Code, PlanStep, RoutineCode};
use super::workspace;
use crate::{Address, Complex64, Precision, Result};

/// Kernels have no more arguments than this, as a rule.
const USUAL_CELLS: usize = 32;

pub(super) struct Loaded {
    /// The way to run it on the CPU, if it needs no plan.
    pub direct: Option<DirectCall>,
    code: Code,
    functions: Vec<Box<dyn Function>>,
}

/// The bits of one argument, lowest first. A narrower integer, or a real part, is a prefix of them.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Cell([u64; 2]);

/// The cells of one launch of a kernel.
#[derive(Default)]
pub(super) struct Values {
    cells: SmallVec<[Cell; USUAL_CELLS]>,
    /// The cell of each array, and its address.
    arrays: SmallVec<[(usize, Address); 8]>,
}

impl Cell {
    pub const ZERO: Cell = Cell([0; 2]);

    #[inline(always)]
    pub fn number(number: Complex64, precision: Precision) -> Cell {
        let (re, im) = ((number.re as f32).to_bits(), (number.im as f32).to_bits());
        Cell(match precision.real() {
            Precision::Single => [u64::from(re) | u64::from(im) << 32, 0],
            _ => [number.re.to_bits(), number.im.to_bits()],
        })
    }

    fn integer(value: i64) -> Cell {
        Cell([value as u64, 0])
    }
}

impl Values {
    /// Starts with a kernel's arguments. They are set in place, because moving all cells would show in a small call.
    pub fn set(
        &mut self,
        sizes: &[i64],
        numbers: &[Cell],
        arrays: impl IntoIterator<Item = Address>,
    ) {
        self.cells.extend(sizes.iter().map(|&size| Cell::integer(size)));
        self.cells.extend_from_slice(numbers);
        arrays.into_iter().for_each(|address| self.push_array(address));
    }

    fn push_array(&mut self, address: Address) {
        self.arrays.push((self.cells.len(), address));
        self.cells.push(Cell::integer(address.handle() as i64));
    }

    /// Adds the offset of each array in its OpenCL buffer, in elements of these sizes.
    fn push_offsets(&mut self, units: &[i64]) {
        let offset = |(&(_, address), unit): (&(usize, Address), &i64)| match address {
            Address::Object { offset, .. } => Cell::integer(offset as i64 / unit),
            Address::Pointer(_) => Cell::integer(0),
        };
        self.cells.extend(self.arrays.iter().zip(units).map(offset));
    }

    /// The value of a size, where the cells have these `names`.
    fn count(&self, names: &[Name], size: &Expr) -> Result<u64> {
        self.evaluate(names, size).map(|value| value.max(0) as u64)
    }

    fn get(&self, names: &[Name], name: Name) -> Option<i64> {
        Some(self.cells.get(names.iter().position(|&it| it == name)?)?.0[0] as i64)
    }

    fn evaluate(&self, names: &[Name], size: &Expr) -> Result<i64> {
        let too_large = || {
            Diagnostic::error(format!("the size {size} of a launch does not fit 64 bits")).into()
        };
        size.evaluate(&|name| self.get(names, name)).ok_or_else(too_large)
    }
}

impl Loaded {
    pub fn new(code: Code, module: &Arc<dyn Module>) -> Result<Loaded> {
        let functions =
            code.routines.iter().map(|routine| module.clone().function(&routine.symbol));
        let functions: Vec<_> = functions.collect::<Result<_, _>>()?;
        let direct = functions
            .first()
            .filter(|_| code.is_one_call())
            .and_then(|function| function.direct_call());
        Ok(Loaded { direct, code, functions })
    }

    /// The address of a C function that takes its arguments and does all of it, if the code gives one.
    pub fn plain_address(&self) -> Option<usize> {
        self.functions.first()?.plain_address()
    }

    /// Runs its plan.
    ///
    /// # Safety
    /// `values` must be the arguments of its definition, with arrays that hold what the sizes say.
    pub unsafe fn launch(
        &self,
        device: &dyn Device,
        queue: &mut Queue,
        values: &mut Values,
    ) -> Result {
        let (code, is_host) = (&self.code, device.info().kind == DeviceKind::Cpu);
        values.push_offsets(&code.offset_units);
        let mut temporaries = SmallVec::<[Buffer; 4]>::new();
        for bytes in &code.temporary_bytes {
            let bytes = values.count(&code.cells, bytes)? as usize;
            let buffer = if is_host {
                workspace::borrow(device, bytes)
            } else {
                device.allocate_temporary(queue, bytes)
            }?;
            values.push_array(buffer.address());
            temporaries.push(buffer);
        }
        values.cells.resize(code.cells.len(), Cell::ZERO);
        // SAFETY: the caller vouches for the arguments, and the temporaries have their sizes.
        let outcome = unsafe { self.run(&code.plan, device, queue, values) };
        temporaries.into_iter().rev().filter(|_| is_host).for_each(workspace::give_back);
        outcome
    }

    unsafe fn run(
        &self,
        steps: &[PlanStep],
        device: &dyn Device,
        queue: &mut Queue,
        values: &mut Values,
    ) -> Result {
        for step in steps {
            match step {
                PlanStep::Launch(routine) => {
                    // SAFETY: the caller vouches for the values.
                    unsafe { self.launch_routine(*routine, device, queue, values) }?
                }
                PlanStep::Loop { cell, first, last, body } => {
                    let names = &self.code.cells;
                    for value in values.evaluate(names, first)?..=values.evaluate(names, last)? {
                        values.cells[*cell] = Cell::integer(value);
                        // SAFETY: as above.
                        unsafe { self.run(body, device, queue, values) }?;
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn launch_routine(
        &self,
        position: usize,
        device: &dyn Device,
        queue: &mut Queue,
        values: &Values,
    ) -> Result {
        let (RoutineCode { parameters, groups, lanes, work, scratch_bytes, tile_maps, .. }, info) =
            (&self.code.routines[position], device.info());
        let count = |size: &Expr| values.count(&self.code.cells, size);
        let mut grid = Grid { groups: [1; 3], lanes: [1; 3] };
        for (length, size) in
            grid.groups.iter_mut().zip(groups).chain(grid.lanes.iter_mut().zip(lanes))
        {
            *length = count(size)?;
        }
        info.limits.check_groups(grid.groups)?;
        let mut addresses: SmallVec<[*const c_void; USUAL_CELLS]> =
            parameters.iter().map(|&(cell, _)| (&raw const values.cells[cell]).cast()).collect();
        let value_of = |name| values.get(&self.code.cells, name);
        let encode = |map: &TileMap| {
            EncodedMap::new(device, map, value_of(map.array).unwrap_or(0) as usize, &value_of)
        };
        let maps: Vec<EncodedMap> = tile_maps.iter().map(encode).collect::<Result<_, _>>()?;
        addresses.extend(maps.iter().map(|map| std::ptr::from_ref(map).cast()));
        let is_pointer = |cell| {
            values.arrays.iter().any(|it| matches!(*it, (own, Address::Pointer(_)) if own == cell))
        };
        let passing = |&(cell, bytes)| {
            if is_pointer(cell) { Passing::SharedPointer } else { Passing::Bytes(bytes) }
        };
        let passing: SmallVec<[Passing; USUAL_CELLS]> = match info.kind {
            DeviceKind::OpenCl => parameters.iter().map(passing).collect(),
            _ => SmallVec::new(),
        };
        let work = if info.kind == DeviceKind::Cpu && !groups.is_empty() {
            count(work).unwrap_or(u64::MAX)
        } else {
            0
        };
        let scratch_bytes = count(scratch_bytes)? as usize;
        let (values, starts_early) = (&addresses[..], self.code.routines[position].starts_early);
        let launch = Launch { grid, values, passing: &passing, scratch_bytes, work, starts_early };
        // SAFETY: the caller vouches for the values.
        Ok(unsafe { self.functions[position].launch(queue, &launch) }?)
    }
}
