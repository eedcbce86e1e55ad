//! The imperative form of a kernel: typed loop trees and the plan that launches them.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{
    AddressSpace, ArrayKind, Expr, HostArray, Linkage, Name, Preamble, Scalar, Scope, Shared,
    Target, Type,
};

use crate::{Instruction, OpenBound, TileMap};

/// A kernel, lowered for one target.
///
/// Its [`Value`]s hold no `Element` or `Reduce`: arrays are reached through `Flat`, and images
/// through `Element`. A scalar that lives in global or local memory is an array of one element.
/// Names are still the user's, whatever words the target reserves.
///
/// On C and OpenCL there are also masks: vectors of signed integers that are -1 or 0, as wide as the
/// real numbers that they choose among.
///
/// - `Compare` of vectors gives one. So does `<` of two `int64`: `left + k < right` in lane `k`.
/// - `Select` with a mask computes both vectors, but `Select(mask, Flat, 0)` reads only those lanes.
/// - A store of `Select(mask, value, place)` to `place` touches only those lanes.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The kernel's name.
    pub name: Name,
    /// The target that it was lowered for.
    pub target: Target,
    /// The type of loops and indices.
    pub index_type: Scalar,
    /// The kernel's arguments, in order.
    pub parameters: Vec<Parameter>,
    /// Global memory that the routines share, which the caller allocates for each call.
    pub temporaries: Vec<GlobalTemporary>,
    /// Read-only arrays with known values, at file scope.
    pub tables: Vec<Declaration>,
    /// The sub-kernels.
    pub routines: Vec<Routine>,
    /// What the host does for one call.
    pub plan: Vec<HostStep>,
    /// The user's text before the routines, in order.
    pub preambles: Vec<Preamble>,
    /// How other programs call it.
    pub linkage: Linkage,
    /// Whether loadable C code also gives the address of a routine that does all of a call, so that a
    /// caller who knows its parameters can pass them in registers. Lowering leaves it unset.
    pub gives_address: bool,
    /// The accesses that only a call's sizes can show to be within bounds.
    pub open_bounds: Vec<OpenBound>,
}

/// What a routine receives.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// An argument, a global temporary or a host loop.
    pub name: Name,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// How an array is reached; `None` is a value.
    pub array: Option<ArrayKind>,
    /// The number of an image's axes.
    pub image_rank: u8,
    /// Whether the kernel stores to it.
    pub is_written: bool,
}

/// A temporary in global memory.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalTemporary {
    /// How routines receive it.
    pub parameter: Parameter,
    /// The number of elements, in terms of the value arguments. Less than zero means zero.
    pub length: Expr,
    /// Its values at the start of each call, in memory order.
    pub initializer: Option<Shared<HostArray>>,
}

/// One step on the host. Its expressions use value arguments and the host loops around it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum HostStep {
    /// Runs the routine at this position, after all that came before. A routine with an empty
    /// group or lane axis does nothing.
    Launch(usize),
    /// Runs `body` for each value from `first` to `last`, both included.
    Loop { name: Name, first: Expr, last: Expr, body: Vec<HostStep> },
}

/// A sub-kernel: the code for one lane, or, once mapped to the CPU, for one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    /// Its name.
    pub name: Name,
    /// The arguments, then the global temporaries, then the host loops that it receives.
    pub parameters: Vec<Parameter>,
    /// The number of groups along each axis. No axes means one group.
    pub groups: Vec<Expr>,
    /// The number of lanes along each axis; nearly always constants. No axes means one lane.
    pub lanes: Vec<Expr>,
    /// Roughly how many statements one launch runs, to tell short launches from long ones.
    pub work: Expr,
    /// The bytes of working memory that each CPU thread needs, or each CUDA group from its launch.
    pub scratch_bytes: Expr,
    /// CUDA: the arrays from which it copies whole boxes.
    pub tile_maps: Vec<TileMap>,
    /// Its private and local variables.
    pub declarations: Vec<Declaration>,
    /// Its code.
    pub body: Vec<Stmt>,
}

/// A variable of a routine, or a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// Its name.
    pub name: Name,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// The number of elements; `None` is a scalar. It is constant except on the CPU.
    pub length: Option<Expr>,
    /// Who shares it.
    pub space: AddressSpace,
    /// The alignment of its start, in bytes.
    pub alignment: Option<u32>,
    /// Where its memory comes from.
    pub storage: Storage,
}

/// Where a declared variable's memory comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// Its own, with no value at first.
    Own,
    /// Its own, with these values in memory order.
    Initialized(Shared<HostArray>),
    /// It is a pointer to the start of this earlier declaration or parameter, in the same space.
    Alias(Name),
    /// It is a pointer this many bytes into the routine's working memory.
    Scratch(Expr),
}

/// A statement of a routine.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Stmt {
    /// Names `value` for the rest of the enclosing block. Group and lane loops are declared so, at
    /// the top of the routine: `i = GroupId(0) + lower bound`.
    Let { name: Name, value: Value },
    /// Stores `value`, which has the type of `place`.
    Store { place: Value, value: Value, mode: StoreMode },
    /// Calls a user's function, and stores each of its results, which have the types of `places`.
    Call { places: Vec<Value>, call: Value },
    /// A loop.
    For(Box<Loop>),
    /// A condition. One around a barrier is the same for all lanes of a group.
    If { condition: Value, then: Vec<Stmt>, otherwise: Vec<Stmt> },
    /// A scope.
    Block(Vec<Stmt>),
    /// Makes the lanes of a group wait for each other, and orders their accesses to `memory`.
    Barrier { memory: Scope, comment: String },
    /// The user's text in the target's language, which may use the variables in `uses` by name.
    Code { text: String, uses: Vec<Name> },
    /// Prints `text` and then `values` as one line, from the running kernel.
    Print { text: String, values: Vec<Value> },
    /// An instruction that only some GPUs have.
    Instruction(Instruction),
    /// A remark for the reader. It may hold any of the user's text.
    Comment(String),
}

/// How a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreMode {
    /// In the ordinary way.
    Plain,
    /// Past the cache, where the target can.
    Streaming,
    /// Atomically: the value may read the place, and nothing comes between that read and the store.
    Atomic,
}

/// `for (name = first; name <= last; name += step)`
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The counter, of the type of `first`.
    pub name: Name,
    /// Its first value.
    pub first: Value,
    /// No value is above this one, which the body does not change.
    pub last: Value,
    /// The distance between values; at least 1.
    pub step: i64,
    /// What the target's compiler is told.
    pub hint: LoopHint,
    /// The code.
    pub body: Vec<Stmt>,
}

/// Advice on a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopHint {
    /// None.
    Plain,
    /// Unroll it fully, or by this factor.
    Unroll(Option<u32>),
    /// Its iterations are independent: run them as SIMD lanes.
    Simd,
}

impl Stmt {
    /// `place = value`, in the ordinary way.
    pub(crate) fn store(place: Value, value: Value) -> Stmt {
        Stmt::Store { place, value, mode: StoreMode::Plain }
    }

    /// The values in this statement itself, leaving out those in its blocks.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let (first, second, more): (_, _, &[Value]) = match self {
            Stmt::Let { value, .. } | Stmt::If { condition: value, .. } => (Some(value), None, &[]),
            Stmt::Store { place, value, .. } => (Some(place), Some(value), &[]),
            Stmt::Call { places, call } => (Some(call), None, places),
            Stmt::For(nest) => (Some(&nest.first), Some(&nest.last), &[]),
            Stmt::Print { values, .. } => (None, None, values),
            Stmt::Instruction(instruction) => (None, None, &instruction.operands),
            Stmt::Block(_) | Stmt::Barrier { .. } | Stmt::Code { .. } | Stmt::Comment(_) => {
                (None, None, &[])
            }
        };
        first.into_iter().chain(second).chain(more)
    }

    /// The blocks directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Vec<Stmt>> {
        let (first, second) = match self {
            Stmt::For(nest) => (Some(&nest.body), None),
            Stmt::If { then, otherwise, .. } => (Some(then), Some(otherwise)),
            Stmt::Block(body) => (Some(body), None),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The blocks directly inside it, to change.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let (first, second) = match self {
            Stmt::For(nest) => (Some(&mut nest.body), None),
            Stmt::If { then, otherwise, .. } => (Some(then), Some(otherwise)),
            Stmt::Block(body) => (Some(body), None),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// Visits it and every statement inside it, outer ones first.
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.blocks().flatten().for_each(|inner| inner.for_each(visit));
    }

    /// Changes each value in it and in the statements inside it, as [`Value::rewrite`] does.
    pub fn rewrite_values(&mut self, change: &mut impl FnMut(&mut Value)) {
        let (values, blocks): (Vec<&mut Value>, Vec<&mut Vec<Stmt>>) = match self {
            Stmt::Let { value, .. } => (vec![value], vec![]),
            Stmt::Store { place, value, .. } => (vec![place, value], vec![]),
            Stmt::Call { places, call } => (places.iter_mut().chain([call]).collect(), vec![]),
            Stmt::For(nest) => (vec![&mut nest.first, &mut nest.last], vec![&mut nest.body]),
            Stmt::If { condition, then, otherwise } => (vec![condition], vec![then, otherwise]),
            Stmt::Block(body) => (vec![], vec![body]),
            Stmt::Print { values, .. } => (values.iter_mut().collect(), vec![]),
            Stmt::Instruction(instruction) => (instruction.operands.iter_mut().collect(), vec![]),
            Stmt::Barrier { .. } | Stmt::Code { .. } | Stmt::Comment(_) => return,
        };
        values.into_iter().for_each(|value| value.rewrite(change));
        blocks.into_iter().flatten().for_each(|inner| inner.rewrite_values(change));
    }

    /// Visits each name that it or a statement inside it reads or writes.
    pub fn for_each_name(&self, visit: &mut impl FnMut(Name)) {
        self.for_each(&mut |stmt| {
            if let Stmt::Code { uses, .. } = stmt {
                uses.iter().copied().for_each(&mut *visit);
            }
            for value in stmt.values() {
                value.for_each(&mut |part| {
                    if let Operation::Variable(name)
                    | Operation::Flat(name)
                    | Operation::Element(name) = part.op
                    {
                        visit(name);
                    }
                });
            }
        });
    }
}
