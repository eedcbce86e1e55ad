//! The points over which statements run.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use crate::{Expr, Extent, Kernel, Name, NameMap, NameSet, Reduction, Result, Scalar, Statement};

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
    pieces: RefCell<NameMap<Rc<Piece>>>,
    points: RefCell<FxHashMap<NameSet, Rc<Set>>>,
    extents: RefCell<NameMap<Rc<Extent>>>,
}

/// Loops of one domain that constraints tie together.
struct Piece {
    loops: NameSet,
    set: Set,
    /// The other names in `set`: parameters, and loops of other domains.
    outer_names: NameSet,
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
        let mut set = Set::universe();
        for piece in &pieces {
            set = set.intersect_pruned(&self.restricted(piece, &needed)?)?;
        }
        let unwanted = borrowed.difference(loops);
        let set = Rc::new(if unwanted.is_empty() { set } else { set.project_out(&unwanted)? });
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
    pub fn extent(&self, name: Name) -> Result<Rc<Extent>> {
        if let Some(known) = self.extents.borrow().get(&name) {
            return Ok(Rc::clone(known));
        }
        let extent = Rc::new(Extent::of(self, name)?);
        self.extents.borrow_mut().insert(name, Rc::clone(&extent));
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
    fn pieces_around(&self, loops: &NameSet) -> Result<Vec<Rc<Piece>>> {
        let mut pieces: Vec<Rc<Piece>> = Vec::new();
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

    fn piece(&self, name: Name) -> Result<Rc<Piece>> {
        let mut pieces = self.pieces.borrow_mut();
        if !pieces.contains_key(&name) {
            for piece in
                split(&self.kernel.domains[self.kernel.find_loop(name)?]).into_iter().map(Rc::new)
            {
                pieces.extend(piece.loops.iter().map(|member| (member, Rc::clone(&piece))));
            }
        }
        Ok(Rc::clone(&pieces[&name]))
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
        let present: Vec<Name> =
            unwanted.iter().chain(computed).filter(|&name| set.mentions(name)).collect();
        Ok(if present.is_empty() { set } else { set.project_out(&present)? })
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

fn mentioned(constraint: &Constraint) -> Vec<Name> {
    let mut names = Vec::new();
    constraint.aff.for_each_var(&mut |name| names.push(name));
    names
}

/// Splits a domain into pieces whose product it is. A constraint on no loop goes into each.
fn split(domain: &Domain) -> Vec<Piece> {
    let loops: NameSet = domain.dims.iter().copied().collect();
    let parts = domain.set.parts();
    let is_common = |constraint: &Constraint| {
        parts.len() == 1 || parts.iter().all(|part| part.constraints().contains(constraint))
    };
    let constraints = || parts.iter().flat_map(Conj::constraints);
    // The choice among the parts of a union ties together all loops on which the parts differ.
    let alternatives = constraints().filter(|c| !is_common(c)).flat_map(mentioned).collect();
    let groups = components(&loops, constraints().map(mentioned).chain([alternatives]));

    let group_of: NameMap<usize> = groups
        .iter()
        .enumerate()
        .flat_map(|(at, group)| group.iter().map(move |name| (name, at)))
        .collect();
    let mut sets = vec![vec![Conj::universe(); parts.len()]; groups.len()];
    for (position, part) in parts.iter().enumerate() {
        for constraint in part.constraints() {
            let owner = mentioned(constraint).iter().find_map(|name| group_of.get(name).copied());
            let owners = owner.map_or(0..groups.len(), |owner| owner..owner + 1);
            sets[owners].iter_mut().for_each(|set| set[position].add(constraint.clone()));
        }
    }
    let piece = |(loops, mut parts): (NameSet, Vec<Conj>)| {
        parts.dedup();
        let outer_names = parts
            .iter()
            .flat_map(Conj::constraints)
            .flat_map(mentioned)
            .filter(|&name| !loops.contains(name))
            .collect();
        Piece { loops, set: Set::from_parts(parts), outer_names }
    };
    groups.into_iter().zip(sets).map(piece).collect()
}

/// Partitions `names` so that those which appear in one of the `ties` stay together.
fn components(names: &NameSet, ties: impl Iterator<Item = Vec<Name>>) -> Vec<NameSet> {
    if names.len() <= 1 {
        return names.iter().map(|name| NameSet::from([name])).collect();
    }
    let mut leaders: Vec<usize> = (0..names.len()).collect();
    let leader = |leaders: &mut Vec<usize>, mut member: usize| {
        while leaders[member] != member {
            leaders[member] = leaders[leaders[member]];
            member = leaders[member];
        }
        member
    };
    for tie in ties {
        let mut members = tie.iter().filter_map(|name| names.binary_search(name).ok());
        let Some(first) = members.next() else { continue };
        for member in members {
            let joined = leader(&mut leaders, member);
            leaders[joined] = leader(&mut leaders, first);
        }
    }
    let mut groups = vec![NameSet::new(); names.len()];
    for (member, name) in names.iter().enumerate() {
        groups[leader(&mut leaders, member)].insert(name);
    }
    groups.retain(|group| !group.is_empty());
    groups
}
