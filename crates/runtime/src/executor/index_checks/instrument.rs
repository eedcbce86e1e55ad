//! Finds the indices that need a check, and adds the predicates.

use warpwright_ir::{
    ArrayKind, Callable, Callables, Expr, Foreign, Item, Kernel, Name, Op, Result, Role, Scalar,
    Space, Statement, Target, Variable,
};
use warpwright_poly::{Constraint, Set};

use super::within::Within;
use super::{IndexChecks, Site};

impl IndexChecks {
    /// The checks of a linearized kernel, unless all its accesses are proved within bounds.
    pub(in crate::executor) fn new(
        kernel: &Kernel,
        callables: &Callables,
        target: Target,
    ) -> Result<Option<Self>> {
        let table = kernel.fresh_names().fresh("index_checks");
        let mut checks =
            Self { kernel: kernel.clone(), callables: callables.clone(), table, sites: Vec::new() };
        let (space, mut positions) = (Space::new(kernel), kernel.statement_positions());
        let runs = kernel.linearization.iter().flat_map(|items| items.iter());
        for position in runs
            .filter_map(|item| if let Item::Run(id) = item { positions.remove(id) } else { None })
        {
            let statement = &kernel.statements[position];
            let sites = &mut checks.sites;
            let mut walk = Walk {
                space: &space,
                target,
                table,
                statement,
                position,
                path: Vec::new(),
                predicates: Vec::new(),
                sites,
            };
            for (number, expr) in statement.exprs().enumerate() {
                walk.expr(expr)?;
                walk.predicates.extend(statement.predicates.get(number).cloned());
            }
            if walk.predicates.len() > statement.predicates.len() {
                checks.kernel.statements[position].predicates = walk.predicates;
            }
        }
        checks.kernel.args.insert(Variable::value(table, Some(Within::table_type())));
        checks.kernel.settings.preambles.push(Within::table_preamble(target));
        checks.callables.insert(Within::NAME.into(), Callable::Function(Foreign::new(Within)));
        Ok((!checks.sites.is_empty()).then_some(checks))
    }
}

/// Visits one statement's accesses in the order in which they are made.
struct Walk<'a> {
    space: &'a Space<'a>,
    target: Target,
    table: Name,
    statement: &'a Statement,
    position: usize,
    /// The conditions under which the expression at hand is evaluated.
    path: Vec<Expr>,
    /// The statement's own predicates, each after the checks that it needs.
    predicates: Vec<Expr>,
    sites: &'a mut Vec<Site>,
}

impl Walk<'_> {
    fn expr(&mut self, expr: &Expr) -> Result<()> {
        let (depth, not) =
            (self.path.len(), |condition: &Expr| Expr::node(Op::Not, [condition.clone()]));
        for (number, arg) in expr.args().iter().enumerate() {
            self.expr(arg)?;
            match (expr.op(), number) {
                (Some(Op::And), _) | (Some(Op::If), 0) => self.path.push(arg.clone()),
                (Some(Op::Or), _) => self.path.push(not(arg)),
                (Some(Op::If), 1) => self.path[depth] = not(&expr.args()[0]),
                _ => {}
            }
        }
        self.path.truncate(depth);
        match expr.own_name().and_then(|name| self.space.kernel().variable(name)) {
            // The indices of an image are not checked.
            Some(Variable { role: Role::Array { kind: ArrayKind::Image, .. }, .. })
                if self.target == Target::OpenCl =>
            {
                Ok(())
            }
            Some(array) if array.rank() != Some(0) || !expr.args().is_empty() => {
                self.access(array, expr)
            }
            _ => Ok(()),
        }
    }

    fn access(&mut self, array: &Variable, access: &Expr) -> Result<()> {
        let indices = access.args();
        if matches!(access.op(), Some(Op::FlatSubscript(_))) {
            self.check(array, access, None, self.widened(&indices[0]));
            return Ok(());
        }
        let Some(lengths) = (0..indices.len())
            .map(|axis| array.stored_length(axis))
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
        else {
            let wide: Vec<Expr> = indices.iter().map(|index| self.widened(index)).collect();
            self.check(array, access, None, array.position(&wide, false)?);
            return Ok(());
        };
        let points = self.points()?;
        for (axis, (index, length)) in indices.iter().zip(lengths).enumerate() {
            let from_first =
                index.clone() - array.base_index(axis).cloned().unwrap_or(Expr::Int(0));
            if self.proves(&points, &from_first, length) != Some(true) {
                self.check(array, access, Some(axis), self.widened(index));
            }
        }
        Ok(())
    }

    /// The points at which the access may be made. A predicate's own accesses come before it holds.
    fn points(&self) -> Result<Set> {
        let points =
            self.space.points(&self.statement.within)?.intersect(&self.space.kernel().assumptions);
        let conditions = self.predicates.iter().chain(&self.path);
        let affine = conditions
            .filter_map(|condition| condition.to_set_over(&|name| self.space.is_affine_name(name)));
        Ok(affine.fold(points, |points, holds| points.intersect(&holds)))
    }

    fn proves(&self, points: &Set, index: &Expr, length: &Expr) -> Option<bool> {
        let affine = |expr: &Expr| self.space.affine(expr);
        let (index, length) = (affine(index)?, affine(length)?);
        Some(
            points.implies(&Constraint::ge(&index, 0)).ok()?
                && points.implies(&Constraint::lt(index, length)).ok()?,
        )
    }

    fn check(&mut self, array: &Variable, access: &Expr, axis: Option<usize>, index: Expr) {
        let passes = Expr::call(
            Within::NAME,
            [Expr::Var(self.table), Expr::Int(self.sites.len() as i64), index],
        );
        let skips = self.path.iter().map(|condition| Expr::node(Op::Not, [condition.clone()]));
        self.predicates.push(if self.path.is_empty() {
            passes
        } else {
            Expr::node(Op::Or, skips.chain([passes]))
        });
        self.sites.push(Site {
            statement: self.position,
            access: access.clone(),
            array: array.name,
            axis,
        });
    }

    /// Lowering may compute an affine index in 64 bits, so its check must not wrap either.
    fn widened(&self, index: &Expr) -> Expr {
        let wide = |expr: Expr| Expr::node(Op::Cast(Scalar::Int64.into()), [expr]);
        if index.to_aff().is_none() {
            return wide(index.clone());
        }
        index.rewrite(&mut |part| if part.as_variable().is_some() { wide(part) } else { part })
    }
}
