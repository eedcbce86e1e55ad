//! Refusing accesses that conflict while nothing orders their statements.

use rustc_hash::FxHashMap;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Op, Result, Space, Statement};

use super::reach::Reach;
use crate::access::{Footprint, FootprintIndex, Memory, Pair, Use, UseKind};

/// Checks all `memories`. `order` has the statements' positions in the order of execution.
pub(super) fn check(space: &Space, memories: &[Memory], order: &[usize]) -> Result<()> {
    if space.kernel().settings.options.skip_access_order_check {
        return Ok(());
    }
    let mut checker = Checker { space, order, reach: None };
    for memory in memories {
        if !checker.is_ordered_as_a_whole(memory) {
            checker.check_elements(memory)?;
        }
    }
    Ok(())
}

struct Checker<'a> {
    space: &'a Space<'a>,
    order: &'a [usize],
    reach: Option<Reach>,
}

impl<'a> Checker<'a> {
    /// Whether the order of two uses is the one that the user gave: by a dependency or, for a scalar,
    /// by writing the statements in that order. loopy asks for no dependency on scalars.
    fn follows(&mut self, later: &Use, earlier: &Use) -> bool {
        let is_scalar = || {
            later.name == earlier.name
                && self
                    .space
                    .kernel()
                    .variable(later.name)
                    .is_some_and(|variable| variable.rank() == Some(0))
        };
        later.position == earlier.position
            || (later.indices.is_empty() && earlier.position < later.position && is_scalar())
            || later.kind == UseKind::Bound
            || earlier.kind == UseKind::Bound
            || later.statement.depends_on.contains(earlier.statement.id)
            || self
                .reach
                .get_or_insert_with(|| Reach::new(self.space.kernel(), self.order))
                .depends(later.position, earlier.position)
    }

    /// Whether the uses would be in order even if all touched the same element.
    fn is_ordered_as_a_whole(&mut self, memory: &Memory) -> bool {
        let mut last_write = None;
        memory.uses.iter().enumerate().all(|(number, later)| {
            let since = last_write.unwrap_or(0);
            let end =
                if later.is_write() { number } else { last_write.map_or(0, |write| write + 1) };
            last_write = later.is_write().then_some(number).or(last_write);
            memory.uses[since..end].iter().all(|earlier| self.follows(later, earlier))
        })
    }

    fn check_elements(&mut self, memory: &Memory<'a>) -> Result<()> {
        let footprints = Footprint::of_all(self.space, memory);
        // For each class, its uses that no later one of the class is known to follow.
        let mut classes: Vec<Vec<&Use>> = Vec::new();
        let mut numbers = FxHashMap::default();
        let [mut reads, mut writes, mut updates] = [(); 3].map(|()| FootprintIndex::default());
        for (later, footprint) in
            memory.uses.iter().zip(&footprints).filter(|(access, _)| access.kind != UseKind::Bound)
        {
            let rivals = [
                Some(&writes),
                later.is_write().then_some(&reads),
                (later.kind != UseKind::Update).then_some(&updates),
            ];
            for class in rivals.into_iter().flatten().flat_map(|index| index.candidates(footprint))
            {
                self.check_class(memory, &classes[class], later)?;
            }
            let class = *numbers.entry(later.class()).or_insert_with(|| {
                match later.kind {
                    UseKind::Write => &mut writes,
                    UseKind::Update => &mut updates,
                    _ => &mut reads,
                }
                .insert(footprint, classes.len());
                classes.push(Vec::new());
                classes.len() - 1
            });
            if classes[class].last().is_some_and(|last| self.follows(later, last)) {
                classes[class].pop();
            }
            classes[class].push(later);
        }
        Ok(())
    }

    fn check_class(&mut self, memory: &Memory, class: &[&Use<'a>], later: &Use<'a>) -> Result<()> {
        let unordered = class
            .iter()
            .find(|earlier| !self.follows(later, earlier) && !is_excused(memory, earlier, later));
        match unordered {
            Some(earlier) if !Pair::new(self.space, earlier, later)?.set.is_empty()? => {
                Err(unordered_error(memory, earlier, later))
            }
            _ => Ok(()),
        }
    }
}

/// Whether the user waived the order, or the statements exclude each other.
fn is_excused(memory: &Memory, first: &Use, second: &Use) -> bool {
    let (a, b) = (first.statement, second.statement);
    let scope = memory.scope();
    let keeps_out = |a: &Statement, b: &Statement| {
        a.conflicts_with_groups.iter().any(|group| b.groups.contains(group))
    };
    let denies = |a: &Statement, b: &Statement| {
        let is_denied = |test: &Expr| {
            test.op() == Some(&Op::Not)
                && !test.mentions(first.name)
                && b.predicates.contains(&test.args()[0])
        };
        a.within == b.within && a.predicates.iter().any(is_denied)
    };
    [(a, b), (b, a)]
        .into_iter()
        .any(|(a, b)| a.waives_sync(b.id, scope) || keeps_out(a, b) || denies(a, b))
}

fn unordered_error(memory: &Memory, first: &Use, second: &Use) -> Diagnostic {
    let (a, b) = (first.statement, second.statement);
    let message = format!(
        "`{}` {} `{}` and `{}` {} `{}`, but no dependency orders them",
        a.id,
        first.verb(),
        first.expr(),
        b.id,
        second.verb(),
        second.expr()
    );
    let scope = memory.scope();
    Diagnostic::new(ErrorKind::AccessNotOrdered, message)
        .at(&a.origin, format!("`{}`", a.id))
        .at(&b.origin, format!("`{}`", b.id))
        .help(format!("add `dep={}` to `{}`, or the other way round; or, if the order does not matter, `nosync={}@{scope}`", a.id, b.id, a.id))
}
