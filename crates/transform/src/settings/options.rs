//! `set_options`: a kernel's options, by any of their names.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, ErrorKind, Kernel, Name, Options, Result, Switch};

use crate::options::ByName;

/// The options of [`set_options`]: a value for each option to change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SetOptions(pub ByName<Setting>);

/// The value of one option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an option is a truth value, text or a list of texts")]
pub enum Setting {
    /// On or off.
    Flag(bool),
    /// Off if zero, or else on.
    Number(i64),
    /// A file name, a mode or flags for a compiler.
    Text(String),
    /// Flags for a compiler.
    List(Vec<String>),
}

/// Changes the named options, and keeps the others.
pub fn set_options(kernel: &Kernel, step: &SetOptions) -> Result<Kernel> {
    let mut result = kernel.clone();
    step.apply_to(&mut result.settings.options)?;
    Ok(result)
}

impl SetOptions {
    /// Reads text such as `write_code, return_dict=False`. A bare name turns its option on.
    pub fn parse(text: &str) -> SetOptions {
        let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
        let entry = |entry: &str| {
            let (name, value) = entry.split_once('=').unwrap_or((entry, "1"));
            let value = match value.trim() {
                "True" | "true" => Setting::Flag(true),
                "False" | "false" => Setting::Flag(false),
                text => text.parse().map_or_else(|_| Setting::Text(text.into()), Setting::Number),
            };
            (Name::new(name.trim()), value)
        };
        SetOptions(ByName(entries.map(entry).collect()))
    }

    /// Writes its values into `options`. The value of `options` itself is text for [`Self::parse`].
    pub fn apply_to(&self, options: &mut Options) -> Result<()> {
        for (name, value) in self.0.iter() {
            if let ("options", Setting::Text(text)) = (name.as_str(), value) {
                SetOptions::parse(text).apply_to(options)?;
                continue;
            }
            let (_, set) =
                SETTERS.iter().find(|(known, _)| *known == name.as_str()).ok_or_else(|| {
                    let known = SETTERS.iter().map(|(known, _)| Name::new(known));
                    Diagnostic::unknown("option", name, known).with_kind(ErrorKind::Value)
                })?;
            set(options, value).map_err(|wanted| {
                Diagnostic::new(ErrorKind::Value, format!("the option `{name}` {wanted}"))
            })?;
        }
        Ok(())
    }
}

/// A value, or else what the option takes.
type Parsed<T> = Result<T, &'static str>;

type Setter = fn(&mut Options, &Setting) -> Parsed<()>;

const SETTERS: &[(&str, Setter)] = &[
    ("annotate_inames", |o, v| v.flag().map(|on| o.annotate_inames = on)),
    ("trace_assignments", |o, v| v.flag().map(|on| o.trace_assignments = on)),
    ("trace_assignment_values", |o, v| v.flag().map(|on| o.trace_assignment_values = on)),
    ("skip_arg_checks", |o, v| v.flag().map(|on| o.skip_arg_checks = on)),
    ("no_numpy", |o, v| v.flag().map(|on| o.no_numpy = on)),
    ("return_dict", |o, v| v.flag().map(|on| o.return_dict = on)),
    ("write_wrapper", |o, v| v.switch().map(|switch| o.write_wrapper = switch)),
    ("write_code", |o, v| v.switch().map(|switch| o.write_code = switch)),
    ("write_cl", |o, v| v.switch().map(|switch| o.write_code = switch)),
    ("edit_code", |o, v| v.flag().map(|on| o.edit_code = on)),
    ("edit_cl", |o, v| v.flag().map(|on| o.edit_code = on)),
    ("build_options", |o, v| v.words().map(|words| o.build_options = words)),
    ("cl_build_options", |o, v| v.words().map(|words| o.build_options = words)),
    ("allow_terminal_colors", |o, v| v.flag().map(|on| o.allow_terminal_colors = Some(on))),
    ("highlight_cl", |o, v| v.flag().map(|on| o.allow_terminal_colors = Some(on))),
    ("highlight_wrapper", |o, v| v.flag().map(|on| o.allow_terminal_colors = Some(on))),
    ("disable_wrapper_highlight", |o, v| v.flag().map(|on| o.allow_terminal_colors = Some(!on))),
    ("disable_code_highlight", |o, v| v.flag().map(|on| o.allow_terminal_colors = Some(!on))),
    ("disable_global_barriers", |o, v| v.flag().map(|on| o.disable_global_barriers = on)),
    ("insert_gbarriers", |o, v| v.flag().map(|on| o.insert_gbarriers = on)),
    ("enforce_variable_access_ordered", |o, v| v.check().map(|on| o.skip_access_order_check = !on)),
    ("enforce_array_accesses_within_bounds", |o, v| v.check().map(|on| o.skip_bounds_check = !on)),
    ("compute_capability", |o, v| v.number().map(|number| o.compute_capability = Some(number))),
    // These two waive work that costs nothing here, and is always done.
    ("check_dep_resolution", |_, v| v.flag().map(drop)),
    ("cl_exec_manage_array_events", |_, v| v.flag().map(drop)),
    // It tuned a feature that loopy has dropped, and old scripts still pass it.
    ("ignore_boostable_into", |_, v| v.flag().map(drop)),
    ("allow_fp_reordering", |_, v| {
        let refusal = "cannot be turned off: a reduction has no order, and multiply-adds may fuse";
        if v.flag()? { Ok(()) } else { Err(refusal) }
    }),
];

impl Setting {
    fn flag(&self) -> Parsed<bool> {
        match self {
            Setting::Flag(on) => Ok(*on),
            Setting::Number(number) => Ok(*number != 0),
            _ => Err("is true or false"),
        }
    }

    fn number(&self) -> Parsed<u32> {
        let number =
            if let Setting::Number(number) = self { u32::try_from(*number).ok() } else { None };
        number.ok_or("is a whole number, such as 90")
    }

    fn check(&self) -> Parsed<bool> {
        match self {
            Setting::Text(mode) if mode == "no_check" => Ok(false),
            _ => self.flag().map_err(|_| "is true, false or \"no_check\""),
        }
    }

    fn switch(&self) -> Parsed<Switch> {
        match self {
            Setting::Text(path) => Ok(Switch::With(path.clone())),
            _ => match self.flag() {
                Ok(on) => Ok(if on { Switch::On } else { Switch::Off }),
                Err(_) => Err("is true, false or the name of a file"),
            },
        }
    }

    fn words(&self) -> Parsed<Vec<String>> {
        match self {
            Setting::Text(text) => Ok(text.split_whitespace().map(Into::into).collect()),
            Setting::List(words) => Ok(words.clone()),
            _ => Err("is text or a list of texts"),
        }
    }
}
