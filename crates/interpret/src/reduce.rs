//! Reductions: how terms combine, and which reductions must run inside other statements' loops.

use rustc_hash::FxHashSet;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{
    Action, Constant, Diagnostic, FreshNames, Kernel, Name, NameMap, NameSet, ReductionOp, Result,
    Scalar, Shared, Statement, Type,
};

use crate::arithmetic::{Wide, add, multiply};
use crate::copies::Axis;
use crate::functions::{beats, extreme};
use crate::memory::Datum;
use crate::plan::{Task, Work};

/// The result of a reduction over no terms: one datum for each of `operands`.
pub(crate) fn neutral(op: &ReductionOp, operands: &[Value]) -> Result<Vec<Datum>> {
    let filled = |position: usize, number: &dyn Fn(Scalar) -> Wide| {
        let ty = operands.get(position).map_or(Type::BOOL, |operand| operand.ty);
        let scalar = ty.element().unwrap_or(Scalar::Bool);
        Datum::from_lanes(ty, |_| number(scalar).rounded(scalar))
    };
    let highest =
        |ty: Scalar| ty.limits().map_or(Wide::Float(f64::INFINITY), |(_, most)| Wide::Whole(most));
    let lowest = |ty: Scalar| {
        ty.limits().map_or(Wide::Float(f64::NEG_INFINITY), |(least, _)| Wide::Whole(least))
    };
    Ok(match op {
        ReductionOp::Sum | ReductionOp::Any => vec![filled(0, &|_| Wide::Whole(0))],
        ReductionOp::Product | ReductionOp::All => vec![filled(0, &|_| Wide::Whole(1))],
        ReductionOp::Min => vec![filled(0, &highest)],
        ReductionOp::Max => vec![filled(0, &lowest)],
        ReductionOp::ArgMin => vec![filled(0, &highest), filled(1, &|_| Wide::Whole(-1))],
        ReductionOp::ArgMax => vec![filled(0, &lowest), filled(1, &|_| Wide::Whole(-1))],
        ReductionOp::Segmented(inner) => {
            [neutral(inner, operands)?, vec![filled(1, &|_| Wide::Whole(0))]].concat()
        }
        ReductionOp::Foreign(op) => {
            return Err(Diagnostic::error(format!(
                "the interpreter cannot run the reduction `{op:?}`"
            )));
        }
    })
}

/// Adds `term` to `total`. Among equal extremes the lowest index wins, whatever the order of terms.
pub(crate) fn combine(
    op: &ReductionOp,
    ty: Type,
    total: &mut Option<Vec<Datum>>,
    term: Vec<Datum>,
) {
    let Some(total) = total else { return *total = Some(term) };
    let scalar = ty.element().unwrap_or(Scalar::Bool);
    match op {
        ReductionOp::ArgMin | ReductionOp::ArgMax => {
            let which = if *op == ReductionOp::ArgMin { Builtin::Min } else { Builtin::Max };
            let (new, old) = (term[0].lane(scalar, 0), total[0].lane(scalar, 0));
            if beats(which, new, old)
                || (!beats(which, old, new) && term[1].as_index() < total[1].as_index())
            {
                *total = term;
            }
        }
        ReductionOp::Segmented(_) if term[1].is_true() => {
            let flags = total[1].as_index().zip(term[1].as_index());
            *total = term;
            flags
                .into_iter()
                .for_each(|(old, new)| total[1] = Datum::Number(Constant::Int(old | new)));
        }
        _ => {
            total[0] = Datum::from_lanes(ty, |lane| {
                step(op, scalar, total[0].lane(scalar, lane), term[0].lane(scalar, lane))
            })
        }
    }
}

fn step(op: &ReductionOp, ty: Scalar, total: Constant, term: Constant) -> Constant {
    match op {
        ReductionOp::Segmented(inner) => step(inner, ty, total, term),
        ReductionOp::Product => multiply(ty, total, term),
        ReductionOp::Min | ReductionOp::All => extreme(Builtin::Min, total, term),
        ReductionOp::Max | ReductionOp::Any => extreme(Builtin::Max, total, term),
        _ => add(ty, total, term),
    }
}

/// Gives a task of its own to each reduction over a sequential loop that holds other statements, so
/// that it sees what they write in each iteration. Its statement then reads the total by name.
pub(crate) struct Staging {
    shared_loops: FxHashSet<Name>,
    names: FreshNames,
    /// The kernel with a statement for each task, for finding their order.
    pub ordered: Kernel,
    pub tasks: NameMap<Task>,
    pub staged: NameMap<(NameSet, Value)>,
}

impl Staging {
    pub fn new(kernel: &Kernel) -> Staging {
        let within = kernel.statements.iter().flat_map(|statement| &statement.within);
        let mut names = kernel.fresh_names();
        kernel.statements.iter().for_each(|statement| _ = names.take(statement.id));
        Staging {
            shared_loops: within.filter(|&name| Axis::of(kernel, name).is_none()).collect(),
            names,
            ordered: Kernel { statements: Shared::default(), ..kernel.clone() },
            tasks: NameMap::default(),
            staged: NameMap::default(),
        }
    }

    pub fn add(&mut self, statement: &Shared<Statement>, task: Option<Task>) {
        let mut stand_in = statement.clone();
        if let Some(mut task) = task {
            let mut conditions = Vec::new();
            for predicate in &mut task.predicates {
                self.stage(predicate, statement, &mut stand_in, &conditions);
                conditions.push(predicate.clone());
            }
            for value in task.work.values_mut() {
                self.stage(value, statement, &mut stand_in, &conditions);
            }
            self.tasks.insert(statement.id, task);
        }
        self.ordered.statements.push(stand_in);
    }

    /// `user` stands for the task that evaluates `value`, which it does where `conditions` hold.
    fn stage(
        &mut self,
        value: &mut Value,
        source: &Shared<Statement>,
        user: &mut Shared<Statement>,
        conditions: &[Value],
    ) {
        let is_shared = |part: &Value| match &part.op {
            Operation::Reduce(reduction) => {
                reduction.loops.iter().any(|name| self.shared_loops.contains(name))
            }
            _ => false,
        };
        if !value.any(&mut { is_shared }) {
            return;
        }
        let Operation::Reduce(reduction) = &value.op else {
            for position in 0..value.args.len() {
                let conditions = [conditions, &conditions_on(value, position)].concat();
                self.stage(&mut value.args[position], source, user, &conditions);
            }
            return;
        };
        let name = self.names.fresh(&format!("{}_terms", source.id));
        let mut stand_in = user.clone();
        (stand_in.id, stand_in.action) = (name, Action::Nop);
        stand_in.within.extend(reduction.loops.iter().copied());
        let mut reduction = std::mem::replace(value, Value::variable(value.ty, name));
        for term in &mut reduction.args {
            self.stage(term, source, &mut stand_in, conditions);
        }
        self.staged.insert(name, (user.within.clone(), reduction.clone()));
        let (statement, within) = (source.clone(), stand_in.within.clone());
        self.tasks.insert(
            name,
            Task {
                statement,
                within,
                predicates: conditions.to_vec(),
                work: Work::Accumulate { name, reduction },
            },
        );
        self.ordered.statements.push(stand_in);
        user.depends_on.insert(name);
    }
}

/// What must hold for `value` to evaluate its operand at `position`.
fn conditions_on(value: &Value, position: usize) -> Vec<Value> {
    let not = |condition: &Value| Value::new(Type::BOOL, Operation::Not, [condition.clone()]);
    match (&value.op, position) {
        (Operation::And, _) | (Operation::Select, 1) => value.args[..position].to_vec(),
        (Operation::Or, _) => value.args[..position].iter().map(not).collect(),
        (Operation::Select, 2) => vec![not(&value.args[0])],
        _ => Vec::new(),
    }
}
