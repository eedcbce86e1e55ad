//! Affine accesses out of bounds.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{
    Comparison, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Offset, Op, Result, Shared,
    Space, Statement, Variable,
};
use warpwright_poly::{Conj, Constraint, Set};

use super::evidence::{Witness, with_step};

/// A region in more parts than this counts as not known.
const MOST_PARTS: usize = 64;

/// Refuses an access that some iteration is sure to make outside its array's shape, and returns the
/// bounds that depend on arguments of which the loops and the assumptions say nothing.
pub(crate) fn check_bounds(space: &Space) -> Result<Vec<OpenBound>> {
    let (kernel, mut open) = (space.kernel(), Vec::new());
    if kernel.settings.options.skip_bounds_check {
        return Ok(open);
    }
    let mut regions = FxHashMap::<(&NameSet, &[Expr]), Region>::default();
    for statement in kernel.statements.iter() {
        // Each predicate is evaluated where those before it hold, and the rest where all do.
        for (position, expr) in statement.exprs().enumerate().filter(|(_, expr)| expr.depth() > 0) {
            let conditions = &statement.predicates[..position.min(statement.predicates.len())];
            let region = match regions.entry((&statement.within, conditions)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Region::of(space, &statement.within, conditions)?),
            };
            Checker { space, statement, open: &mut open }.expr(expr, region)?;
        }
    }
    Ok(open)
}

/// A bound on an index that holds for some values of the arguments, so each call must check it.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenBound {
    statement: Shared<Statement>,
    access: Expr,
    array: Name,
    /// The iterations that make the access.
    points: Set,
    /// What must hold in them. It is affine once the sizes are known.
    limit: Expr,
}

impl OpenBound {
    /// The arguments of `kernel` that decide it.
    pub fn arguments(&self, kernel: &Kernel) -> Vec<Name> {
        let names = self.limit.names().union(&self.points.names().into());
        names.iter().filter(|&name| kernel.args.contains(name)).collect()
    }

    /// Refuses sizes that break it. The size of an array is its number of elements.
    pub fn check(&self, kernel: &Kernel, size_of: &impl Fn(Name) -> Option<i64>) -> Result<()> {
        let arguments = self.arguments(kernel);
        let given = |&name: &Name| Some(Constraint::equal(name, size_of(name)?));
        let Some(given) = arguments.iter().map(given).collect::<Option<Conj>>() else {
            return Ok(());
        };
        let points = self.points.intersect_conj(&given);
        let size = |name| size_of(name).filter(|_| arguments.contains(&name)).map(Expr::Int);
        match self.limit.substitute(&size).to_set_over(&|_| true) {
            Some(within) if !points.is_subset(&within)? => {
                self.refusal(kernel, &points.subtract(&within)?).and_then(Err)
            }
            _ => Ok(()),
        }
    }

    /// The error for the points at which it does not hold.
    fn refusal(&self, kernel: &Kernel, outside: &Set) -> Result<Diagnostic> {
        let OpenBound { statement, access, array, .. } = self;
        let lengths = kernel.find_variable(*array)?.shape.axes().unwrap_or_default().iter();
        let shape: Vec<String> =
            lengths.map(|length| length.as_ref().map_or("?".into(), Expr::to_string)).collect();
        let fault = match shape.join(", ") {
            shape if shape.is_empty() => "is too short".into(),
            shape => format!("has the shape ({shape})"),
        };
        let message = format!("`{array}` {fault}, so `{access}` can be out of bounds");
        let mut error = statement.blame(Diagnostic::new(ErrorKind::Index, message));
        if let Some(witness) = Witness::find(outside)? {
            error = error.note(format!(
                "{} uses `{}`{}",
                witness.first(statement),
                witness.element(access),
                witness.arguments(kernel)
            ));
        }
        Ok(error)
    }
}

/// The iterations in which an expression is evaluated.
struct Region<'k> {
    /// `None` if they are not known exactly, so that no access can be shown to happen.
    points: Option<Set>,
    /// The indices already checked here, with their array and axis.
    checked: FxHashSet<(Name, usize, &'k Expr)>,
}

impl<'k> Region<'k> {
    fn of(space: &Space, loops: &NameSet, conditions: &[Expr]) -> Result<Region<'k>> {
        let points = space.points(loops)?.intersect(&space.kernel().assumptions);
        let mut is_exact = true;
        points.for_each_var(&mut |name| is_exact &= space.is_affine_name(name));
        let whole = Region { points: is_exact.then_some(points), checked: FxHashSet::default() };
        Ok(conditions
            .iter()
            .fold(whole, |region, condition| region.narrowed(space, condition, true)))
    }

    /// The part in which `condition` is `truth`.
    fn narrowed(&self, space: &Space, condition: &Expr, truth: bool) -> Region<'k> {
        let part = |points: &Set| {
            let holds = space.condition(condition)?;
            let narrowed =
                if truth { points.intersect(&holds) } else { points.subtract(&holds).ok()? };
            (narrowed.parts().len() <= MOST_PARTS).then_some(narrowed)
        };
        Region { points: self.points.as_ref().and_then(part), checked: FxHashSet::default() }
    }
}

struct Checker<'a, 'k> {
    space: &'a Space<'a>,
    statement: &'k Shared<Statement>,
    open: &'a mut Vec<OpenBound>,
}

impl<'k> Checker<'_, 'k> {
    fn expr(&mut self, expr: &'k Expr, region: &mut Region<'k>) -> Result<()> {
        let Some(op) = expr.op().filter(|_| region.points.is_some()) else { return Ok(()) };
        let args = expr.args();
        let has_access = |expr: &Expr| {
            expr.any(&mut |part| matches!(part.op(), Some(Op::Subscript(_) | Op::FlatSubscript(_))))
        };
        match op {
            Op::If | Op::And | Op::Or if !has_access(expr) => Ok(()),
            Op::If => {
                self.expr(&args[0], region)?;
                self.expr(&args[1], &mut region.narrowed(self.space, &args[0], true))?;
                self.expr(&args[2], &mut region.narrowed(self.space, &args[0], false))
            }
            Op::And | Op::Or => {
                let mut reached =
                    Region { points: region.points.clone(), checked: FxHashSet::default() };
                args.iter().try_for_each(|arg| {
                    self.expr(arg, &mut reached)?;
                    reached = reached.narrowed(self.space, arg, *op == Op::And);
                    Ok(())
                })
            }
            Op::SubArray(swept) => {
                let loops = self.statement.within.union(&swept.iter().copied().collect());
                let mut swept = Region::of(self.space, &loops, &self.statement.predicates)?;
                self.expr(&args[0], &mut swept)
            }
            // These only compute a position.
            Op::Call(name) if matches!(name.as_str(), "indexof" | "indexof_vec") => Ok(()),
            Op::Subscript(name) | Op::FlatSubscript(name) => {
                self.space
                    .kernel()
                    .variable(*name)
                    .map_or(Ok(()), |array| self.access(expr, array, region))?;
                args.iter().try_for_each(|arg| self.expr(arg, region))
            }
            _ => args.iter().try_for_each(|arg| self.expr(arg, region)),
        }
    }

    fn access(
        &mut self,
        access: &'k Expr,
        array: &Variable,
        region: &mut Region<'k>,
    ) -> Result<()> {
        let Some(points) = &region.points else { return Ok(()) };
        let is_flat = matches!(access.op(), Some(Op::FlatSubscript(_)));
        let lengths = array.shape.axes().filter(|_| !is_flat).unwrap_or_default();
        if (lengths.is_empty() || lengths.contains(&None))
            && region.checked.insert((array.name, usize::MAX, access))
        {
            self.open.extend(self.within_memory(access, array, points));
        }
        for (axis, (index, length)) in access.args().iter().zip(lengths).enumerate() {
            if let Some(length) =
                length.as_ref().filter(|_| region.checked.insert((array.name, axis, index)))
            {
                let offset = array
                    .base_index(axis)
                    .map_or_else(|| index.clone(), |base| index.clone() - base.clone());
                self.within_axis(access, array, points, &offset, length)?;
            }
        }
        Ok(())
    }

    /// Checks that `offset` lies in `0..length`, if it is affine.
    fn within_axis(
        &mut self,
        access: &Expr,
        array: &Variable,
        points: &Set,
        offset: &Expr,
        length: &Expr,
    ) -> Result<()> {
        let space = self.space;
        let Some(form) = space.affine(offset) else { return Ok(()) };
        let holds = |limit: &Constraint| {
            Ok::<_, Diagnostic>(limit.as_truth() == Some(true) || points.implies(limit)?)
        };
        let below =
            |length: &Expr| space.affine(length).map(|length| Constraint::lt(&form, length));
        let end = below(length);
        // An inferred length may be the `max` of several, one of which is this access's own.
        let is_greatest = length.callee().is_some_and(|name| name.as_str() == "max");
        let mut ends = length.args().iter().filter(|_| is_greatest).filter_map(below);
        if end.is_none() && self.is_sized(length) && !ends.any(|end| holds(&end).unwrap_or(false)) {
            let limit = offset.clone().compare(Comparison::Less, length.clone());
            self.open.push(self.bound(access, array, points, limit));
        }
        for limit in [Constraint::ge(&form, 0)].into_iter().chain(end) {
            if !holds(&limit)? {
                self.defer(access, array, points, limit.into())?;
            }
        }
        Ok(())
    }

    /// That an affine `access` lies in the memory of a dense array, whose axes do not tell.
    fn within_memory(&self, access: &Expr, array: &Variable, points: &Set) -> Option<OpenBound> {
        let is_dense = array.axes.is_none() && array.offset == Offset::At(Expr::Int(0));
        if !is_dense || !access.args().iter().all(|index| self.space.affine(index).is_some()) {
            return None;
        }
        let position = match access.op()? {
            Op::FlatSubscript(_) => access.args()[0].clone(),
            _ => array.position(access.args(), false).ok()?,
        };
        let size = match array.as_temporary() {
            Some(_) => array.storage_size().ok().filter(|size| self.is_sized(size))?,
            None => Expr::Var(array.name),
        };
        let is_known = self.is_sized(&position);
        let sides = [
            position.clone().compare(Comparison::GreaterEqual, Expr::Int(0)),
            position.compare(Comparison::Less, size),
        ];
        is_known.then(|| self.bound(access, array, points, Expr::node(Op::And, sides)))
    }

    /// Whether the statement's loops and a call's sizes decide `expr`.
    fn is_sized(&self, expr: &Expr) -> bool {
        expr.names().iter().all(|name| self.space.is_affine_name(name))
    }

    fn bound(&self, access: &Expr, array: &Variable, points: &Set, limit: Expr) -> OpenBound {
        let (statement, access) = (self.statement.clone(), access.clone());
        OpenBound { statement, access, array: array.name, points: points.clone(), limit }
    }

    /// Leaves `limit` to the calls, unless the kernel itself relates all that it depends on.
    fn defer(&mut self, access: &Expr, array: &Variable, points: &Set, limit: Set) -> Result<()> {
        let bound = self.bound(access, array, points, Expr::from_set(&limit));
        let kernel = self.space.kernel();
        if bound.arguments(kernel).into_iter().any(|name| !bound.points.mentions(name)) {
            self.open.push(bound);
            return Ok(());
        }
        Err(with_step(
            bound.refusal(kernel, &points.subtract(&limit)?)?,
            kernel,
            &bound.access.names(),
        )
        .help("correct the index or the shape, or rule these sizes out with `assumptions`"))
    }
}
