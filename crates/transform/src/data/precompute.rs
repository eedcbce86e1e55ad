//! `precompute`: the values of a rule, stored ahead of their uses.

use serde::{Deserialize, Serialize};
use warpwright_ir::{AddressSpace, Diagnostic, Kernel, Name, Result, Space};

use super::tile::Pattern;
use super::tile::fill::{Request, fill};
use super::tile::source::{Source, visible};
use super::{new_id, new_or_given, with_axes_chosen};
use crate::loops::tag_loop;
use crate::options::{ByName, Dtype, Formula, LoopLabels, Names, OneOrMany, Within};

/// The options of [`precompute`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Precompute {
    /// The rule: `name`, `name$tag`, or uses such as `name(i, j)` whose footprint is to be stored.
    pub subst_use: OneOrMany<String>,
    /// The loops whose values one filling covers.
    #[serde(default)]
    pub sweep_inames: Names,
    /// The uses to consider.
    #[serde(default)]
    pub within: Within,
    /// The order of the temporary's axes: parameters by name or position, and swept loops.
    #[serde(default)]
    pub storage_axes: OneOrMany<Formula>,
    /// The temporary's name; by default `{rule}_0`. It may be that of an earlier one.
    pub temporary_name: Option<Name>,
    /// The names of the loops that fill it. They may be loops that exist.
    #[serde(default)]
    pub precompute_inames: Names,
    /// The loops around the filling; by default those on which the values depend.
    pub precompute_outer_inames: Option<Names>,
    /// Tags for the new loops, by parameter, swept loop or new name.
    #[serde(default)]
    pub storage_axis_to_tag: ByName<LoopLabels>,
    /// The tags of the other new loops.
    #[serde(default)]
    pub default_tag: LoopLabels,
    /// The temporary's type.
    pub dtype: Option<Dtype>,
    /// Whether to compute the whole box around the footprint.
    #[serde(default)]
    pub fetch_bounding_box: bool,
    /// Where the temporary lives. A global one is followed by a global barrier.
    pub temporary_address_space: Option<AddressSpace>,
    /// The id of the filling statement; by default the rule's name.
    pub compute_insn_id: Option<Name>,
}

/// Stores the values that a rule takes over the swept loops in a temporary, and reads them there.
pub fn precompute(kernel: &Kernel, step: &Precompute) -> Result<Kernel> {
    let patterns = step.subst_use.iter().map(|text| Pattern::parse(kernel, text));
    let patterns = patterns.collect::<Result<Vec<_>>>()?;
    let rule = match patterns.split_first() {
        Some((first, rest)) if rest.iter().all(|p| (p.name, p.tag) == (first.name, first.tag)) => {
            first
        }
        _ => return Err(Diagnostic::error("`subst_use` must name one rule, with at most one tag")),
    };
    let space = Space::new(kernel);
    let mut source = Source::rule(&space, (rule.name, rule.tag), &step.sweep_inames, &step.within)?;
    order_axes(&mut source, &step.storage_axes)?;
    let base = rule.tag.map_or(rule.name.to_string(), |tag| format!("{}_{tag}", rule.name));
    let loop_name = |&axis: &Name| match source.parameters.contains(&axis) {
        true => axis.to_string(),
        false => format!("{base}_{}", visible(axis)),
    };
    let request = Request {
        source: &source,
        patterns: patterns.iter().filter_map(|pattern| pattern.indices.clone()).collect(),
        swept: &step.sweep_inames,
        outer: step.precompute_outer_inames.as_deref(),
        within: &step.within,
        boxed: step.fetch_bounding_box,
        tile: new_or_given(kernel, step.temporary_name, &base),
        dtype: step.dtype.map(|dtype| dtype.0),
        space: step.temporary_address_space,
        id: new_id(kernel, step.compute_insn_id, &base)?,
        loop_names: &step.precompute_inames,
        default_loop_names: source.axes.iter().map(loop_name).collect(),
    };
    let (mut result, loops) = fill(&space, &request)?;

    let known = || source.axes.iter().copied().chain(loops.iter().map(|(_, name)| *name));
    if let Some((key, _)) =
        step.storage_axis_to_tag.iter().find(|(key, _)| known().all(|n| n != *key))
    {
        return Err(Diagnostic::unknown("storage axis", key, known()));
    }
    for &(axis, name) in &loops {
        let own =
            [name, source.axes[axis]].into_iter().find_map(|n| step.storage_axis_to_tag.get(n));
        if own.is_some() || result.loop_tag(name).is_none() {
            tag_loop(&mut result, name, own.unwrap_or(&step.default_tag), false)?;
        }
    }
    with_axes_chosen(result)
}

/// Moves the axes that `first` names to the front, in that order.
fn order_axes(source: &mut Source<'_>, first: &[Formula]) -> Result<()> {
    let axis = |given: &Formula| {
        let by_position =
            given.as_int().and_then(|at| source.parameters.get(usize::try_from(at).ok()?));
        let name = by_position.copied().or(given.as_variable());
        name.filter(|name| source.axes.contains(name)).ok_or_else(|| {
            Diagnostic::unknown("storage axis", &given.to_string(), source.axes.iter().copied())
        })
    };
    let first = first.iter().map(axis).collect::<Result<Vec<Name>>>()?;
    source
        .axes
        .sort_by_key(|axis| first.iter().position(|name| name == axis).unwrap_or(usize::MAX));
    Ok(())
}
