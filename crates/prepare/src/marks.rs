//! Tags that tell the legality checks which statements the user did not write.

use warpwright_ir::{Statement, Tag};

/// What a step added a statement for.
#[derive(Clone, Copy)]
pub enum Mark {
    /// A barrier that is no part of the kernel as written.
    AddedBarrier,
    /// A copy that keeps a temporary from one launch to the next.
    SaveOrReload,
}

impl Mark {
    /// The tag that a statement carries for it.
    pub fn tag(self) -> Tag {
        Tag::Word(self.word().into())
    }

    /// Whether `statement` has it.
    pub fn is_on(self, statement: &Statement) -> bool {
        statement.tags.words().any(|word| word.as_str() == self.word())
    }

    fn word(self) -> &'static str {
        match self {
            Mark::AddedBarrier => "added_barrier",
            Mark::SaveOrReload => "save_or_reload",
        }
    }
}
