//! The form of a kernel, as recipes see it: loops, statements and accesses at typical sizes.

mod access;
mod contraction;
mod stencil;
mod tree;

use std::sync::OnceLock;

use warpwright_ir::{
    Action, Callables, Expr, Kernel, LoopTag, Name, NameMap, NameSet, Reduction, Result, Sizes,
    Space, Statement,
};
use warpwright_poly::{Conj, Constraint};

pub use self::access::{AccessForm, Stride};
pub use self::contraction::ContractionForm;
pub use self::stencil::Stencil;
pub use self::tree::Node;
use crate::dependence::{self, Independence};

/// The length that a loop is taken to have if data bounds it.
const USUAL_COMPUTED_LENGTH: i64 = 16;

/// What the loops and accesses of a kernel look like.
#[derive(Clone, Debug)]
pub struct Form {
    /// The statements, in the kernel's order.
    pub statements: Vec<StatementForm>,
    /// The outermost loops and statements, in the order of execution. Reductions are not in it.
    pub tree: Vec<Node>,
    /// Whether the kernel already has group, lane, `ilp` or `vec` loops. Then no recipe is asked.
    pub is_scheduled: bool,
    /// Its sum of products, if it has one that `map_contraction` takes.
    pub contraction: Option<ContractionForm>,
    loops: NameMap<LoopForm>,
    stencils: OnceLock<Vec<Stencil>>,
}

/// One loop.
#[derive(Clone, Debug)]
pub struct LoopForm {
    /// Its name.
    pub name: Name,
    /// Its least value at the typical sizes.
    pub first: i64,
    /// How many values lie from its least to its greatest, at the typical sizes.
    pub length: i64,
    /// Whether it has that length at all sizes.
    pub is_fixed: bool,
    /// Whether it has plain bounds that share no constraint with another loop, and read no data.
    pub is_rectangular: bool,
    /// Whether the arguments alone bound it, as a group or lane loop needs.
    pub is_bounded: bool,
    /// Whether a reduction runs over it.
    pub is_reduced: bool,
    /// Whether it is proved that its iterations may run side by side, whatever other loops do.
    /// Each then needs its own copy of the [`LoopForm::private`] temporaries.
    pub is_parallel: bool,
    /// The temporaries that each iteration writes before it reads them, and leaves to no other.
    pub private: NameSet,
    /// The fewest outer loops that must run in order for it to be parallel, if any will do.
    pub parallel_within: Option<NameSet>,
}

/// One statement.
#[derive(Clone, Debug)]
pub struct StatementForm {
    /// Its id.
    pub id: Name,
    /// The loops around it, outermost first.
    pub loops: Vec<Name>,
    /// Its reductions, outer ones first.
    pub reductions: Vec<Reduction>,
    /// Its uses of arrays, arguments and temporaries alike. Scalars are left out.
    pub accesses: Vec<AccessForm>,
    /// Whether it is an assignment with no predicate that is not atomic.
    pub is_plain: bool,
}

impl Form {
    /// The form of a typed kernel that has no rules, and calls no kernels.
    pub fn new(kernel: &Kernel, callables: &Callables, sizes: &Sizes) -> Result<Form> {
        let space = Space::new(kernel);
        let is_scheduled =
            kernel.loops.values().any(|it| it.tag.is_some_and(LoopTag::is_concurrent));
        let mut independence = match is_scheduled {
            true => NameMap::default(),
            false => dependence::analyze(kernel, callables)?,
        };
        let describe = |name| {
            (
                name,
                LoopForm::new(&space, sizes, name, independence.remove(&name).unwrap_or_default()),
            )
        };
        let loops = kernel.domains.loops().map(describe).collect();
        let (tree, nests) = tree::build(&space)?;
        let statements = kernel.statements.iter().zip(nests);
        let statements = statements.map(|(it, loops)| StatementForm::new(kernel, sizes, it, loops));
        let statements = statements.collect();
        let stencils = OnceLock::new();
        let form = Form { statements, tree, is_scheduled, contraction: None, loops, stencils };
        Ok(Form { contraction: contraction::find(&form, kernel, callables), ..form })
    }

    /// The loop `name`, which the kernel must have.
    pub fn loop_form(&self, name: Name) -> &LoopForm {
        &self.loops[&name]
    }

    /// The length of the loop `name` at the typical sizes.
    pub fn length(&self, name: Name) -> i64 {
        self.loops[&name].length
    }

    /// The product of these loops' lengths.
    pub fn points(&self, loops: impl IntoIterator<Item = Name>) -> i64 {
        loops.into_iter().fold(1, |count, name| count.saturating_mul(self.length(name)))
    }

    /// The parallel loops that hold every statement, outermost first.
    pub fn parallel_loops(&self) -> Vec<Name> {
        let [nest] = &self.tree[..] else { return Vec::new() };
        nest.band().into_iter().filter(|name| self.loops[name].is_parallel).collect()
    }

    /// What lies within those loops, unless a sequential loop lies among them.
    pub fn within_parallel_loops(&self) -> Option<&[Node]> {
        self.parallel_loops().into_iter().try_fold(&self.tree[..], |nodes, outer| match nodes {
            [Node::Loop(name, inside)] if *name == outer => Some(&inside[..]),
            _ => None,
        })
    }

    /// The accesses of all statements.
    pub fn accesses(&self) -> impl Iterator<Item = &AccessForm> {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }

    /// The last store to an array, which is usually the result's.
    pub fn last_store(&self) -> Option<&AccessForm> {
        self.statements.iter().rev().find_map(StatementForm::store)
    }

    /// The arrays that are read at several constant offsets from the same loops.
    pub fn stencils(&self) -> Vec<Stencil> {
        self.stencils.get_or_init(|| stencil::find(self)).clone()
    }
}

impl LoopForm {
    fn new(space: &Space, sizes: &Sizes, name: Name, independence: Independence) -> LoopForm {
        let kernel = space.kernel();
        let is_data = |other| kernel.variable(other).is_some_and(|variable| !variable.is_value());
        let reads_data = space
            .points(&[name].into())
            .map_or(true, |points| points.names().into_iter().any(is_data));
        let extent = space.extent(name).ok();
        let evaluate = |aff: &warpwright_poly::Aff| aff.eval(&|size| sizes.get(size));
        let limits = || extent.iter().flat_map(|it| it.limits.iter().chain([&it.length]));
        let is_bounded = extent.is_some() && !reads_data;
        let Independence { private, within } = independence;
        LoopForm {
            name,
            first: extent.as_ref().and_then(|it| evaluate(&it.first)).unwrap_or(0),
            length: limits().filter_map(evaluate).min().unwrap_or(USUAL_COMPUTED_LENGTH).max(0),
            is_fixed: is_bounded && limits().all(|limit| limit.as_constant().is_some()),
            is_rectangular: is_bounded && stands_alone(kernel, name),
            is_bounded,
            is_reduced: space.is_reduced(name),
            is_parallel: is_bounded && within.as_ref().is_some_and(|outer| outer.is_empty()),
            private,
            parallel_within: within.filter(|_| is_bounded),
        }
    }
}

/// Whether the constraints on the loop are bounds in terms of parameters.
fn stands_alone(kernel: &Kernel, name: Name) -> bool {
    let is_plain = |constraint: &Constraint| {
        let in_floor = constraint.aff.floors().any(|(floor, _)| floor.numerator.mentions(name));
        let has_other = constraint.aff.any_var(&|other| other != name && kernel.is_loop(other));
        !constraint.mentions(name) || !(in_floor || has_other)
    };
    let set = kernel.domains.home(name).and_then(|home| kernel.domains[home].set.as_conj());
    set.map(Conj::constraints).is_some_and(|constraints| constraints.iter().all(is_plain))
}

impl StatementForm {
    fn new(kernel: &Kernel, sizes: &Sizes, statement: &Statement, loops: Vec<Name>) -> Self {
        let mut reductions = Vec::new();
        let note = |expr: &Expr| expr.for_each_reduction(&mut |it, _| reductions.push(it.clone()));
        statement.exprs().for_each(note);
        let mut accesses = Vec::new();
        statement.for_each_access(&mut |access| {
            accesses.extend(AccessForm::new(kernel, sizes, &loops, &access))
        });
        let is_plain = statement.predicates.is_empty()
            && matches!(statement.action, Action::Assign { atomicity: None, .. });
        StatementForm { id: statement.id, loops, reductions, accesses, is_plain }
    }

    /// The loops of its reductions.
    pub fn reduced_loops(&self) -> impl Iterator<Item = Name> {
        self.reductions.iter().flat_map(|reduction| reduction.loops.iter().copied())
    }

    /// The loops around it, and then those of its reductions.
    pub fn all_loops(&self) -> impl Iterator<Item = Name> {
        self.loops.iter().copied().chain(self.reduced_loops())
    }

    /// The array element that it stores to, if it is one.
    pub fn store(&self) -> Option<&AccessForm> {
        self.accesses.iter().find(|access| access.is_write)
    }

    /// The array elements that it reads.
    pub fn loads(&self) -> impl Iterator<Item = &AccessForm> {
        self.accesses.iter().filter(|access| !access.is_write)
    }
}
