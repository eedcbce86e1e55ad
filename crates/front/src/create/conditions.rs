//! `if` blocks whose statements change what the conditions read.
//!
//! Each statement tests its predicates anew. Where that could give another answer than at the top
//! of the block, the conditions are stored in temporaries first.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, Diagnostic, Expr, FreshNames, Kernel, Name, NameMap, NameSet, Result, Scalar, Shape,
    Statement, Variable,
};

use crate::infer::Uses;
use crate::parse::Conditional;

/// Makes every `if` block test its conditions once, before its first statement.
pub(super) fn evaluate_once(
    kernel: &mut Kernel,
    blocks: &[Conditional],
    uses: &Uses,
    duplicated: &NameMap<NameSet>,
) -> Result<()> {
    let mut hoist = None;
    for block in blocks {
        let mut read = NameSet::new();
        for condition in &block.conditions {
            read.extend(&kernel.expand(condition)?.names());
        }
        if is_unstable(kernel, block, &read, uses) {
            check_none_leaves(kernel, block, &read, duplicated)?;
            hoist.get_or_insert_with(|| Hoist::new(kernel, uses)).block(kernel, block, &read, uses);
        }
    }
    if let Some(Hoist { tests, .. }) = hoist {
        let mut tests = tests.into_iter().peekable();
        for (position, statement) in std::mem::take(&mut *kernel.statements).into_iter().enumerate()
        {
            while let Some((_, test)) = tests.next_if(|(before, _)| *before == position) {
                kernel.statements.push(test.into());
            }
            kernel.statements.push(statement);
        }
    }
    Ok(())
}

fn extent(block: &Conditional) -> std::ops::Range<usize> {
    block.boundaries[0]..block.boundaries[block.boundaries.len() - 1]
}

/// Whether a statement of the block writes a name in `read`, and a test may come after that.
fn is_unstable(kernel: &Kernel, block: &Conditional, read: &NameSet, uses: &Uses) -> bool {
    let extent = extent(block);
    let is_written_inside = |name| {
        let writers = uses.writers(name);
        writers
            .get(writers.partition_point(|&at| at < extent.start))
            .is_some_and(|&at| at < extent.end)
    };
    let has_own_loop =
        |statement: &Statement| statement.written_nest.len() > block.outside.written_nest.len();
    read.iter().any(is_written_inside)
        && (extent.len() > 1 || has_own_loop(&kernel.statements[extent.start]))
}

/// Refuses `dup=` of a loop in which the conditions are stored: the copy would see only the last ones.
fn check_none_leaves(
    kernel: &Kernel,
    block: &Conditional,
    read: &NameSet,
    duplicated: &NameMap<NameSet>,
) -> Result<()> {
    let is_around = |&name: &Name| block.outside.within.contains(name) || read.contains(name);
    for statement in &kernel.statements[extent(block)] {
        if let Some(name) = duplicated.get(&statement.id).into_iter().flatten().find(is_around) {
            let message = format!(
                "`dup={name}` takes this statement away from an `if` whose block changes the condition"
            );
            return Err(statement
                .blame(Diagnostic::error(message).help("store the condition in an array first")));
        }
    }
    Ok(())
}

struct Hoist {
    names: FreshNames,
    ids: FreshNames,
    positions: NameMap<usize>,
    /// The statements that store conditions, each with the position that it goes before.
    tests: Vec<(usize, Statement)>,
}

impl Hoist {
    fn new(kernel: &Kernel, uses: &Uses) -> Hoist {
        let mut names = kernel.fresh_names();
        uses.names.keys().for_each(|&name| _ = names.take(name));
        Hoist {
            names,
            ids: kernel.fresh_ids(),
            positions: kernel.statement_positions(),
            tests: Vec::new(),
        }
    }

    fn block(&mut self, kernel: &mut Kernel, block: &Conditional, read: &NameSet, uses: &Uses) {
        let (extent, depth) = (extent(block), block.outside.predicates.len());
        let mut test = Statement {
            predicates: kernel.statements[extent.start].predicates[..depth].to_vec(),
            depends_on: self.dependencies(kernel, block, read, uses),
            depends_on_is_final: true,
            no_sync_with: Vec::new(),
            ..block.outside.clone()
        };
        let (mut flags, mut ids) = (Vec::new(), Vec::new());
        for condition in &block.conditions {
            let flag = self.names.fresh("condition");
            kernel.temporaries.insert(Variable::temporary(
                flag,
                Some(Scalar::Int32.into()),
                Shape::of([]),
                None,
            ));
            test.id = self.ids.fresh(&format!("test_{flag}"));
            test.action =
                Action::Assign { assignee: flag.into(), value: truth(condition), atomicity: None };
            self.tests.push((extent.start, test.clone()));
            test.depends_on.insert(test.id);
            test.predicates.push(Expr::Var(flag).negation());
            flags.push(flag);
            ids.push(test.id);
        }
        for (branch, bounds) in block.boundaries.windows(2).enumerate() {
            for statement in &mut kernel.statements[bounds[0]..bounds[1]] {
                statement.predicates[depth..depth + branch]
                    .clone_from_slice(&test.predicates[depth..depth + branch]);
                if let Some(&flag) = flags.get(branch) {
                    statement.predicates[depth + branch] = flag.into();
                }
                statement.depends_on.extend(ids.iter().copied());
            }
        }
    }

    /// What the block's statements wait for above it, and the sole writers of `read` outside it.
    fn dependencies(
        &self,
        kernel: &Kernel,
        block: &Conditional,
        read: &NameSet,
        uses: &Uses,
    ) -> NameSet {
        let extent = extent(block);
        let is_above = |id: &Name| self.positions.get(id).is_none_or(|&at| at < extent.start);
        let inside = kernel.statements[extent.clone()].iter();
        let mut ids: FxHashSet<Name> =
            inside.flat_map(|statement| &statement.depends_on).filter(is_above).collect();
        for name in read {
            let outside: Vec<usize> = uses
                .writers(name)
                .iter()
                .copied()
                .filter(|at| !extent.contains(at))
                .take(2)
                .collect();
            if let [writer] = outside[..]
                && (writer < extent.start || uses.writers(name).len() == 1)
            {
                ids.insert(kernel.statements[writer].id);
            }
        }
        ids.into_iter().collect()
    }
}

/// 1 where `condition` holds, and 0 elsewhere.
fn truth(condition: &Expr) -> Expr {
    Expr::select(condition.clone(), Expr::Int(1), Expr::Int(0))
}
