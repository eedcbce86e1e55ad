//! The safe way to call a kernel.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::slice;
use std::sync::Arc;

use warpwright_ir::{
    Action, Callable, Constant, Diagnostic, HostArray, Kernel, Name, Result, Scalar, Settings, Type,
};

use super::device_array::{check_length, dense_bytes};
use super::{ArrayView, Call, DeviceArray, Executor, Frame, Layout, Place, Plan, wrong_value};
use crate::device::{DeviceError, Queue};

/// The outputs that a call did not write in place, by name.
pub type Outputs = BTreeMap<Name, HostArray>;

/// A Rust number that kernels can take.
///
/// # Safety
/// The type must have the size of `DTYPE`, and take any bit pattern.
pub unsafe trait Element: Copy {
    /// The kernel language's name for it.
    const DTYPE: Scalar;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {
        // SAFETY: these are the plain numbers of those sizes.
        $(unsafe impl Element for $rust { const DTYPE: Scalar = Scalar::$dtype; })*
    };
}

elements!(i8 => Int8, u8 => UInt8, i16 => Int16, u16 => UInt16, i32 => Int32, u32 => UInt32, i64 => Int64, u64 => UInt64);
elements!(half::f16 => Float16, half::bf16 => BFloat16);
elements!(f32 => Float32, f64 => Float64, [f32; 2] => Complex64, [f64; 2] => Complex128);

/// The arguments of one call, by name. Arrays are dense in C order; a host array is copied to
/// any other layout that the kernel declares.
#[derive(Default)]
pub struct Arguments<'a> {
    entries: BTreeMap<Name, Entry<'a>>,
}

#[derive(Clone)]
struct Entry<'a> {
    dtype: Type,
    shape: Vec<usize>,
    memory: Memory<'a>,
}

#[derive(Clone)]
enum Memory<'a> {
    Owned(Vec<u8>),
    Shared(&'a [u8]),
    /// Memory to read, with the strides of the entry's axes.
    Strided(&'a [u8], Layout),
    Exclusive {
        start: usize,
        bytes: usize,
        borrow: PhantomData<&'a mut [u8]>,
    },
    Device {
        array: &'a DeviceArray,
        is_writable: bool,
    },
    /// Memory on the device to change, with the strides of the entry's axes.
    DeviceView(&'a DeviceArray, &'a Layout),
}

impl<'a> Arguments<'a> {
    /// No arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Passes a number, which is converted to the argument's declared type.
    pub fn value<T: Element>(self, name: &str, value: T) -> Self {
        self.with(name, T::DTYPE.into(), &[], Memory::Owned(bytes_of(&[value]).to_vec()))
    }

    /// Passes an array to read. If the kernel writes to it, a changed copy is among the outputs.
    pub fn slice<T: Element>(self, name: &str, elements: &'a [T], shape: &[usize]) -> Self {
        self.with(name, T::DTYPE.into(), shape, Memory::Shared(bytes_of(elements)))
    }

    /// Passes an array that the kernel may change in place.
    pub fn slice_mut<T: Element>(self, name: &str, elements: &'a mut [T], shape: &[usize]) -> Self {
        let (bytes, start) = (size_of_val(elements), elements.as_mut_ptr() as usize);
        self.with(
            name,
            T::DTYPE.into(),
            shape,
            Memory::Exclusive { start, bytes, borrow: PhantomData },
        )
    }

    /// Like [`Arguments::slice`], for any type. An array without axes also serves as a value.
    pub fn array(self, name: &str, array: &'a HostArray) -> Self {
        self.with(name, array.dtype, &array.shape, Memory::Shared(&array.bytes))
    }

    /// Passes the elements of `array` that `layout` reaches from its first, to read.
    pub fn view(self, name: &str, array: &'a HostArray, layout: &Layout) -> Result<Self> {
        let extent = layout.extent();
        let is_whole = layout.shape.len() == layout.strides.len()
            && array.dtype.size() == Some(layout.item_bytes);
        if !is_whole || extent.start < 0 || extent.end as usize > array.bytes.len() {
            return Err(wrong_value(format!("the view of `{name}` does not lie within its array")));
        }
        Ok(self.with(
            name,
            array.dtype,
            &layout.shape,
            Memory::Strided(&array.bytes, layout.clone()),
        ))
    }

    /// Passes an array on the executor's device, to read.
    pub fn device(self, name: &str, array: &'a DeviceArray) -> Self {
        self.with(name, array.dtype(), array.shape(), Memory::Device { array, is_writable: false })
    }

    /// Passes an array on the executor's device, which the kernel may change.
    pub fn device_mut(self, name: &str, array: &'a mut DeviceArray) -> Self {
        self.with(name, array.dtype(), array.shape(), Memory::Device { array, is_writable: true })
    }

    /// Passes the elements of `array` that `layout` reaches, all of which it must hold, to change.
    pub(super) fn device_view(
        self,
        name: &str,
        array: &'a mut DeviceArray,
        layout: &'a Layout,
    ) -> Self {
        self.with(name, array.dtype(), &layout.shape, Memory::DeviceView(array, layout))
    }

    fn with(mut self, name: &str, dtype: Type, shape: &[usize], memory: Memory<'a>) -> Self {
        self.entries.insert(name.into(), Entry { dtype, shape: shape.to_vec(), memory });
        self
    }
}

impl<'a> From<&'a BTreeMap<Name, HostArray>> for Arguments<'a> {
    fn from(arrays: &'a BTreeMap<Name, HostArray>) -> Self {
        arrays.iter().fold(Self::new(), |arguments, (name, array)| arguments.array(name, array))
    }
}

impl Executor {
    /// Calls the kernel, and returns the outputs that were not passed to be changed in place.
    ///
    /// Sizes that the arrays' shapes decide may be left out. Work on device arrays alone may still be running on return.
    ///
    /// Indices that cannot be proved within bounds are checked as the kernel runs. A kernel that holds
    /// code in the target's language is refused, since nothing is known of what that does.
    pub fn run<'a>(&self, arguments: impl Into<Arguments<'a>>) -> Result<Outputs> {
        if self.has_foreign_code() {
            let message = format!(
                "`{}` holds hand-written code, which cannot be checked",
                self.signature.kernel()
            );
            return Err(Diagnostic::error(message).help("call it with `run_unchecked`"));
        }
        // SAFETY: all of the code is generated, and its indices are checked.
        unsafe { self.run_checking(true, arguments.into()) }
    }

    /// [`Executor::run`] without the checks of indices, unless `WARPWRIGHT_CHECK` asks for them.
    ///
    /// # Safety
    /// The kernel's indices must stay within bounds, and its hand-written code must be sound.
    pub unsafe fn run_unchecked<'a>(&self, arguments: impl Into<Arguments<'a>>) -> Result<Outputs> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.run_checking(false, arguments.into()) }
    }

    /// Whether the unit holds code in the target's language, which [`Executor::run`] refuses.
    pub fn has_foreign_code(&self) -> bool {
        let has_text = |kernel: &Kernel| {
            let Settings { preambles, preamble_generators, symbol_manglers, .. } =
                &*kernel.settings;
            preambles.len() + preamble_generators.len() + symbol_manglers.len() > 0
                || kernel
                    .statements
                    .iter()
                    .any(|statement| matches!(statement.action, Action::Code(_)))
        };
        self.unit
            .callables
            .values()
            .any(|callable| !matches!(callable, Callable::Kernel(kernel) if !has_text(kernel)))
    }

    /// Checks the arguments, as a call with them would.
    pub(super) fn plan_for(&self, mut arguments: Arguments<'_>) -> Result<Arc<Plan>> {
        self.plan(&self.describe(&mut arguments.entries)?)
    }

    unsafe fn run_checking(
        &self,
        checks_indices: bool,
        arguments: Arguments<'_>,
    ) -> Result<Outputs> {
        let mut entries = arguments.entries;
        let mut call = self.describe(&mut entries)?;
        let mut plan = self.plan(&call)?;
        if self.own_outputs(&plan, &mut entries)? {
            call = self.describe(&mut entries)?;
            plan = self.plan(&call)?;
        }
        // SAFETY: the call describes the entries, whose memory is borrowed or owned for as long as it is used.
        unsafe {
            plan.run_checking(
                checks_indices || plan.variant.always_checks,
                &call,
                &mut Frame::default(),
                &mut Queue::default(),
            )
        }?;
        let outputs =
            plan.variant().outputs().iter().map(|&(_, slot)| self.signature.arguments()[slot].name);
        let owned = |name| match entries.remove(&name)? {
            Entry { dtype, shape, memory: Memory::Owned(bytes) } => {
                Some((name, HostArray { dtype, shape, bytes }))
            }
            _ => None,
        };
        Ok(outputs.filter_map(owned).collect())
    }

    /// Allocates the missing arrays, and copies the shared ones that are results. Returns whether there were any.
    fn own_outputs(&self, plan: &Plan, entries: &mut BTreeMap<Name, Entry<'_>>) -> Result<bool> {
        let mut changed = false;
        // The last part of an array with `sep` axes tells their lengths.
        for array in plan
            .arrays()
            .iter()
            .rev()
            .filter(|array| array.is_missing || array.is_output || array.is_written)
        {
            let argument = &self.signature.arguments()[array.slot];
            match entries.get_mut(&argument.name) {
                Some(Entry { memory: memory @ Memory::Shared(_), .. }) => {
                    *memory = Memory::Owned(memory.shared().unwrap_or_default().to_vec());
                }
                Some(_) => continue,
                None => {
                    let mut shape = array.layout.shape.to_vec();
                    for (&axis, index) in
                        argument.part.iter().flat_map(|part| part.axes.iter().zip(&part.indices))
                    {
                        shape.insert(axis, index + 1);
                    }
                    let memory = Memory::Owned(zeros(
                        dense_bytes(array.dtype, &shape).unwrap_or(usize::MAX),
                    )?);
                    entries.insert(argument.name, Entry { dtype: array.dtype, shape, memory });
                }
            }
            changed = true;
        }
        Ok(changed)
    }

    fn describe(&self, entries: &mut BTreeMap<Name, Entry<'_>>) -> Result<Call> {
        let mut call = Call::new(&self.signature);
        for (&name, entry) in entries {
            let place = entry
                .place(self)
                .map_err(|error| error.note(format!("in the argument `{name}`")))?;
            for slot in self.signature.slots(name)? {
                let argument = &self.signature.arguments()[slot];
                if let (None, Some((value, dtype))) = (argument.array, entry.number()) {
                    call.number(slot, value, Some(dtype));
                    continue;
                }
                let mut layout = match &entry.memory {
                    Memory::Strided(_, layout) => layout.clone(),
                    Memory::DeviceView(_, layout) => Layout::clone(layout),
                    _ => Layout::dense(&entry.shape, entry.dtype.size().unwrap_or(0)),
                };
                let mut offset = 0;
                for (&axis, &index) in
                    argument.part.iter().flat_map(|part| part.axes.iter().zip(&part.indices)).rev()
                {
                    if layout.shape.get(axis).is_none_or(|&length| index >= length) {
                        return Err(wrong_value(format!(
                            "`{name}` has no index {index} on its `sep` axis {axis}"
                        )));
                    }
                    layout.shape.remove(axis);
                    offset += layout.strides.remove(axis) * index as isize;
                }
                let is_writable = !matches!(
                    entry.memory,
                    Memory::Device { is_writable: false, .. } | Memory::Strided(..)
                );
                let (dtype, shape, strides) = (entry.dtype, &layout.shape[..], &layout.strides[..]);
                call.array(
                    slot,
                    ArrayView {
                        dtype,
                        shape,
                        strides,
                        place: place.shifted(offset),
                        is_writable,
                        may_repack: true,
                    },
                );
            }
        }
        Ok(call)
    }
}

impl Entry<'_> {
    fn place(&mut self, executor: &Executor) -> Result<Place> {
        let (start, bytes) = match &mut self.memory {
            Memory::Owned(bytes) => (bytes.as_mut_ptr() as usize, bytes.len()),
            Memory::Shared(bytes) => (bytes.as_ptr() as usize, bytes.len()),
            Memory::Strided(bytes, _) => return Ok(Place::Host(bytes.as_ptr() as usize)),
            Memory::Exclusive { start, bytes, .. } => (*start, *bytes),
            Memory::Device { array, .. } | Memory::DeviceView(array, _) => {
                let address = array.address_on(&executor.device);
                return address
                    .map(Place::Device)
                    .ok_or_else(|| wrong_value("the array is on another device".into()));
            }
        };
        check_length(self.dtype, &self.shape, bytes).map(|()| Place::Host(start))
    }

    fn number(&self) -> Option<(Constant, Scalar)> {
        let dtype = self.dtype.as_scalar().filter(|_| self.shape.is_empty())?;
        Some((Constant::from_bytes(dtype, self.memory.shared()?), dtype))
    }
}

impl Memory<'_> {
    fn shared(&self) -> Option<&[u8]> {
        match self {
            Memory::Owned(bytes) => Some(bytes),
            Memory::Shared(bytes) => Some(bytes),
            Memory::Strided(..)
            | Memory::Exclusive { .. }
            | Memory::Device { .. }
            | Memory::DeviceView(..) => None,
        }
    }
}

pub(super) fn zeros(bytes: usize) -> Result<Vec<u8>> {
    let mut zeros = Vec::new();
    zeros.try_reserve_exact(bytes).map_err(|_| DeviceError::OutOfMemory(bytes))?;
    zeros.resize(bytes, 0);
    Ok(zeros)
}

fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: elements are plain numbers, without padding.
    unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}
