//! The mark on a statement that matrix instructions are meant to compute.

use crate::{Statement, Tag};

/// A family of instructions that multiply small matrices.
///
/// The mark is the tag `!mma` or `!wgmma`. It never changes what the statement means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixInstruction {
    /// `mma.sync`: a sub-group multiplies operands in its registers.
    Mma,
    /// `wgmma`: four sub-groups multiply operands in local memory.
    Wgmma,
}

impl MatrixInstruction {
    /// The family that `statement` is marked for.
    pub fn of(statement: &Statement) -> Option<MatrixInstruction> {
        let marked = |word: &str| [Self::Mma, Self::Wgmma].into_iter().find(|it| it.word() == word);
        statement.tags.words().find_map(|word| marked(&word))
    }

    /// The mark.
    pub fn tag(self) -> Tag {
        Tag::Word(self.word().into())
    }

    fn word(self) -> &'static str {
        match self {
            Self::Mma => "!mma",
            Self::Wgmma => "!wgmma",
        }
    }
}
