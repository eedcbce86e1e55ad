//! `add_prefetch`: part of an array, copied to a temporary ahead of its reads.

use serde::{Deserialize, Serialize};
use warpwright_ir::{AddressSpace, Kernel, Name, Result, Space};

use super::tile::Pattern;
use super::tile::fill::{Request, fill};
use super::tile::source::Source;
use super::{axis_label, new_id, new_or_given, with_axes_chosen};
use crate::loops::tag_loop;
use crate::options::{LoopLabels, Names, OneOrMany, Within};

/// The options of [`add_prefetch`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddPrefetch {
    /// The array: `name`, `name$tag`, or a footprint such as `name[i, :]`.
    pub var_name: String,
    /// The loops whose accesses one fetch covers.
    #[serde(default)]
    pub sweep_inames: Names,
    /// The names of the fetching loops; by default `{array}_dim_{axis}`.
    #[serde(default)]
    pub dim_arg_names: Names,
    /// The tags of those loops. With none, they become `l.auto` if the kernel needs that.
    #[serde(default)]
    pub default_tag: LoopLabels,
    /// What the fetching statement's id is based on; by default `{array}_fetch_rule`.
    pub rule_name: Option<Name>,
    /// The temporary's name; by default `{array}_fetch`. It may be that of an earlier one.
    pub temporary_name: Option<Name>,
    /// Where the temporary lives.
    #[serde(alias = "temporary_scope")]
    pub temporary_address_space: Option<AddressSpace>,
    /// Further footprints, each a list of indices such as `i, :`.
    #[serde(default)]
    pub footprint_subscripts: OneOrMany<String>,
    /// Whether to fetch the whole box around the footprint.
    #[serde(default)]
    pub fetch_bounding_box: bool,
    /// The loops around the fetch; by default those on which the footprint depends.
    pub fetch_outer_inames: Option<Names>,
    /// The id of the fetching statement.
    pub prefetch_insn_id: Option<Name>,
    /// The reads to consider.
    #[serde(default)]
    pub within: Within,
}

impl AddPrefetch {
    /// Fetches what the loops `sweep` read of `array`, with the default names and no tag.
    pub fn new(array: &str, sweep: impl Into<Names>) -> AddPrefetch {
        AddPrefetch { var_name: array.into(), sweep_inames: sweep.into(), ..AddPrefetch::default() }
    }
}

/// Copies the elements that the swept loops read to a temporary, and reads them there.
pub fn add_prefetch(kernel: &Kernel, step: &AddPrefetch) -> Result<Kernel> {
    let Pattern { name, tag, indices } = Pattern::parse(kernel, &step.var_name)?;
    let mut patterns = Vec::from_iter(indices);
    for indices in step.footprint_subscripts.iter() {
        patterns.extend(Pattern::parse(kernel, &format!("{name}[{indices}]"))?.indices);
    }
    let array = kernel.find_variable(name)?;
    let source = Source::array(array, tag);
    let base = tag.map_or(name.to_string(), |tag| format!("{name}_{tag}"));
    let loop_name = |axis| format!("{base}_dim_{}", axis_label(array, axis));
    let rule_name = step.rule_name.map_or(format!("{base}_fetch_rule"), |name| name.to_string());
    let request = Request {
        source: &source,
        patterns,
        swept: &step.sweep_inames,
        outer: step.fetch_outer_inames.as_deref(),
        within: &step.within,
        boxed: step.fetch_bounding_box,
        tile: new_or_given(kernel, step.temporary_name, &format!("{base}_fetch")),
        dtype: array.dtype,
        space: step.temporary_address_space,
        id: new_id(kernel, step.prefetch_insn_id, &rule_name)?,
        loop_names: &step.dim_arg_names,
        default_loop_names: (0..source.axes.len()).map(loop_name).collect(),
    };
    let (mut result, loops) = fill(&Space::new(kernel), &request)?;
    for (_, name) in loops.into_iter().filter(|&(_, name)| kernel.loop_tag(name).is_none()) {
        tag_loop(&mut result, name, &step.default_tag, false)?;
        result.edit_loop(name, |entry| entry.lanes_if_needed = entry.tag.is_none());
    }
    with_axes_chosen(result)
}
