//! Turning reductions into statements.

mod family;
mod operation;
mod rows;
mod scan;
mod shuffles;
mod stages;

use warpwright_ir::typed::{KernelScope, Literals, elaborate, widened_term};
use warpwright_ir::{
    Action, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Op, Reduction,
    ReductionOp, Result, Scalar, Shared, Space, Statement, Type, expand_rules, infer_kernel_types,
};
use warpwright_poly::Constraint;

use self::family::{Family, Output};
use self::operation::{IS_A_TERM, NO_INDEX};
pub use self::shuffles::shuffled_lanes;
use crate::helpers::extend_waivers;

/// Which reductions [`realize_reduction`] takes, and what it may make of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReductionOptions {
    /// The ids of the statements to change; `None` is all.
    pub statements: Option<NameSet>,
    /// Refuse a reduction whose type is not known yet.
    pub require_types: bool,
    /// Whether triangular reductions become scans.
    pub scans: Scans,
    /// The loop along which a scan advances, instead of the one that bounds it.
    pub sweep: Option<Name>,
}

/// When a reduction becomes a scan, which reuses its result from the previous iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scans {
    /// Never.
    #[default]
    Never,
    /// Wherever that gives the same result.
    WherePossible,
    /// Always; any other reduction is refused.
    Always,
}

/// The kernel with statements in place of its reductions, and with its rules expanded.
pub fn realize_reduction(
    kernel: &Kernel,
    callables: &Callables,
    options: &ReductionOptions,
) -> Result<Kernel> {
    let known = [options.sweep.map(|sweep| kernel.find_loop(sweep))].into_iter().flatten();
    let named = options.statements.iter().flatten().map(|id| kernel.find_statement(id));
    known.chain(named).try_for_each(|found| found.map(drop))?;
    let in_rules = kernel.rules.values().any(|rule| rule.body.has_reduction());
    if !in_rules && !kernel.statements.iter().any(|statement| has_reduction(statement)) {
        return Ok(kernel.clone());
    }
    let untyped = expand_rules(kernel)?;
    let typed = infer_kernel_types(&untyped, callables)?;
    let space = Space::new(&typed);
    let mut output = Output::new(typed.clone());
    let mut statements = Vec::with_capacity(typed.statements.len());
    let mut relatives = NameMap::<Vec<Name>>::default();
    for statement in typed.statements.iter() {
        let is_chosen = options.statements.as_ref().is_none_or(|ids| ids.contains(statement.id));
        if !is_chosen || !has_reduction(statement) {
            statements.push(statement.clone());
            continue;
        }
        let family = Family::new(&space, &mut output, statement);
        let members = Realizer { family, callables, options }
            .realize()
            .map_err(|error| statement.blame(error))?;
        relatives.insert(statement.id, members.iter().map(|member| member.id).collect());
        statements.extend(members.into_iter().map(Shared::from));
    }
    extend_waivers(&mut statements, &relatives);
    output.kernel.statements = statements.into();
    Ok(output.kernel)
}

/// Refuses a sum that was realized without a type, and whose terms turn out to be halves. Those
/// are added up in `float32`, which takes other statements.
pub(crate) fn check_late_types(kernel: &Kernel) -> Result<()> {
    let start = operation::truth(false);
    for statement in kernel.statements.iter().filter(|own| own.value() == Some(&start)) {
        let mut types = statement.written().filter_map(|name| kernel.temporaries.get(name)?.dtype);
        if let Some(ty) = types.find(|ty| ty.element().is_some_and(Scalar::is_half)) {
            let message = format!("a sum of {ty} was realized before its type was known");
            return Err(statement.blame(
                Diagnostic::new(ErrorKind::Type, message)
                    .help("give the arguments' types first, with `add_dtypes`"),
            ));
        }
    }
    Ok(())
}

fn has_reduction(statement: &Statement) -> bool {
    statement.exprs().any(Expr::has_reduction)
}

/// Where an expression is evaluated.
#[derive(Clone)]
struct Place {
    /// The loops around it, reduced ones too.
    loops: NameSet,
    /// The conditions under which it is reached.
    guards: Vec<Expr>,
    literals: Literals,
}

impl Place {
    fn inside(&self, loops: &[Name]) -> Place {
        Place { loops: self.loops.iter().chain(loops.iter().copied()).collect(), ..self.clone() }
    }

    fn under(&self, guard: Expr) -> Place {
        Place { guards: self.guards.iter().cloned().chain([guard]).collect(), ..self.clone() }
    }

    fn with_literals(&self, literals: Literals) -> Place {
        Place { literals, ..self.clone() }
    }
}

/// Realizes the reductions of one statement.
struct Realizer<'a> {
    family: Family<'a>,
    callables: &'a Callables,
    options: &'a ReductionOptions,
}

impl Realizer<'_> {
    /// The statements that replace the original. The last has its id.
    fn realize(mut self) -> Result<Vec<Statement>> {
        let mut statement = self.family.original.clone();
        let mut place = Place {
            loops: statement.within.clone(),
            guards: Vec::new(),
            literals: Literals::Meeting(None),
        };
        for predicate in &mut statement.predicates {
            *predicate = self.lift(predicate, &place)?;
            place.guards.push(predicate.clone());
        }
        let kernel = self.family.space.kernel();
        let stored = statement.written().next().and_then(|name| kernel.variable(name)?.dtype);
        let value_place = place.with_literals(stored.map_or(place.literals, Literals::assigned_to));
        match &mut statement.action {
            Action::Assign { value, .. } => *value = self.lift(value, &value_place)?,
            Action::Call { value, .. } if matches!(value.op(), Some(Op::Reduce(_))) => {
                *value = Expr::tuple(self.lift_members(value, &value_place)?);
            }
            Action::Call { value, .. } => *value = self.lift(value, &value_place)?,
            _ => {}
        }
        for expr in statement.exprs_mut() {
            *expr = self.lift(expr, &place)?;
        }
        self.family.finish(statement)
    }

    /// `expr` with the result of each reduction in its place.
    fn lift(&mut self, expr: &Expr, place: &Place) -> Result<Expr> {
        let Some(op) = expr.op().filter(|_| expr.has_reduction()) else { return Ok(expr.clone()) };
        let mut place = match op {
            Op::Reduce(reduction) => {
                let members = self.lift_members(expr, place)?;
                return <[Expr; 1]>::try_from(members).map(|[only]| only).map_err(|members| {
                    let message = format!(
                        "`{}` gives {} values where one is wanted",
                        reduction.op,
                        members.len()
                    );
                    Diagnostic::new(ErrorKind::Type, message)
                        .help("give it a statement of its own, with an assignee for each")
                });
            }
            Op::If => {
                let condition = self.lift(&expr.args()[0], place)?;
                let then = self.lift(&expr.args()[1], &place.under(condition.clone()))?;
                let otherwise = self.lift(&expr.args()[2], &place.under(condition.negation()))?;
                return Ok(expr.rebuilt(Op::If, [condition, then, otherwise]));
            }
            Op::Cast(ty) => place.with_literals(Literals::assigned_to(*ty)),
            Op::Subscript(_) | Op::FlatSubscript(_) => place.with_literals(Literals::Meeting(None)),
            _ => place.clone(),
        };
        expr.try_map_args(|arg| {
            let arg = self.lift(arg, &place)?;
            match op {
                Op::And => place.guards.push(arg.clone()),
                Op::Or => place.guards.push(arg.negation()),
                _ => {}
            }
            Ok(arg)
        })
    }

    /// The members of the result of `expr`, if it is a reduction; otherwise `expr` alone.
    fn lift_members(&mut self, expr: &Expr, place: &Place) -> Result<Vec<Expr>> {
        let mut members = self.lift_marked(expr, place)?;
        if matches!(expr.op(), Some(Op::Reduce(reduction)) if reduction.op.finds_index()) {
            members.truncate(2);
        }
        Ok(members)
    }

    /// [`Realizer::lift_members`], and the member that marks the terms of `argmin`, if it has one.
    fn lift_marked(&mut self, expr: &Expr, place: &Place) -> Result<Vec<Expr>> {
        let Some(Op::Reduce(reduction)) = expr.op() else {
            return Ok(vec![self.lift(expr, place)?]);
        };
        if let Some(shared) = reduction.loops.iter().find(|&&name| place.loops.contains(name)) {
            return Err(Diagnostic::error(format!(
                "`{shared}` is reduced over inside that same loop"
            ))
            .help("give the reduction a loop of its own"));
        }
        if reduction.loops.is_empty() {
            return Ok(self.terms(reduction, expr.args(), place)?.0);
        }
        for &name in &reduction.loops {
            self.family.output.kernel.edit_loop(name, |entry| entry.reduced = true);
        }
        if self.options.scans != Scans::Never {
            match self.find_scan(reduction, expr.args(), place)? {
                Ok(scan) => return self.scan(reduction, expr.args(), place, &scan),
                Err(reason) if self.options.scans == Scans::Always => {
                    let message =
                        format!("`{:.80}` cannot become a scan: {reason}", expr.to_string());
                    return Err(Diagnostic::new(ErrorKind::NotTriangular, message)
                        .help("use `automagic_scans_ok` to leave such reductions as they are"));
                }
                Err(_) => {}
            }
        }
        self.reduce(reduction, expr.args(), place)
    }

    /// The members of one term, free of reductions, and the type of each member of the result.
    fn terms(
        &mut self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
    ) -> Result<(Vec<Expr>, Vec<Option<Type>>)> {
        // The parts of a split `argmin` may be empty, so their marks are passed on.
        let is_split = reduction.op.finds_index()
            && matches!(args, [only] if matches!(only.op(), Some(Op::Reduce(inner)) if inner.op == reduction.op));
        let mut terms = match args {
            [only] if is_split => self.lift_marked(only, place)?,
            [only] => self.lift_members(only, place)?,
            _ => args.iter().map(|arg| self.lift(arg, place)).collect::<Result<_>>()?,
        };
        let mut mark = if is_split { terms.drain(2..).next() } else { None };
        operation::check_arity(&reduction.op, terms.len())?;
        let scope = KernelScope { kernel: &self.family.output.kernel, callables: self.callables };
        let whole = Expr::node(Op::Reduce(Box::new(reduction.clone())), terms.iter().cloned());
        let mut types: Vec<_> = match elaborate(&scope, &whole, place.literals) {
            Ok(value) => {
                let has_halves =
                    value.any(&mut |part| part.ty.element().is_some_and(Scalar::is_half));
                if has_halves && reduction.op == ReductionOp::Sum && !reduction.loops.is_empty() {
                    terms[0] = widened_term(&scope, &terms[0], place.literals)?;
                }
                value.args.iter().map(|member| Some(member.ty)).collect()
            }
            Err(error)
                if *error.kind() == ErrorKind::TypeInference && !self.options.require_types =>
            {
                vec![None; terms.len()]
            }
            Err(error) => return Err(error),
        };
        if reduction.op.finds_index()
            && !is_split
            && self.may_be_no_index(&terms[1], types[1], place)
        {
            mark = Some(IS_A_TERM.0);
        }
        types.extend(mark.is_some().then_some(Some(IS_A_TERM.1.into())));
        terms.extend(mark);
        Ok((terms, types))
    }

    /// Whether a term's `index` may be taken for that of no terms, and so lose a tie that it should win.
    fn may_be_no_index(&self, index: &Expr, ty: Option<Type>, place: &Place) -> bool {
        let space = self.family.space;
        let is_avoided = |index| {
            let points = space.points(&place.loops).ok()?.intersect(&space.kernel().assumptions);
            points.intersect(&Constraint::equal(index, NO_INDEX).into()).is_empty().ok()
        };
        !ty.and_then(Type::as_scalar).is_some_and(Scalar::is_unsigned)
            && space.affine(index).and_then(is_avoided) != Some(true)
    }
}
