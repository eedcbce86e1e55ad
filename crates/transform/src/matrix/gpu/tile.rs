//! How an operand's tile lies in local memory.

use warpwright_ir::{MatrixInstruction, Scalar, Swizzle, Type};
use warpwright_poly::Aff;

use super::split;
use crate::matrix::builder::Builder;
use crate::matrix::{Precision, Staging};

/// The widest access of a lane.
pub(super) const VECTOR_BYTES: i64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub ty: Type,
    /// Its rows or columns, and its terms.
    pub lengths: [i64; 2],
    /// How many parts each element is split into.
    pub parts: i64,
    pub form: Form,
    /// How many adjacent elements a lane copies at once.
    pub vector: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// `[part][term // unit][own][term % unit]`, as one axis. The lanes of a sub-group then read
    /// adjacent units.
    Units(i64),
    /// As the operand lies, with padding after each row so that rows start in different banks.
    Rows { along_depth: bool, padding: i64 },
    /// The same in strips that are as wide as the swizzle.
    Strips { along_depth: bool, swizzle: Swizzle },
}

impl Tile {
    pub fn for_lanes(builder: &Builder, side: usize) -> Tile {
        let (step, factor) = (builder.step, builder.factor(side));
        let along_depth = factor.runs_along_depth;
        let form = match step.staging()[side] {
            Staging::Local => {
                Form::Rows { along_depth, padding: if along_depth { step.vector } else { 0 } }
            }
            _ => Form::Units(1),
        };
        let lengths = [step.tile[side], step.tile[2]];
        Tile { ty: factor.ty, lengths, parts: 1, form, vector: step.vector }
    }

    pub fn for_instruction(
        builder: &Builder,
        side: usize,
        instruction: MatrixInstruction,
        ty: Scalar,
    ) -> Tile {
        let (step, along_depth) = (builder.step, builder.factor(side).runs_along_depth);
        let (lengths, vector) = ([step.tile[side], step.tile[2]], VECTOR_BYTES / ty.size() as i64);
        // What a quad of lanes reads side by side.
        let unit = vector.max(4);
        let swizzle = Swizzle::of_hardware(ty.size());
        let is_copied = step.staging()[side] == Staging::Local
            && matches!(step.precision, Precision::Full | Precision::Double);
        let form = match instruction {
            // Across the depth, a sub-group reads eight words side by side.
            MatrixInstruction::Mma if is_copied && !along_depth && ty == Scalar::Float32 => {
                Form::Rows { along_depth, padding: 8 }
            }
            // Local memory serves two quads at a time, if each lane reads 16 bytes.
            MatrixInstruction::Mma if is_copied && !along_depth && ty == Scalar::Complex128 => {
                Form::Rows { along_depth, padding: 2 }
            }
            MatrixInstruction::Mma if is_copied => Form::Rows { along_depth, padding: unit },
            MatrixInstruction::Wgmma
                if is_copied && lengths[usize::from(along_depth)] % swizzle.period == 0 =>
            {
                Form::Strips { along_depth, swizzle }
            }
            _ => Form::Units(unit),
        };
        let parts = if step.precision == Precision::Split { split::PARTS } else { 1 };
        Tile { ty: ty.into(), lengths, parts, form, vector }
    }

    /// Whether adjacent elements belong to one row or column.
    pub fn has_adjacent_terms(&self) -> bool {
        match self.form {
            Form::Units(unit) => unit > 1,
            Form::Rows { along_depth, .. } | Form::Strips { along_depth, .. } => along_depth,
        }
    }

    /// The number of elements, without padding.
    pub fn size(&self) -> i64 {
        self.parts * self.lengths[0] * self.lengths[1]
    }

    pub fn shape(&self) -> Vec<i64> {
        let [slow, fast] = self.in_memory_order(self.lengths);
        match self.form {
            Form::Units(_) => vec![self.size()],
            Form::Rows { padding, .. } => vec![slow, fast + padding],
            Form::Strips { swizzle, .. } => vec![fast / swizzle.period, slow, swizzle.period],
        }
    }

    /// Where one part of the element lies that has this row or column, and this term.
    pub fn indices(&self, part: i64, own: &Aff, term: &Aff) -> Vec<Aff> {
        let [slow, fast] = self.in_memory_order([own.clone(), term.clone()]);
        match self.form {
            Form::Units(unit) => {
                let start = (term.floor_div(unit) * self.lengths[0] + own) * unit;
                vec![start + term.modulo(unit) + part * self.lengths[0] * self.lengths[1]]
            }
            Form::Rows { .. } => vec![slow, fast],
            Form::Strips { swizzle, .. } => {
                vec![fast.floor_div(swizzle.period), slow, fast.modulo(swizzle.period)]
            }
        }
    }

    fn in_memory_order<T>(&self, [own, term]: [T; 2]) -> [T; 2] {
        if self.has_adjacent_terms() { [own, term] } else { [term, own] }
    }
}
