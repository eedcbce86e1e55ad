//! Numbers of instructions by opcode, and by line of source.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

use serde::ser::Serializer;
use serde::{Deserialize, Serialize};

use crate::llvm::{Block, Function, Instruction, Type};
use crate::{Error, Result};

/// What is counted. Loads and stores go by address space in a kernel, and are `callee` elsewhere.
#[rustfmt::skip]
pub const OPCODES: [&str; 73] = [
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "fneg", "fadd", "fsub", "fmul", "fdiv",
    "frem", "shl", "lshr", "ashr", "and", "or", "xor", "extractelement", "insertelement",
    "shufflevector", "extractvalue", "insertvalue", "alloca",
    "load private", "load global", "load constant", "load local", "load callee",
    "store private", "store global", "store constant", "store local", "store callee",
    "fence", "cmpxchg", "atomicrmw", "getelementptr", "ret", "br", "switch", "indirectbr", "invoke",
    "call", "callbr", "resume", "catchswitch", "catchret", "cleanupret", "unreachable", "trunc",
    "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "ptrtoint",
    "inttoptr", "bitcast", "addrspacecast", "icmp", "fcmp", "phi", "select", "freeze", "va_arg",
    "landingpad", "catchpad", "cleanuppad",
];

/// A number for each of [`OPCODES`]. It serializes as a map from all of their names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts(pub [u128; OPCODES.len()]);

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file's path.
    pub file: String,
    /// The line's number, from 1.
    pub line: u32,
}

/// The counts of each line that has code, whether or not it ran.
pub type LineCounts = BTreeMap<Place, Counts>;

impl Counts {
    /// Each opcode that has a count, most frequent first.
    pub fn descending(&self) -> Vec<(&'static str, u128)> {
        let mut counts: Vec<_> = OPCODES.into_iter().zip(self.0).filter(|it| it.1 > 0).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }

    /// The number of all instructions.
    pub fn total(&self) -> u128 {
        self.0.iter().sum()
    }
}

impl Default for Counts {
    fn default() -> Counts {
        Counts([0; OPCODES.len()])
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

impl<'a> std::iter::Sum<&'a Counts> for Counts {
    fn sum<I: Iterator<Item = &'a Counts>>(parts: I) -> Counts {
        let mut total = Counts::default();
        parts.for_each(|part| total += part);
        total
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(OPCODES.into_iter().zip(self.0))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Each instruction of `block`, with its position in [`OPCODES`].
pub(crate) fn tallies<'a, 't>(
    function: &'a Function<'t>,
    block: &'a Block<'t>,
) -> impl Iterator<Item = (&'a Instruction<'t>, Result<usize>)> {
    // clang declares `wait_group_events` with a generic pointer, which OpenCL C 1.2 does not have.
    let is_artefact =
        |it: &Instruction<'_>| it.opcode == "addrspacecast" && it.operands[0].ty == it.ty;
    block.instructions.iter().filter(move |it| !is_artefact(it)).map(|instruction| {
        let opcode = instruction.opcode;
        let name = match (opcode, instruction.operands.last().map(|address| &address.ty)) {
            ("load" | "store", _) if !function.is_kernel => format!("{opcode} callee"),
            ("load" | "store", Some(Type::Pointer(space))) => format!("{opcode} {space}"),
            _ => opcode.to_owned(),
        };
        let position = OPCODES.iter().position(|known| *known == name);
        (instruction, position.ok_or_else(|| Error::Unsupported(format!("LLVM's `{name}`"))))
    })
}
