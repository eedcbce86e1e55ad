//! Arguments that stay on a device, in the layouts that one kernel declares.

use std::collections::BTreeMap;

use warpwright_ir::{HostArray, Name, Result};

use super::{Arguments, DeviceArray, Executor, Layout, PlannedArray};

/// The arguments for many calls of one kernel, none of which copies them.
pub struct Resident<'a> {
    given: &'a BTreeMap<Name, HostArray>,
    /// The memory of each array, and where its elements lie in that if it is not dense in C order.
    arrays: Vec<(Name, DeviceArray, Option<Layout>)>,
}

impl<'a> Resident<'a> {
    /// Uploads the arrays among `given`. A call refuses those with `sep` axes or padded vectors.
    pub fn new(executor: &Executor, given: &'a BTreeMap<Name, HostArray>) -> Result<Resident<'a>> {
        let plan = executor.plan_for(given.into())?;
        let mut arrays = Vec::<(Name, _, _)>::new();
        for (slot, argument) in executor.signature.arguments().iter().enumerate() {
            let is_new = arrays.iter().all(|(name, ..)| *name != argument.name);
            let wanted = is_new && argument.array.is_some();
            let Some(array) = given.get(&argument.name).filter(|_| wanted) else { continue };
            let planned = plan.arrays().iter().find(|it| it.slot == slot);
            let layout = planned.and_then(|it| other_layout(it, array));
            let memory = match layout {
                Some(layout) => {
                    DeviceArray::from_host(executor.device(), &laid_out(array, layout)?)
                }
                None => DeviceArray::from_host(executor.device(), array),
            };
            arrays.push((argument.name, memory?, layout.cloned()));
        }
        Ok(Resident { given, arrays })
    }

    /// The arguments of one call.
    pub fn lend(&mut self) -> Arguments<'_> {
        self.arrays.iter_mut().fold(self.given.into(), |arguments, (name, memory, layout)| {
            match layout {
                Some(layout) => arguments.device_view(name, memory, layout),
                None => arguments.device_mut(name, memory),
            }
        })
    }
}

/// The kernel's layout for all of `array`, if that only puts its elements in other places.
fn other_layout<'p>(planned: &'p PlannedArray, array: &HostArray) -> Option<&'p Layout> {
    let (layout, extent) = planned.repacked.as_ref()?;
    let is_whole = layout.shape[..] == array.shape && array.dtype.size() == Some(layout.item_bytes);
    let holds_elements = extent.start == 0 && extent.len().is_multiple_of(layout.item_bytes);
    (is_whole && holds_elements && *extent == layout.extent()).then_some(layout)
}

/// The memory that holds `array` in `layout`, as one axis.
fn laid_out(array: &HostArray, layout: &Layout) -> Result<HostArray> {
    let mut bytes = super::arguments::zeros(layout.extent().len())?;
    let dense = Layout::dense(&array.shape, layout.item_bytes);
    // SAFETY: planning checked the array's length, and `bytes` is the extent of a layout of its shape.
    unsafe { dense.copy(array.bytes.as_ptr() as usize, layout, bytes.as_mut_ptr() as usize) };
    Ok(HostArray { dtype: array.dtype, shape: vec![bytes.len() / layout.item_bytes], bytes })
}
