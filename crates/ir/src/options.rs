//! A kernel's options and the language that it asks for.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A language to generate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// C, for the CPU.
    C,
    /// OpenCL C.
    #[default]
    OpenCl,
    /// CUDA.
    Cuda,
    /// ISPC.
    Ispc,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Target::C => "C",
            Target::OpenCl => "OpenCL",
            Target::Cuda => "CUDA",
            Target::Ispc => "ISPC",
        })
    }
}

/// A C compiler that the user chose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Compiler {
    /// The program to run instead of `cc`.
    pub command: Option<String>,
    /// Flags that follow ours.
    pub flags: Vec<String>,
    /// Flags that follow the source file, such as libraries.
    pub link_flags: Vec<String>,
}

/// An option that is off, on, or on with a word (a file name, a mode).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Switch {
    #[default]
    Off,
    On,
    With(String),
}

/// What `set_options` sets. The names are loopy's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Put each statement's id in a comment before its code.
    pub annotate_inames: bool,
    /// Print a line from the running kernel at each assignment.
    pub trace_assignments: bool,
    /// Print the assigned value too.
    pub trace_assignment_values: bool,
    /// Trust a call's arrays to have the declared shapes and strides.
    pub skip_arg_checks: bool,
    /// Refuse host arrays in calls on a device.
    pub no_numpy: bool,
    /// Return outputs by name.
    pub return_dict: bool,
    /// Show how the executor launches the kernel, on standard output or in a file.
    pub write_wrapper: Switch,
    /// Show the generated code, on standard output or in a file.
    pub write_code: Switch,
    /// Open the generated code in `$EDITOR` before it is built.
    pub edit_code: bool,
    /// Flags for the target's compiler.
    pub build_options: Vec<String>,
    /// Whether shown code is coloured; by default, only on a terminal.
    pub allow_terminal_colors: Option<bool>,
    /// Do not ask for a global barrier between dependent accesses from different groups.
    pub disable_global_barriers: bool,
    /// Add the global barriers that are missing.
    pub insert_gbarriers: bool,
    /// Do not refuse unordered accesses to one variable.
    pub skip_access_order_check: bool,
    /// Do not refuse affine accesses that are out of bounds.
    pub skip_bounds_check: bool,
    /// The NVIDIA GPU whose instructions generated code may use: 90 for `sm_90`. An executor
    /// generates code for its own device instead.
    pub compute_capability: Option<u32>,
}
