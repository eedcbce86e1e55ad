//! Moving statements and reductions from some loops to others.

use super::{Replacement, Site, rewrite_within};
use crate::matching::StackMatch;
use crate::{
    Diagnostic, Expr, Kernel, Name, NameMap, NameSet, Op, Reduction, Result, Shared, Statement,
    WrittenLoop,
};

/// Changes the statements and rules that `within` selects. It declares nothing.
pub(super) fn move_to_loops(
    kernel: &Kernel,
    replacements: &[Replacement],
    within: &StackMatch,
) -> Result<Kernel> {
    let index = Index::new(replacements);
    let mut result = rewrite_within(kernel, within, |expr, site| index.moved_expr(expr, site))?;
    let mut last_nest = None;
    for (position, statement) in kernel.statements.iter().enumerate() {
        let is_moved = |name| index.0.contains_key(&name);
        if (statement.within.iter().any(is_moved)
            || statement.regrouped.iter().any(|was| was.iteration.names().iter().any(is_moved)))
            && within.matches(kernel, statement, &[])?
        {
            index
                .move_statement(&mut result.statements[position], &mut last_nest)
                .map_err(|error| statement.blame(error))?;
        }
    }
    Ok(result)
}

/// The kernel in which each statement that runs or reduces over one of `loops` remembers that.
pub(super) fn with_regrouped(kernel: &Kernel, loops: &NameSet) -> Kernel {
    let mut result = kernel.clone();
    for (position, statement) in kernel.statements.iter().enumerate() {
        for name in &statement.within.union(&statement.reduced_loops()).intersection(loops) {
            if statement.regrouped.iter().all(|was| was.name != name) {
                let was = WrittenLoop { name, iteration: name.into() };
                result.statements[position].regrouped.push(was);
            }
        }
    }
    result
}

/// The replacement of each old loop.
pub(super) struct Index<'r>(pub NameMap<&'r Replacement>);

pub(super) type Nest = Shared<Vec<WrittenLoop>>;

impl<'r> Index<'r> {
    pub fn new(replacements: &'r [Replacement]) -> Index<'r> {
        let entries = |each: &'r Replacement| each.old.iter().map(move |(old, _)| (*old, each));
        Index(replacements.iter().flat_map(entries).collect())
    }

    pub fn value(&self, name: Name) -> Option<Expr> {
        self.0.get(&name)?.value(name)
    }

    /// What `expr` becomes at `site`, if it changes.
    pub fn moved_expr(&self, expr: &Expr, site: &Site<'_>) -> Result<Option<Expr>> {
        match expr.op() {
            Some(Op::Reduce(reduction)) if site.is_selected() => {
                self.check_apart_from_outer(&reduction.loops, site)?;
                let loops = self.moved(&reduction.loops, "a reduction")?;
                let reduce =
                    |loops| Op::Reduce(Box::new(Reduction { loops, ..(**reduction).clone() }));
                Ok(loops.map(|loops| expr.with_op(reduce(loops))))
            }
            Some(Op::SubArray(swept)) if site.is_selected() => self.moved_sub_array(expr, swept),
            _ => {
                let is_moved =
                    |&name: &Name| site.selects_owner_of(name) && !site.is_parameter(name);
                let Some(value) =
                    expr.as_variable().filter(is_moved).and_then(|name| self.value(name))
                else {
                    return Ok(None);
                };
                if site.uses().is_empty() {
                    return Ok(Some(value));
                }
                match value.names().iter().find(|&name| site.is_parameter(name)) {
                    Some(name) => Err(Diagnostic::error(format!(
                        "`{name}` is the name of a rule's parameter, which would hide the loop"
                    ))
                    .help("choose another name for the new loop")),
                    None => Ok(Some(value)),
                }
            }
        }
    }

    /// The loops to run over in place of `loops`, if they differ.
    fn moved(&self, loops: &[Name], owner: &str) -> Result<Option<Vec<Name>>> {
        if !loops.iter().any(|name| self.0.contains_key(name)) {
            return Ok(None);
        }
        self.check_apart(loops, loops.iter().copied())?;
        let mut moved = Vec::with_capacity(loops.len() + 1);
        for name in loops {
            let replacement = self.0.get(name);
            replacement.map_or(Ok(()), |each| each.check_all_among(loops, owner))?;
            for new in replacement.map_or(std::slice::from_ref(name), |each| &each.new) {
                if !moved.contains(new) {
                    moved.push(*new);
                }
            }
        }
        Ok(Some(moved))
    }

    fn check_apart_from_outer(&self, loops: &[Name], site: &Site<'_>) -> Result<()> {
        self.check_apart(loops, site.statement().within.iter().chain(site.inner_loops()))
    }

    /// Refuses to merge one of `loops` with one of `others`, which nest with them.
    fn check_apart(&self, loops: &[Name], others: impl Iterator<Item = Name>) -> Result<()> {
        let target = |name: Name| self.value(name).map_or(Some(name), |value| value.as_variable());
        for other in others {
            let merges = |&&name: &&Name| {
                name != other && target(name).is_some() && target(name) == target(other)
            };
            if let Some(name) = loops.iter().find(merges) {
                let message =
                    format!("`{name}` and `{other}` nest, so they cannot become one loop");
                return Err(Diagnostic::error(message));
            }
        }
        Ok(())
    }

    fn moved_sub_array(&self, expr: &Expr, swept: &[Name]) -> Result<Option<Expr>> {
        let is_reshaped =
            |&&name: &&Name| self.value(name).is_some_and(|v| v.as_variable().is_none());
        if let Some(name) = swept.iter().find(is_reshaped) {
            return Err(Diagnostic::error(format!(
                "`{name}` spans an axis of a sub-array that is passed to a kernel, so it can only be renamed"
            ))
            .help("inline the callee first"));
        }
        let renamed =
            |&name| self.value(name).and_then(|value| value.as_variable()).unwrap_or(name);
        let moved: Box<[Name]> = swept.iter().map(renamed).collect();
        Ok((*moved != *swept).then(|| expr.with_op(Op::SubArray(moved))))
    }

    /// Statements of one block share their written nest, and `last` lets them go on doing so.
    pub fn move_statement(
        &self,
        statement: &mut Statement,
        last: &mut Option<(Nest, Nest)>,
    ) -> Result<()> {
        if let Some(loops) = self.moved(&statement.within, "the statement")? {
            statement.within = loops.into();
        }
        match last {
            Some((old, new))
                if old.is(&statement.written_nest) && statement.regrouped.is_empty() =>
            {
                statement.written_nest = new.clone()
            }
            _ => {
                let old = statement.written_nest.clone();
                statement.substitute_in_written_nest(&|name| self.value(name));
                *last = Some((old, statement.written_nest.clone()));
            }
        }
        Ok(())
    }
}

impl Replacement {
    /// Refuses a statement or reduction that runs over `loops`, unless all old loops are among them.
    fn check_all_among(&self, loops: &[Name], owner: &str) -> Result<()> {
        let Some((missing, _)) = self.old.iter().find(|(old, _)| !loops.contains(old)) else {
            return Ok(());
        };
        let old: NameSet = self.old.iter().map(|(old, _)| *old).collect();
        Err(Diagnostic::error(format!(
            "{owner} runs over only a part of the loops {old}: it lacks `{missing}`"
        ))
        .help("give it loops of its own with `duplicate_inames`, or leave it out with `within`"))
    }
}
