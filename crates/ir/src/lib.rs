//! Kernels, expressions, types and diagnostics.
//!
//! A [`Unit`] holds [`Kernel`]s and functions by name. A kernel is declarative: domains, unordered
//! statements and variables. Cloning one is cheap, and writing to a clone copies only the part
//! written (see [`Shared`]), so a transformation clones its input and edits the clone.

mod constant;
mod diagnostic;
mod domains;
pub mod edit;
mod expr;
mod extent;
mod foreign;
mod history;
mod host_array;
mod infer;
mod kernel;
mod layout;
mod linearization;
mod loops;
pub mod matching;
mod matrix;
mod memo;
mod names;
mod nest;
mod options;
mod pieces;
mod print;
mod rules;
mod shared;
mod sizes;
mod space;
mod stack;
mod statement;
mod symbols;
pub mod typed;
mod types;
mod unit;
mod variable;
mod variables;
mod verify;
mod warning;

pub use constant::{Constant, Real};
pub use diagnostic::{Diagnostic, ErrorKind, Origin, Result, Source};
pub use domains::Domains;
pub use expr::{BinaryOp, Binding, Comparison, Expr, MAX_DEPTH, Node, Op, Reduction, ReductionOp};
pub use extent::Extent;
pub use foreign::{
    Foreign, ForeignValue, Function, Operand, Preamble, PreambleGenerator, Signature, Spelling,
    Symbol, SymbolMangler, Tag, Tags, UserReduction,
};
pub use history::{AppliedStep, History};
pub use host_array::HostArray;
pub use infer::{infer_kernel_types, infer_types, require_types};
pub use kernel::{Kernel, Linkage, Rule, Settings, State};
pub use layout::{AxisLayout, AxisTag};
pub use linearization::{BarrierItem, Item};
pub use loops::{Loop, LoopTag, Shuffle};
pub use matrix::MatrixInstruction;
pub use names::{FreshNames, NameMap, NameSet};
pub use nest::nest;
pub use options::{Compiler, Options, Switch, Target};
pub use print::{Listing, Section};
pub use rules::expand_rules;
pub use shared::Shared;
pub use sizes::{Equation, Sizes};
pub use space::Space;
pub use stack::with_stack_room;
pub use statement::{Access, Action, Atomicity, Code, Scope, Statement, SyncScope, WrittenLoop};
pub use symbols::Symbols;
pub use types::{Field, Scalar, StructType, Type};
pub use unit::{Callable, Callables, Unit, check_call_depth};
pub use variable::{
    AddressSpace, ArrayKind, Offset, Order, Role, Shape, Swizzle, Temporary, Variable,
};
pub use variables::Variables;
pub use verify::verify;
pub use warning::{Warning, WarningKind, take_warnings};
pub use warpwright_poly::Name;
