//! The group and lane axes that statements leave unused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::loops_of;
use warpwright_ir::matching::Match;
use warpwright_ir::{
    Action, AddressSpace, Atomicity, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameSet,
    Result, Space, Statement,
};
use warpwright_poly::{Constraint, Domain};
use warpwright_prepare::{check_none_skipped, check_repeatable};

use crate::options::Query;

/// The options of [`add_inames_for_unused_hw_axes`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddInamesForUnusedHwAxes {
    /// The statements to change.
    #[serde(default)]
    pub within: Query,
}

/// Puts statements in the loop of each group and lane axis that they lack. One whose result
/// that would change gets a loop of one iteration instead.
pub fn add_inames_for_unused_hw_axes(
    kernel: &Kernel,
    step: &AddInamesForUnusedHwAxes,
) -> Result<Kernel> {
    let mut axes = BTreeMap::<LoopTag, NameSet>::new();
    for (&name, entry) in kernel.loops.iter() {
        if let Some(tag) = entry.tag.filter(|tag| tag.is_hardware()) {
            axes.entry(tag).or_default().insert(name);
        }
    }
    let automatic = axes.remove(&LoopTag::AutoLane).unwrap_or_default();
    let mut lacking = step.within.select(kernel)?;
    lacking.retain(|&position| {
        let within = &kernel.statements[position].within;
        !axes.values().all(|loops| within.iter().any(|name| loops.contains(name)))
    });
    if lacking.is_empty() {
        return Ok(kernel.clone());
    }
    let (mut result, space) = (kernel.clone(), Space::new(kernel));
    let (mut repeated, mut firsts) = (BTreeMap::<LoopTag, Vec<&Statement>>::new(), BTreeMap::new());
    for position in lacking {
        let statement = &*kernel.statements[position];
        let own = loops_of(kernel, statement)?;
        let spreads_itself = own.iter().any(|name| automatic.contains(name));
        let is_missing = |(tag, loops): &(&LoopTag, &NameSet)| {
            let comes_later = spreads_itself && matches!(tag, LoopTag::Lane(_));
            !comes_later && !own.iter().any(|name| loops.contains(name))
        };
        let mut added = Vec::new();
        for (&tag, loops) in axes.iter().filter(is_missing) {
            let [name] = loops[..] else {
                let error = Diagnostic::error(format!("several loops are tagged {tag}: {loops}"))
                    .help("choose one with `add_inames_to_insn`");
                return Err(statement.blame(error));
            };
            let bounds = space.bounding_names(name)?;
            if let Some(bound) = statement.written().find(|&stored| bounds.contains(stored)) {
                let message =
                    format!("`{bound}` bounds `{name}`, so it cannot be computed inside that loop");
                return Err(
                    statement.blame(Diagnostic::error(message).help("leave it out with `within`"))
                );
            }
            added.push((tag, name));
        }
        let runs_once = must_run_once(&space, statement, added.iter().map(|&(_, name)| name))?;
        for (tag, mut name) in added {
            if runs_once {
                name = *firsts.entry(tag).or_insert_with(|| add_first(&mut result, name, tag));
            } else {
                repeated.entry(tag).or_default().push(statement);
            }
            result.statements[position].within.insert(name);
        }
    }
    for (tag, statements) in repeated {
        check_no_update_among(kernel, &statements, tag)?;
        check_repeatable(kernel, statements, &axes[&tag])?;
    }
    check_none_skipped(kernel, &result)?;
    Ok(result)
}

/// Refuses statements that together update a global element, which each lane or group would do again.
fn check_no_update_among(kernel: &Kernel, repeated: &[&Statement], axis: LoopTag) -> Result<()> {
    let is_global = |name| {
        kernel.variable(name).is_some_and(|stored| stored.space == Some(AddressSpace::Global))
    };
    let mut read = NameSet::new();
    for statement in repeated {
        if let Some(name) = statement.written().find(|&name| read.contains(name)) {
            let message = format!(
                "`{name}` is read and then stored to, which would happen once for each of {axis}"
            );
            return Err(statement.blame(
                Diagnostic::error(message)
                    .help("choose these statements' loops with `add_inames_to_insn`"),
            ));
        }
        if statement.written().any(|name| !is_global(name)) {
            read.extend(statement.read().iter().filter(|&name| is_global(name)));
        }
    }
    Ok(())
}

/// Whether the statement's result would change in `loops`: they may be empty, or it is an update.
fn must_run_once(
    space: &Space,
    statement: &Statement,
    loops: impl Iterator<Item = Name>,
) -> Result<bool> {
    let (kernel, loops) = (space.kernel(), loops.collect::<NameSet>());
    if loops.is_empty() {
        return Ok(false);
    }
    let is_atomic =
        matches!(statement.action, Action::Assign { atomicity: Some(Atomicity::Update), .. });
    let is_global = |name| {
        kernel.variable(name).is_some_and(|stored| stored.space == Some(AddressSpace::Global))
    };
    let reads_itself = |to: &Expr| {
        to.accessed_name().is_some_and(is_global)
            && statement.value().is_some_and(|value| value.any(&mut |part| part == to))
    };
    if !is_atomic && !statement.assignees().iter().any(reads_itself) {
        let reached = || {
            space
                .points(&statement.within.union(&loops))?
                .project_out(&loops)
                .map_err(Diagnostic::from)
        };
        if !statement.written().any(is_global)
            || space.instances(statement, &[])?.is_subset(&reached()?)?
        {
            return Ok(false);
        }
    }
    let mut read = space.points(&loops_of(kernel, statement)?)?.names();
    for expr in statement.exprs() {
        read.extend(kernel.expand(expr)?.names().iter());
    }
    let is_computed = |name: &&Name| {
        kernel.temporaries.contains(**name) && !statement.written().any(|stored| stored == **name)
    };
    match read.iter().find(is_computed) {
        Some(name) => Err(statement.blame(
            Diagnostic::error(format!(
                "the statement needs `{name}`, but would not run exactly as often as now in the loops {loops}"
            ))
            .help("if they are never empty, say so with `assume`; or choose its loops with `add_inames_to_insn`"),
        )),
        None => Ok(true),
    }
}

/// Declares a loop of one iteration on the axis of `beside`.
fn add_first(kernel: &mut Kernel, beside: Name, axis: LoopTag) -> Name {
    let name = kernel.fresh_names().fresh(&format!("{beside}_first"));
    kernel.domains.push(Domain { dims: vec![name], set: Constraint::equal(name, 0).into() });
    kernel.edit_loop(name, |entry| entry.tag = Some(axis));
    name
}

/// The lowest axis that none of the selected statements uses. `axis` makes its tag, as
/// `LoopTag::Lane` does.
pub fn find_unused_axis_tag(
    kernel: &Kernel,
    axis: fn(u8) -> LoopTag,
    query: &Match,
) -> Result<LoopTag> {
    let selected = query.select(kernel)?;
    let loops = selected.iter().flat_map(|&position| &kernel.statements[position].within);
    let used: std::collections::BTreeSet<LoopTag> =
        loops.filter_map(|name| kernel.loop_tag(name)).collect();
    let unused = (0..=u8::MAX).map(axis).find(|tag| !used.contains(tag));
    unused.ok_or_else(|| Diagnostic::new(ErrorKind::Limit, "every axis is in use"))
}
