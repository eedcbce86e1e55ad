//! Instructions of NVIDIA's GPUs that C has no words for.

use warpwright_ir::typed::Value;
use warpwright_ir::{Expr, Name, Scalar, Scope};

use crate::{GlobalTemporary, Routine, Stmt};

/// One instruction. An operand that stands for memory is the `Flat` element at its start.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// What it does.
    pub opcode: Opcode,
    /// Its operands, in the order that the opcode gives.
    pub operands: Vec<Value>,
}

/// What an [`Instruction`] does. A signal is a `uint64` in local memory that completes a phase
/// once enough lanes have arrived and all the bytes that it expects have been copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// A sub-group adds a product of this type to 16 × 8 sums: a lane's four sums, its registers of
    /// the left operand, and half as many of the right.
    Multiply(Scalar),
    /// The same for `float64` on a GPU that multiplies only eight rows at a time.
    MultiplyInHalves,
    /// Comes before a series of [`Opcode::GroupMultiply`].
    BeginGroupProducts,
    /// Four sub-groups start a product of 64 rows: a lane's sums, then the two tiles.
    GroupMultiply(GroupProduct),
    /// Closes the series, which runs on by itself.
    CommitGroupProducts,
    /// Waits for the series, after which its operands, the sums, may be used.
    EndGroupProducts,
    /// Shows this lane's stores to some memory to the units that work on their own.
    PublishStores(Scope),
    /// Starts to copy so many bytes: to where, from where, and perhaps a condition without which
    /// it stores zeros.
    Copy(usize),
    /// Makes the copies since the last one a batch.
    CommitCopies,
    /// Waits until at most so many batches are under way.
    WaitForCopies(u8),
    /// Sets up a signal for so many arrivals in each phase.
    InitSignal(i64),
    /// This lane arrives at a signal.
    Arrive,
    /// A whole sub-group arrives at a signal, as one.
    ArriveTogether,
    /// A signal expects so many more bytes.
    Expect(i64),
    /// Waits for a signal to complete the phase whose parity is the second operand.
    WaitForSignal,
    /// Starts to copy so many adjacent bytes: to where, the signal, and from where.
    CopyBytes(i64),
    /// Starts to copy a box of the routine's [`TileMap`] at this position: to where, the signal,
    /// and the `int32` coordinates of its first element.
    CopyBox(usize),
    /// Waits for the launch before this one to end, and then lets the next one start.
    FollowLaunch,
}

/// The form of an [`Opcode::GroupMultiply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupProduct {
    /// The operands' type.
    pub ty: Scalar,
    /// How the left and the right tile lie in memory.
    pub layouts: [TileLayout; 2],
    /// Whether it adds to the sums, or replaces them.
    pub accumulates: bool,
}

/// How `wgmma` steps through a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileLayout {
    /// The descriptor's leading byte offset.
    pub leading_bytes: i64,
    /// Its stride byte offset.
    pub stride_bytes: i64,
    /// Whether rows of 128 bytes are swizzled.
    pub is_swizzled: bool,
    /// Whether adjacent elements belong to one term, and not to one row or column.
    pub is_transposed: bool,
}

/// An array as the bulk copy engine sees it. A launch passes the routine's maps after its
/// parameters. Outside the array, a box holds zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct TileMap {
    /// The array, which starts at a multiple of 16 bytes.
    pub array: Name,
    /// The size of its elements.
    pub element_bytes: usize,
    /// Its axes. The first is contiguous.
    pub axes: Vec<MappedAxis>,
    /// Whether a box is stored in swizzled rows of 128 bytes.
    pub is_swizzled: bool,
}

/// One axis of a [`TileMap`], in elements.
#[derive(Clone, Debug, PartialEq)]
pub struct MappedAxis {
    /// The array's length.
    pub length: Expr,
    /// Its stride.
    pub stride: Expr,
    /// The length of a box.
    pub box_length: u32,
}

impl Opcode {
    /// The instruction as a statement.
    pub(crate) fn on(self, operands: impl Into<Vec<Value>>) -> Stmt {
        Stmt::Instruction(Instruction { opcode: self, operands: operands.into() })
    }
}

/// Whether `code` holds an instruction with `opcode`.
pub(crate) fn has_opcode(code: &[Stmt], opcode: Opcode) -> bool {
    code.iter().any(|stmt| match stmt {
        Stmt::Instruction(instruction) => instruction.opcode == opcode,
        _ => stmt.blocks().any(|block| has_opcode(block, opcode)),
    })
}

impl Routine {
    /// CUDA: whether it may be launched before the launch ahead of it has ended, because it waits for that itself.
    pub fn starts_early(&self) -> bool {
        matches!(self.body.first(), Some(Stmt::Instruction(it)) if it.opcode == Opcode::FollowLaunch)
    }
}

/// A tiled routine and the one that adds up its partial results each start early, which hides their launches.
pub(crate) fn overlap_launches(routines: &mut [Routine], temporaries: &[GlobalTemporary]) {
    fn has_instructions(code: &[Stmt]) -> bool {
        code.iter().any(|it| {
            matches!(it, Stmt::Instruction(_)) || it.blocks().any(|block| has_instructions(block))
        })
    }
    for second in 1..routines.len() {
        let pair = &mut routines[second - 1..=second];
        let is_passed = |temporary: &GlobalTemporary| {
            let name = temporary.parameter.name;
            pair.iter().all(|routine| routine.parameters.iter().any(|it| it.name == name))
        };
        if temporaries.iter().any(is_passed)
            && !pair[0].starts_early()
            && has_instructions(&pair[0].body)
            && !has_instructions(&pair[1].body)
        {
            pair.iter_mut().for_each(|routine| routine.body.insert(0, Opcode::FollowLaunch.on([])));
        }
    }
}

/// `wgmma` and bulk copies do not see a lane's stores just because a barrier follows them.
pub(crate) fn publish_stores(code: &mut Vec<Stmt>) {
    if has_opcode(code, Opcode::BeginGroupProducts) || has_opcode(code, Opcode::Arrive) {
        publish_before_barriers(code);
    }
}

fn publish_before_barriers(code: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(code) {
        stmt.blocks_mut().for_each(publish_before_barriers);
        if let Stmt::Barrier { memory, .. } = stmt {
            code.push(Opcode::PublishStores(memory).on([]));
        }
        code.push(stmt);
    }
}
