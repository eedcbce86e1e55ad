//! The fields of a translation unit.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpwright_ir::{Callable, Callables, Diagnostic, Kernel, Name, Unit};

use super::target::set_target;
use super::{Fields, KernelArg, Model};
use crate::convert::{Object, dict, from_name_set, map_entries, object, to_name, to_name_set};
use crate::error::Result;
use crate::foreign::{object_of, to_foreign};
use crate::imports::imported;

const INTERFACE: &str = "warpwright.kernel.function_interface";

impl Fields for Unit {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        Ok(Some(match name {
            "entrypoints" => from_name_set(py, self.entrypoints.iter())?,
            "callables_table" => {
                let entry = |(name, callable): (&Name, _)| {
                    Ok((name.as_str(), from_callable(py, callable)?))
                };
                dict(py, self.callables.iter().map(entry).collect::<Result<Vec<_>>>()?)?
            }
            "_kernels" => dict(
                py,
                self.kernels().map(|kernel| (kernel.name.as_str(), Model::Kernel(kernel.clone()))),
            )?,
            "default_entrypoint" => object(py, Model::Kernel(self.default_entrypoint()?.clone()))?,
            "target" => {
                let entry = self.kernels().find(|kernel| self.entrypoints.contains(kernel.name));
                let settings =
                    entry.or(self.kernels().next()).map(|kernel| kernel.settings.clone());
                super::target_object(py, &settings.unwrap_or_default(), None)?
            }
            _ => return Ok(None),
        }))
    }

    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool> {
        match name {
            "entrypoints" => self.entrypoints = to_name_set(value)?,
            "callables_table" => self.callables = to_callables(value)?.into(),
            "target" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn settle(&mut self, changes: &Bound<'_, PyDict>) -> Result<()> {
        if let Some(target) = changes.get_item("target")? {
            for callable in self.callables.values_mut() {
                if let Callable::Kernel(kernel) = callable {
                    set_target(&mut kernel.settings, &target)?;
                }
            }
        }
        for name in &self.entrypoints {
            self.kernel(name)?;
        }
        Ok(())
    }
}

/// Reads a `callables_table`.
pub fn to_callables(table: &Object<'_>) -> Result<Callables> {
    map_entries(table, |name, callable| {
        let name = to_name(name)?;
        if !callable.is_instance(imported!(table.py(), INTERFACE, "CallableKernel")?)? {
            return Ok((name, Callable::Function(to_foreign(callable))));
        }
        let KernelArg(kernel) = callable.getattr("subkernel")?.extract()?;
        Ok((name, Callable::Kernel(Kernel { name, ..kernel })))
    })
}

fn from_callable<'py>(py: Python<'py>, callable: &Callable) -> Result<Object<'py>> {
    Ok(match callable {
        Callable::Kernel(kernel) => {
            imported!(py, INTERFACE, "CallableKernel")?.call1((Model::Kernel(kernel.clone()),))?
        }
        Callable::Function(function) => {
            object_of(py, function).ok_or_else(|| Diagnostic::bug("a function is not Python's"))?
        }
    })
}
