//! The items of a linearization.

use pyo3::prelude::*;
use warpwright_ir::{BarrierItem, Item, Name};

use crate::convert::{Object, from_python, optional, to_name};
use crate::error::{Result, expected};
use crate::imports::imported;

const SCHEDULE: &str = "warpwright.schedule";

/// The `ScheduleItem`.
pub fn from_item<'py>(py: Python<'py>, item: &Item) -> Result<Object<'py>> {
    let (class, name) = match item {
        Item::Call(name) => (imported!(py, SCHEDULE, "CallKernel")?, name),
        Item::Return(name) => (imported!(py, SCHEDULE, "ReturnFromKernel")?, name),
        Item::Enter(name) => (imported!(py, SCHEDULE, "EnterLoop")?, name),
        Item::Leave(name) => (imported!(py, SCHEDULE, "LeaveLoop")?, name),
        Item::Run(id) => (imported!(py, SCHEDULE, "RunInstruction")?, id),
        Item::Barrier(BarrierItem { sync, memory, comment, statement }) => {
            let fields =
                (comment, sync.to_string(), memory.to_string(), statement.map(Name::as_str));
            return Ok(imported!(py, SCHEDULE, "Barrier")?.call1(fields)?);
        }
    };
    Ok(class.call1((name.as_str(),))?)
}

/// Reads a `ScheduleItem`.
pub fn to_item(item: &Object<'_>) -> Result<Item> {
    let py = item.py();
    let name = |field: &str| to_name(&item.getattr(field)?);
    Ok(if item.is_instance(imported!(py, SCHEDULE, "RunInstruction")?)? {
        Item::Run(name("insn_id")?)
    } else if item.is_instance(imported!(py, SCHEDULE, "EnterLoop")?)? {
        Item::Enter(name("iname")?)
    } else if item.is_instance(imported!(py, SCHEDULE, "LeaveLoop")?)? {
        Item::Leave(name("iname")?)
    } else if item.is_instance(imported!(py, SCHEDULE, "CallKernel")?)? {
        Item::Call(name("kernel_name")?)
    } else if item.is_instance(imported!(py, SCHEDULE, "ReturnFromKernel")?)? {
        Item::Return(name("kernel_name")?)
    } else if item.is_instance(imported!(py, SCHEDULE, "Barrier")?)? {
        Item::Barrier(BarrierItem {
            sync: from_python(&item.getattr("synchronization_kind")?)?,
            memory: from_python(&item.getattr("mem_kind")?)?,
            comment: item.getattr("comment")?.extract()?,
            statement: optional(&item.getattr("originating_insn_id")?, to_name)?,
        })
    } else {
        return Err(expected("a schedule item", item));
    })
}
