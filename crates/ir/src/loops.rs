//! How each loop runs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{AddressSpace, Diagnostic, ErrorKind, Tags};

/// What a kernel says of one loop, besides its bounds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loop {
    /// How it runs; `None` is a plain loop.
    pub tag: Option<LoopTag>,
    /// The user's labels.
    pub tags: Tags,
    /// How many first and last iterations get code of their own.
    pub slabs: (u32, u32),
    /// The loop of a reduction that has become statements. See [`Space`](crate::Space).
    pub reduced: bool,
    /// Whether preparing tags it `l.auto` if it has no tag and its statement would lack lanes.
    pub lanes_if_needed: bool,
    /// Its part in a reduction by shuffles.
    pub shuffle: Option<Shuffle>,
}

/// What a loop over lanes has to do with shuffles, which pass registers within a sub-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shuffle {
    /// Reductions over it use them on a device that has them.
    Asked,
    /// Preparing made it for them. What it leaves for other statements is the same in all lanes.
    Exchange,
}

/// A way to run a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum LoopTag {
    /// `g.N`: one iteration for each group along an axis.
    Group(u8),
    /// `l.N`: one iteration for each lane along an axis.
    Lane(u8),
    /// `l.auto`: lanes, along an axis to be chosen by stride.
    AutoLane,
    /// `unr`: unrolled.
    Unroll,
    /// `unr_hint` or `unr_hint.N`: a loop that the target's compiler is asked to unroll.
    UnrollHint(Option<u32>),
    /// `ilp`: independent iterations, unrolled around each statement.
    Ilp,
    /// `ilp.seq`: independent iterations, in a loop around each statement.
    IlpSequential,
    /// `vec`: the lanes of a short vector.
    Vector,
    /// `for`: a plain loop that automatic tagging leaves alone.
    Sequential,
    /// `ord`: a plain loop that runs in rising order.
    InOrder,
}

impl LoopTag {
    /// Whether groups or lanes run it.
    pub fn is_hardware(self) -> bool {
        matches!(self, LoopTag::Group(_) | LoopTag::Lane(_) | LoopTag::AutoLane)
    }

    /// Whether each of its iterations has a separate copy of the memory in `space`.
    pub fn has_copies_of(self, space: AddressSpace) -> bool {
        match self {
            LoopTag::Group(_) => space != AddressSpace::Global,
            LoopTag::Lane(_) | LoopTag::AutoLane => space == AddressSpace::Private,
            _ => false,
        }
    }

    /// Whether it wraps each statement on its own: `ilp`, `ilp.seq` and `vec`.
    pub fn is_per_statement(self) -> bool {
        matches!(self, LoopTag::Ilp | LoopTag::IlpSequential | LoopTag::Vector)
    }

    /// Whether its iterations have no order.
    pub fn is_concurrent(self) -> bool {
        self.is_hardware() || self.is_per_statement()
    }
}

impl FromStr for LoopTag {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<LoopTag, Diagnostic> {
        let known = match text.trim().split_once('.').unwrap_or((text.trim(), "")) {
            ("l", "auto") => Some(LoopTag::AutoLane),
            ("g", axis) => axis.parse().ok().map(LoopTag::Group),
            ("l", axis) => axis.parse().ok().map(LoopTag::Lane),
            ("unr", "") => Some(LoopTag::Unroll),
            ("unr_hint", "") => Some(LoopTag::UnrollHint(None)),
            ("unr_hint", factor) => {
                factor.parse().ok().map(|factor| LoopTag::UnrollHint(Some(factor)))
            }
            ("ilp", "" | "unr") => Some(LoopTag::Ilp),
            ("ilp", "seq") => Some(LoopTag::IlpSequential),
            ("vec", "") => Some(LoopTag::Vector),
            ("for", "") => Some(LoopTag::Sequential),
            ("ord", "") => Some(LoopTag::InOrder),
            _ => None,
        };
        known.ok_or_else(|| {
            Diagnostic::new(ErrorKind::Value, format!("`{text}` is not a loop tag"))
                .help("the tags are g.N, l.N, l.auto, unr, unr_hint, unr_hint.N, ilp, ilp.seq, vec, for and ord")
        })
    }
}

impl fmt::Display for LoopTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LoopTag::Group(axis) => write!(f, "g.{axis}"),
            LoopTag::Lane(axis) => write!(f, "l.{axis}"),
            LoopTag::AutoLane => f.write_str("l.auto"),
            LoopTag::Unroll => f.write_str("unr"),
            LoopTag::UnrollHint(None) => f.write_str("unr_hint"),
            LoopTag::UnrollHint(Some(factor)) => write!(f, "unr_hint.{factor}"),
            LoopTag::Ilp => f.write_str("ilp"),
            LoopTag::IlpSequential => f.write_str("ilp.seq"),
            LoopTag::Vector => f.write_str("vec"),
            LoopTag::Sequential => f.write_str("for"),
            LoopTag::InOrder => f.write_str("ord"),
        }
    }
}

impl TryFrom<String> for LoopTag {
    type Error = Diagnostic;

    fn try_from(text: String) -> Result<LoopTag, Diagnostic> {
        text.parse()
    }
}

impl From<LoopTag> for String {
    fn from(tag: LoopTag) -> String {
        tag.to_string()
    }
}
