//! The fields of `Options`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use warpwright_ir::{Options, Switch};
use warpwright_transform::SetOptions;

use super::{Fields, Model, to_model};
use crate::convert::{Object, from_python, object};
use crate::error::Result;

/// Reads an `Options` object, a text such as `"write_code, return_dict"`, or a dictionary.
pub fn to_options(value: &Object<'_>) -> Result<Options> {
    let mut options = Options::default();
    if let Ok(text) = value.cast::<PyString>() {
        SetOptions::parse(text.to_str()?).apply_to(&mut options)?;
    } else if let Ok(entries) = value.cast::<PyDict>() {
        options.settle(entries)?;
    } else if !value.is_none() {
        options = to_model(value, "options", |model| match model {
            Model::Options(options) => Some(options.clone()),
            _ => None,
        })?;
    }
    Ok(options)
}

impl Fields for Options {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        let switch = |switch: &Switch| match switch {
            Switch::With(word) => object(py, word),
            _ => object(py, *switch == Switch::On),
        };
        let flag = match name {
            "write_code" | "write_cl" => return switch(&self.write_code).map(Some),
            "write_wrapper" => return switch(&self.write_wrapper).map(Some),
            "build_options" | "cl_build_options" => {
                return object(py, &self.build_options).map(Some);
            }
            "compute_capability" => return object(py, self.compute_capability).map(Some),
            "annotate_inames" => self.annotate_inames,
            "trace_assignments" => self.trace_assignments,
            "trace_assignment_values" => self.trace_assignment_values,
            "skip_arg_checks" => self.skip_arg_checks,
            "no_numpy" => self.no_numpy,
            "return_dict" => self.return_dict,
            "edit_code" | "edit_cl" => self.edit_code,
            "allow_terminal_colors" | "highlight_cl" | "highlight_wrapper" => {
                self.allow_terminal_colors.unwrap_or(true)
            }
            "disable_global_barriers" => self.disable_global_barriers,
            "insert_gbarriers" => self.insert_gbarriers,
            "enforce_variable_access_ordered" => !self.skip_access_order_check,
            "enforce_array_accesses_within_bounds" => !self.skip_bounds_check,
            "allow_fp_reordering" | "check_dep_resolution" | "cl_exec_manage_array_events" => true,
            _ => return Ok(None),
        };
        object(py, flag).map(Some)
    }

    /// The step `set_options` knows the names, so all changes wait for [`Fields::settle`].
    fn set(&mut self, _: &str, _: &Object<'_>) -> Result<bool> {
        Ok(true)
    }

    fn settle(&mut self, changes: &Bound<'_, PyDict>) -> Result<()> {
        Ok(from_python::<SetOptions>(changes)?.apply_to(self)?)
    }
}
