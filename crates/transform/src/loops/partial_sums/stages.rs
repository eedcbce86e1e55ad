//! The statements that compute partial results, and the memory that holds those.

use warpwright_ir::edit::Replacement;
use warpwright_ir::typed::{KernelScope, Literals, Operation, Value, elaborate, widened_term};
use warpwright_ir::{
    Action, AddressSpace, Callables, Diagnostic, Expr, Kernel, Name, NameSet, Op, Reduction,
    ReductionOp, Result, Shape, Space, Statement, Type, Variable,
};
use warpwright_poly::{Aff, Domain, Set};

use crate::names::unused_name;

/// The first stage of one reduction.
pub(super) struct Stage {
    pub id: Name,
    /// The statement that the reduction was in. It names the buffers in its place until they connect.
    pub user: Name,
    /// That statement's loops, in the order of its assignee's axes.
    pub loops: Vec<Name>,
    op: ReductionOp,
    /// One for each member of the result.
    buffers: Vec<Name>,
}

/// Moves each reduction over `name` to a statement of its own, in the same loops.
pub(super) fn add(kernel: &mut Kernel, callables: &Callables, name: Name) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for position in 0..kernel.statements.len() {
        let user = kernel.statements[position].clone();
        if !user.reduced_loops().contains(name) {
            continue;
        }
        let stored = user.written().next().and_then(|name| kernel.variable(name)?.dtype);
        let literals = stored.map_or(Literals::Meeting(None), Literals::assigned_to);
        let mut lifter = Lifter { kernel, callables, name, user: &user, stages: &mut stages };
        let mut changed = (*user).clone();
        if let Action::Assign { value, .. } | Action::Call { value, .. } = &mut changed.action {
            *value = lifter.lift(value, literals).map_err(|error| user.blame(error))?;
        }
        if changed.reduced_loops().contains(name) {
            let message = format!(
                "the reduction over `{name}` is inside another reduction, a choice, an index or a condition"
            );
            return Err(user.blame(Diagnostic::error(message).help("store it in a temporary")));
        }
        kernel.statements[position] = changed.into();
    }
    if stages.is_empty() {
        return Err(Diagnostic::error(format!("no reduction runs over `{name}`")));
    }
    Ok(stages)
}

struct Lifter<'a> {
    kernel: &'a mut Kernel,
    callables: &'a Callables,
    name: Name,
    user: &'a Statement,
    stages: &'a mut Vec<Stage>,
}

impl Lifter<'_> {
    /// `expr` with a buffer's name for each of the reductions that it always evaluates.
    fn lift(&mut self, expr: &Expr, literals: Literals) -> Result<Expr> {
        match expr.op().filter(|_| expr.has_reduction()) {
            Some(Op::Reduce(reduction)) if reduction.loops.contains(&self.name) => {
                self.stage(expr, reduction, literals)
            }
            None
            | Some(Op::Reduce(_) | Op::If | Op::And | Op::Or)
            | Some(Op::Subscript(_) | Op::FlatSubscript(_)) => Ok(expr.clone()),
            Some(Op::Cast(ty)) => {
                expr.try_map_args(|arg| self.lift(arg, Literals::assigned_to(*ty)))
            }
            Some(_) => expr.try_map_args(|arg| self.lift(arg, literals)),
        }
    }

    fn stage(&mut self, expr: &Expr, reduction: &Reduction, literals: Literals) -> Result<Expr> {
        if matches!(reduction.op, ReductionOp::Segmented(_)) {
            let message = format!("`{}` depends on the order of its terms", reduction.op);
            return Err(Diagnostic::error(message).help("use `split_iname`"));
        }
        let scope = KernelScope { kernel: self.kernel, callables: self.callables };
        let types = member_types(&elaborate(&scope, expr, literals)?);
        let value = match reduction.op {
            ReductionOp::Sum => expr.try_map_args(|term| widened_term(&scope, term, literals))?,
            _ => expr.clone(),
        };
        let buffers: Vec<Name> = types.into_iter().map(|ty| self.declare(ty)).collect();
        let action = match buffers[..] {
            [only] => Action::Assign { assignee: only.into(), value, atomicity: None },
            _ => Action::Call { assignees: buffers.iter().map(|&it| it.into()).collect(), value },
        };
        let id = self.kernel.fresh_ids().fresh(&format!("{}_partial", self.user.id));
        let first = Statement {
            id,
            action,
            within_is_final: true,
            depends_on_is_final: true,
            groups: NameSet::new(),
            conflicts_with_groups: NameSet::new(),
            ..self.user.clone()
        };
        self.kernel.statements.push(first.into());
        let stand_in = buffers[0].into();
        let (user, loops, op) = (self.user.id, self.loops_by_axis(), reduction.op.clone());
        self.stages.push(Stage { id, user, loops, op, buffers });
        Ok(stand_in)
    }

    fn declare(&mut self, ty: Type) -> Name {
        let name = unused_name(self.kernel, &format!("{}_parts", self.user.id));
        let space = Some(AddressSpace::Global);
        self.kernel.temporaries.insert(Variable::temporary(name, Some(ty), Shape::of([]), space));
        name
    }

    fn loops_by_axis(&self) -> Vec<Name> {
        let indices = self.user.assignees().first().map_or(&[][..], Expr::args);
        let mut loops: Vec<Name> =
            self.kernel.domains.loops().filter(|&name| self.user.within.contains(name)).collect();
        loops.sort_by_key(|&name| indices.iter().position(|index| index.mentions(name)));
        loops
    }
}

impl Stage {
    /// Makes the first stage store one result for each `part`, and its user reduce them.
    pub fn connect(
        &self,
        kernel: &mut Kernel,
        reduced: Name,
        part: Name,
        copies: &[Replacement],
    ) -> Result<()> {
        let (first, user) = (kernel.find_statement(self.id)?, kernel.find_statement(self.user)?);
        let statement = &mut kernel.statements[first];
        statement.within.insert(part);
        if let Action::Assign { value, .. } | Action::Call { value, .. } = &mut statement.action
            && let Some(Op::Reduce(reduction)) = value.op()
        {
            let loops = reduction.loops.iter().copied().filter(|&name| name != part).collect();
            let op = Op::Reduce(Box::new(Reduction { loops, ..(**reduction).clone() }));
            *value = value.rebuilt(op, value.args().iter().cloned());
        }
        let fold = unused_name(kernel, &format!("{reduced}_fold"));
        let copy_of = |name| copies.iter().find(|copy| copy.old[0].0 == name).map(|it| it.new[0]);
        // Each loop of the first stage, with its counterpart in the second.
        let pairs: Vec<(Name, Name)> = std::iter::once((part, fold))
            .chain(self.loops.iter().filter_map(|&name| Some((copy_of(name)?, name))))
            .collect();
        let counterpart = |name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1);

        let space = Space::new(kernel);
        let (mut indices, mut lengths) = (Vec::new(), Vec::new());
        for &(name, _) in &pairs {
            let extent = space.extent(name)?;
            indices.push(Expr::from_aff(&(Aff::var(name) - &extent.first)));
            lengths.push(crate::loops::tightest_length(&extent));
        }
        // The index that an empty part leaves would pass for a term's, so such parts are left out.
        let statement = &kernel.statements[first];
        let inner =
            if self.op.finds_index() { own_reduced_loops(statement) } else { NameSet::new() };
        let mut points = Set::clone(&*space.points(&statement.within.union(&inner))?);
        if !inner.is_empty() {
            points = points.project_out(&inner)?;
        }
        let set = points.substitute(&|name| counterpart(name).map(Aff::var));
        kernel.domains.push(Domain { dims: vec![fold], set });
        for &buffer in &self.buffers {
            if let Some(variable) = kernel.temporaries.get_mut(buffer) {
                variable.shape = Shape::of(lengths.iter().cloned());
            }
        }

        let element = |name| Expr::subscript(name, indices.iter().cloned());
        kernel.statements[first]
            .substitute(&|name| self.buffers.contains(&name).then(|| element(name)));
        let stored = |&name| element(name).substitute(&|name| counterpart(name).map(Expr::Var));
        let over_parts = Reduction { op: self.op.clone(), loops: vec![fold], simultaneous: false };
        let total = Expr::node(Op::Reduce(Box::new(over_parts)), self.buffers.iter().map(stored));
        kernel.statements[user]
            .substitute(&|name| (name == self.buffers[0]).then(|| total.clone()));
        Ok(())
    }
}

/// The loops of the reduction that is the value of `statement`, and of those that it was split into.
fn own_reduced_loops(statement: &Statement) -> NameSet {
    let (mut loops, mut rest, mut op) = (NameSet::new(), statement.value(), None);
    while let Some(value) = rest
        && let Some(Op::Reduce(reduction)) = value.op()
        && *op.get_or_insert(&reduction.op) == &reduction.op
    {
        loops.extend(reduction.loops.iter().copied());
        rest = value.args().first().filter(|_| value.args().len() == 1);
    }
    loops
}

/// The type of each member of a reduction's result. A reduction of tuples may hold another.
fn member_types(reduction: &Value) -> Vec<Type> {
    match &reduction.args[..] {
        [inner @ Value { op: Operation::Reduce(_), args, .. }] if args.len() > 1 => {
            member_types(inner)
        }
        members => members.iter().map(|member| member.ty).collect(),
    }
}
