//! The points over which statements run.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_poly::{Aff, Domain, Set};

use crate::memo::Memo;
use crate::pieces::{Piece, components, mentioned, split};
use crate::{
    Expr, Extent, Kernel, Name, NameMap, NameSet, Reduction, Result, Scalar, Shared, Statement,
};

/// Answers which points a set of loops runs over, and remembers its answers.
///
/// Loops run over the projection of their domains, with two exceptions. Loops that share no
/// constraint never cancel each other. And a constraint that mentions a reduced loop limits nothing
/// outside that loop, unless the loops outside are unbounded without it.
///
/// The second rule gives meaning to constraints as written, so no step may drop a constraint from
/// a domain because the others imply it.
pub struct Space<'k> {
    kernel: &'k Kernel,
    reduced: FxHashSet<Name>,
    sizes: OnceCell<FxHashSet<Name>>,
    pieces: RefCell<NameMap<Arc<Piece>>>,
    points: RefCell<FxHashMap<NameSet, Rc<Set>>>,
    extents: RefCell<NameMap<Arc<Extent>>>,
}

/// The costly parts of a [`Space`]'s work. A step leaves most loops as they were, and so finds
/// their answers here.
#[derive(Debug, Default)]
pub(crate) struct Answers {
    pieces: Memo<Shared<Domain>, Vec<Arc<Piece>>>,
    /// By the set and the names to project out.
    projections: Memo<(Set, NameSet), Set>,
    /// By the loop, its points, and the arguments among their names.
    extents: Memo<(Name, Set, NameSet), Arc<Extent>>,
}

impl<'k> Space<'k> {
    /// The space of `kernel`.
    pub fn new(kernel: &'k Kernel) -> Space<'k> {
        let reduced = reduced_loops(kernel);
        Space {
            kernel,
            reduced,
            sizes: OnceCell::new(),
            pieces: RefCell::default(),
            points: RefCell::default(),
            extents: RefCell::default(),
        }
    }

    /// The kernel.
    pub fn kernel(&self) -> &'k Kernel {
        self.kernel
    }

    /// Whether `name` is the loop of a reduction.
    pub fn is_reduced(&self, name: Name) -> bool {
        self.reduced.contains(&name)
    }

    /// The points of `loops`, in terms of those loops and of parameters. Assumptions are left out.
    pub fn points(&self, loops: &NameSet) -> Result<Rc<Set>> {
        if let Some(known) = self.points.borrow().get(loops) {
            return Ok(Rc::clone(known));
        }
        let pieces = self.pieces_around(loops)?;
        let borrowed: NameSet = pieces
            .iter()
            .flat_map(|piece| &piece.outer_names)
            .filter(|&name| self.kernel.is_loop(name))
            .collect();
        let needed = loops.union(&borrowed);
        let mut factors = pieces.iter().map(|piece| self.restricted(piece, &needed));
        let mut set = factors.next().unwrap_or_else(|| Ok(Set::universe()))?;
        for factor in factors {
            set = set.intersect_pruned(&factor?)?;
        }
        let set = Rc::new(self.projected(set, borrowed.difference(loops))?);
        self.points.borrow_mut().insert(loops.clone(), Rc::clone(&set));
        Ok(set)
    }

    /// The points at which `statement` may run, with `inner_loops` added to its own: those of the
    /// loops, narrowed by the assumptions and by its affine predicates.
    pub fn instances(&self, statement: &Statement, inner_loops: &[Name]) -> Result<Set> {
        let loops = statement.within.iter().chain(inner_loops.iter().copied()).collect();
        let points = self.points(&loops)?.intersect(&self.kernel.assumptions);
        let narrowed = |points: Set, predicate: &Expr| match self.condition(predicate) {
            Some(holds) => points.intersect(&holds),
            None => points,
        };
        Ok(statement.predicates.iter().fold(points, narrowed))
    }

    /// The range of the loop `name` over the whole kernel, which also numbers its groups or lanes.
    pub fn extent(&self, name: Name) -> Result<Arc<Extent>> {
        if let Some(known) = self.extents.borrow().get(&name) {
            return Ok(Arc::clone(known));
        }
        let points = self.points(&NameSet::from([name]))?.intersect(&self.kernel.assumptions);
        let mut arguments = NameSet::new();
        points.for_each_var(&mut |it| _ = self.kernel.args.contains(it) && arguments.insert(it));
        let extent = self
            .kernel
            .domains
            .answers
            .extents
            .answer((name, points, arguments), |(name, points, arguments)| {
                Extent::of(*name, points, arguments).map(Arc::new)
            })?;
        self.extents.borrow_mut().insert(name, Arc::clone(&extent));
        Ok(extent)
    }

    /// Whether `name` is a loop, or an argument passed by value that is or may become an integer.
    pub fn is_affine_name(&self, name: Name) -> bool {
        let is_whole = |ty: crate::Type| ty.as_scalar().is_some_and(Scalar::is_integer);
        match self.kernel.args.get(name) {
            Some(arg) => arg.is_value() && arg.dtype.is_none_or(is_whole),
            None => self.kernel.is_loop(name),
        }
    }

    /// Whether `name` is sure to be such an integer. An argument without a type is only if it is a size.
    pub fn is_integer_name(&self, name: Name) -> bool {
        let is_untyped = self.kernel.args.get(name).is_some_and(|arg| arg.dtype.is_none());
        let is_size = || self.sizes.get_or_init(|| self.kernel.size_names()).contains(&name);
        self.is_affine_name(name) && (!is_untyped || is_size())
    }

    /// An index or a length as a form in loops and arguments, if it is affine.
    pub fn affine(&self, expr: &Expr) -> Option<Aff> {
        expr.to_aff_over(&|name| self.is_affine_name(name))
    }

    /// The points at which a condition holds, if it is affine in loops and integer arguments.
    pub fn condition(&self, expr: &Expr) -> Option<Set> {
        expr.to_set_over(&|name| self.is_integer_name(name))
    }

    /// The parameters, temporaries and loops of other domains that bound the loop `name`.
    pub fn bounding_names(&self, name: Name) -> Result<NameSet> {
        Ok(self.piece(name)?.outer_names.clone())
    }

    /// The pieces of `loops`, and those of the loops that bound them.
    fn pieces_around(&self, loops: &NameSet) -> Result<Vec<Arc<Piece>>> {
        let mut pieces: Vec<Arc<Piece>> = Vec::new();
        let mut pending: Vec<Name> = loops.iter().rev().collect();
        while let Some(name) = pending.pop() {
            if !pieces.iter().any(|piece| piece.loops.contains(name)) {
                let piece = self.piece(name)?;
                pending
                    .extend(piece.outer_names.iter().filter(|&outer| self.kernel.is_loop(outer)));
                pieces.push(piece);
            }
        }
        Ok(pieces)
    }

    fn piece(&self, name: Name) -> Result<Arc<Piece>> {
        let mut pieces = self.pieces.borrow_mut();
        if !pieces.contains_key(&name) {
            let domains = &self.kernel.domains;
            let domain = domains[self.kernel.find_loop(name)?].clone();
            pieces.reserve(domain.dims.len());
            let shared =
                |domain: &Shared<Domain>| Ok(split(domain).into_iter().map(Arc::new).collect());
            for piece in domains.answers.pieces.answer(domain, shared)? {
                pieces.extend(piece.loops.iter().map(|member| (member, Arc::clone(&piece))));
            }
        }
        Ok(Arc::clone(&pieces[&name]))
    }

    fn projected(&self, set: Set, hidden: NameSet) -> Result<Set> {
        if hidden.is_empty() {
            return Ok(set);
        }
        let projections = &self.kernel.domains.answers.projections;
        projections.answer((set, hidden), |(set, hidden)| Ok(set.project_out(hidden)?))
    }

    /// The piece's points over those of its loops that are `needed`.
    fn restricted(&self, piece: &Piece, needed: &NameSet) -> Result<Set> {
        let (kept, unwanted) = (piece.loops.intersection(needed), piece.loops.difference(needed));
        let mut set = piece.set.clone();
        if unwanted.is_empty() {
            return Ok(set);
        }
        let reduced: NameSet = unwanted.iter().filter(|name| self.reduced.contains(name)).collect();
        for group in components(&reduced, piece.set.constraints().map(mentioned)) {
            let without = set.without_constraints_on(&group);
            let remaining: Vec<Name> = piece
                .loops
                .iter()
                .filter(|&name| kept.contains(name) || without.mentions(name))
                .collect();
            if without.is_bounded(&remaining)? {
                set = without;
            }
        }
        // A temporary that bounds only inner loops may be computed inside the outer ones.
        let bounds_kept = |name: Name| {
            piece
                .set
                .constraints()
                .any(|c| c.mentions(name) && !unwanted.iter().any(|inner| c.mentions(inner)))
        };
        let computed = piece
            .outer_names
            .iter()
            .filter(|&name| self.kernel.temporaries.contains(name) && !bounds_kept(name));
        let present = unwanted.iter().chain(computed).filter(|&name| set.mentions(name)).collect();
        self.projected(set, present)
    }
}

/// The loops of reductions, whether or not those have become statements.
pub(crate) fn reduced_loops(kernel: &Kernel) -> FxHashSet<Name> {
    let mut reduced: FxHashSet<Name> =
        kernel.loops.iter().filter(|(_, entry)| entry.reduced).map(|(name, _)| *name).collect();
    let bodies = kernel.rules.values().map(|rule| &rule.body);
    for expr in kernel.statements.iter().flat_map(|statement| statement.exprs()).chain(bodies) {
        expr.for_each_reduction(&mut |reduction: &Reduction, _| reduced.extend(&reduction.loops));
    }
    reduced
}
