//! `split_iname`: one loop becomes an outer and an inner one.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::split_loop;
use warpwright_ir::{Diagnostic, Kernel, LoopTag, Name, Result};

use super::tag::tag_loop;
use crate::names::unused_name;
use crate::options::{LoopLabels, Within, yes};

/// The options of [`split_iname`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitIname {
    /// The loop to split.
    #[serde(alias = "split_iname")]
    pub iname: Name,
    /// The length of the inner loop.
    pub inner_length: i64,
    /// The outer loop's name; by default `{iname}_outer`.
    pub outer_iname: Option<Name>,
    /// The inner loop's name; by default `{iname}_inner`.
    pub inner_iname: Option<Name>,
    /// The outer loop's tags.
    #[serde(default)]
    pub outer_tag: LoopLabels,
    /// The inner loop's tags.
    #[serde(default)]
    pub inner_tag: LoopLabels,
    /// How many first and last iterations of the outer loop get code of their own.
    #[serde(default)]
    pub slabs: (u32, u32),
    /// Whether a tagged loop is refused. Otherwise its tag is dropped.
    #[serde(default = "yes")]
    pub do_tagged_check: bool,
    /// Where to split.
    #[serde(default)]
    pub within: Within,
}

impl SplitIname {
    /// Splits `iname` everywhere, into untagged loops with the default names.
    pub fn new(iname: impl Into<Name>, inner_length: i64) -> SplitIname {
        SplitIname {
            iname: iname.into(),
            inner_length,
            outer_iname: None,
            inner_iname: None,
            outer_tag: LoopLabels::default(),
            inner_tag: LoopLabels::default(),
            slabs: (0, 0),
            do_tagged_check: true,
            within: Within::default(),
        }
    }

    /// The same split, with these tags.
    pub fn tagged(
        self,
        outer: impl Into<Option<LoopTag>>,
        inner: impl Into<Option<LoopTag>>,
    ) -> Self {
        let labels = |tag: Option<LoopTag>| tag.map(LoopLabels::from).unwrap_or_default();
        SplitIname { outer_tag: labels(outer.into()), inner_tag: labels(inner.into()), ..self }
    }

    /// The same split, with these names.
    pub fn named(self, outer: impl Into<Name>, inner: impl Into<Name>) -> Self {
        SplitIname { outer_iname: Some(outer.into()), inner_iname: Some(inner.into()), ..self }
    }
}

/// Replaces `iname` by `inner + inner_length*outer`, with `0 <= inner < inner_length`.
pub fn split_iname(kernel: &Kernel, step: &SplitIname) -> Result<Kernel> {
    split_by(kernel, step, |names| {
        split_loop(kernel, step.iname, step.inner_length, names, &step.within)
    })
}

/// Checks, names and tags as `step` says; `split` makes the outer and the inner loop.
pub(super) fn split_by(
    kernel: &Kernel,
    step: &SplitIname,
    split: impl FnOnce((Name, Name)) -> Result<Kernel>,
) -> Result<Kernel> {
    let name = step.iname;
    if !super::reaches_any(kernel, &step.within)? {
        return Ok(kernel.clone());
    }
    kernel.find_loop(name)?;
    let old = kernel.loops.get(&name).cloned().unwrap_or_default();
    let is_plain = |tag: &LoopTag| matches!(tag, LoopTag::Sequential | LoopTag::InOrder);
    if let Some(tag) = old.tag.filter(|tag| step.do_tagged_check && !is_plain(tag)) {
        return Err(Diagnostic::error(format!("`{name}` is tagged {tag}, so it cannot be split"))
            .help("split it first, and tag the parts with `outer_tag` and `inner_tag`"));
    }
    let outer = step.outer_iname.unwrap_or_else(|| unused_name(kernel, &format!("{name}_outer")));
    let inner = step.inner_iname.unwrap_or_else(|| unused_name(kernel, &format!("{name}_inner")));
    let mut result = split((outer, inner))?;
    for (part, labels, slabs) in
        [(outer, &step.outer_tag, step.slabs), (inner, &step.inner_tag, (0, 0))]
    {
        result.edit_loop(part, |entry| {
            (entry.tag, entry.tags, entry.slabs) =
                (old.tag.filter(is_plain), old.tags.clone(), slabs);
        });
        tag_loop(&mut result, part, labels, false)?;
    }
    if old.tag == Some(LoopTag::InOrder) {
        result.priorities.push(vec![outer, inner]);
    }
    Ok(result)
}
