//! Affine accesses out of bounds.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Offset, Op, Result, Shared, Space,
    Statement, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};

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
    limit: Constraint,
}

impl OpenBound {
    /// The arguments of `kernel` that decide it.
    pub fn arguments(&self, kernel: &Kernel) -> Vec<Name> {
        let mut names = self.points.intersect(&self.limit.clone().into()).names();
        names.retain(|&name| kernel.args.contains(name));
        names
    }

    /// Refuses sizes that break it. The size of an array without a shape is its length.
    pub fn check(&self, kernel: &Kernel, size_of: &impl Fn(Name) -> Option<i64>) -> Result<()> {
        let arguments = self.arguments(kernel);
        let given = |&name: &Name| Some(Constraint::equal(name, size_of(name)?));
        let Some(given) = arguments.iter().map(given).collect::<Option<Conj>>() else {
            return Ok(());
        };
        let points = self.points.intersect_conj(&given);
        if points.implies(&self.limit)? {
            return Ok(());
        }
        self.refusal(kernel, &points).and_then(Err)
    }

    /// The error for those of `points` at which it does not hold.
    fn refusal(&self, kernel: &Kernel, points: &Set) -> Result<Diagnostic> {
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
        if let Some(witness) = Witness::find(&points.subtract(&self.limit.clone().into())?)? {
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
            let holds = condition.to_set_over(&|name| space.is_affine_name(name))?;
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
        let has_access =
            |expr: &Expr| expr.any(&mut |part| matches!(part.op(), Some(Op::Subscript(_))));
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
            Op::Call(name) if name.starts_with("indexof") => Ok(()),
            Op::Subscript(name) => {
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
        let Some(lengths) = array.shape.axes() else {
            if let Some(limit) = self.within_memory(access, array)
                && region.checked.insert((array.name, 0, access))
            {
                self.defer(access, array, points, limit)?;
            }
            return Ok(());
        };
        let space = self.space;
        let affine = |expr: &Expr| expr.to_aff_over(&|name| space.is_affine_name(name));
        for (axis, (index, length)) in access.args().iter().zip(lengths).enumerate() {
            let Some(length) =
                length.as_ref().filter(|_| region.checked.insert((array.name, axis, index)))
            else {
                continue;
            };
            let base = array.base_index(axis).map_or(Some(Aff::constant(0)), affine);
            let Some(offset) = affine(index).zip(base).map(|(index, base)| index - base) else {
                continue;
            };
            let limits = [
                Some(Constraint::ge(&offset, 0)),
                affine(length).map(|length| Constraint::lt(&offset, length)),
            ];
            for limit in limits.into_iter().flatten() {
                if limit.as_truth() != Some(true) && !points.implies(&limit)? {
                    self.defer(access, array, points, limit)?;
                }
            }
        }
        Ok(())
    }

    /// That an affine `access` ends before a plain argument without a shape does.
    fn within_memory(&self, access: &Expr, array: &Variable) -> Option<Constraint> {
        let [index] = access.args() else { return None };
        let index = index.to_aff_over(&|name| self.space.is_affine_name(name))?;
        let is_plain = array.axes.is_none() && array.offset == Offset::At(Expr::Int(0));
        (is_plain && array.as_temporary().is_none()).then(|| Constraint::lt(index, array.name))
    }

    /// Leaves `limit` to the calls, unless the kernel itself relates all that it depends on.
    fn defer(
        &mut self,
        access: &Expr,
        array: &Variable,
        points: &Set,
        limit: Constraint,
    ) -> Result<()> {
        let (statement, access) = (self.statement.clone(), access.clone());
        let bound =
            OpenBound { statement, access, array: array.name, points: points.clone(), limit };
        let kernel = self.space.kernel();
        if bound.arguments(kernel).into_iter().any(|name| !bound.points.mentions(name)) {
            self.open.push(bound);
            return Ok(());
        }
        Err(with_step(bound.refusal(kernel, &bound.points)?, kernel, &bound.access.names())
            .help("correct the index or the shape, or rule these sizes out with `assumptions`"))
    }
}
