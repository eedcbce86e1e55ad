//! `diff_kernel`: a kernel's derivatives, in forward mode.
//!
//! New outermost loops run over the elements of the argument. In each iteration the kernel runs as
//! before, and beside each assignment that depends on the argument stands its derivative.

mod derivative;
mod needs;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Action, AddressSpace, ArrayKind, Comparison, Diagnostic, ErrorKind, Expr, FreshNames, Kernel,
    Name, NameMap, NameSet, Op, Reduction, Result, Role, Shape, Shared, Statement, Temporary,
    Variable, expand_rules,
};
use warpwright_poly::{Conj, Constraint, Domain};

use self::derivative::{Slope, derivative};
use self::needs::{check_repeatable, pruned};
use crate::data::{argument, check_axis, check_own_values};
use crate::options::{Names, OneOrMany};

/// The options of [`diff_kernel`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiffKernel {
    /// The outputs to differentiate.
    pub diff_outputs: Names,
    /// The argument to differentiate by.
    pub by: Name,
    /// The new loops are called `{diff_iname_prefix}{axis}`; by default `diff_i0` and so on.
    pub diff_iname_prefix: Option<Name>,
    /// The axes of `by` along which each output element depends on one element. They get no loop.
    #[serde(default)]
    pub batch_axes_in_by: OneOrMany<usize>,
    /// The outputs that are still computed.
    #[serde(default)]
    pub copy_outputs: Names,
}

/// The name of the derivative of each of `outputs` by `by`, as [`diff_kernel`] chooses it.
pub fn derivative_names(kernel: &Kernel, outputs: &[Name], by: Name) -> BTreeMap<Name, Name> {
    names_from(&mut kernel.fresh_names(), outputs, by)
}

fn names_from(names: &mut FreshNames, outputs: &[Name], by: Name) -> BTreeMap<Name, Name> {
    outputs.iter().map(|&output| (output, names.fresh(&format!("{output}_d{by}")))).collect()
}

/// Computes `{output}_d{by}`, with the axes of the output and then those of `by`, for each output.
pub fn diff_kernel(original: &Kernel, step: &DiffKernel) -> Result<Kernel> {
    let whole = &expand_rules(original)?;
    let outputs = || step.diff_outputs.iter().chain(step.copy_outputs.iter()).copied();
    for name in outputs() {
        argument(whole, name)?;
        if !whole.statements.iter().any(|s| s.written().any(|other| other == name)) {
            return Err(Diagnostic::error(format!(
                "`{name}` is not an output: no statement writes it"
            )));
        }
    }
    let kernel = &pruned(whole, outputs().chain([step.by]).collect())?;
    kernel.temporaries.iter().try_for_each(|variable| check_own_values(whole, variable))?;
    let mut result = kernel.clone();
    let tangents = Tangents::declare(&mut result, step, original.fresh_names())?;
    let mut slopes = NameMap::default();
    let mut ids = kernel.fresh_ids();
    for statement in kernel
        .statements
        .iter()
        .filter(|s| s.written().any(|name| tangents.names.contains_key(&name)))
    {
        let id = ids.fresh(&format!("{}_d{}", statement.id, step.by));
        slopes.insert(
            statement.id,
            tangents.of_statement(statement, id).map_err(|error| statement.blame(error))?,
        );
    }
    result.statements =
        interleaved(kernel, slopes, &tangents.loops.iter().map(|(_, name)| *name).collect());
    let wanted = step.diff_outputs.iter().map(|name| tangents.names[name]);
    let result = pruned(&result, wanted.chain(step.copy_outputs.iter().copied()).collect())?;
    // An output's derivative has its own elements in each iteration, and so keeps nothing.
    let is_rerun = |name: Name| {
        let tangent = tangents.names.get(&name).filter(|_| !step.diff_outputs.contains(&name));
        [name].iter().chain(tangent).any(|&name| result.variable(name).is_some())
    };
    check_repeatable(kernel, is_rerun)?;
    Ok(result)
}

/// The variables that hold derivatives.
struct Tangents<'a> {
    step: &'a DiffKernel,
    /// The tangent of each variable that depends on the argument.
    names: BTreeMap<Name, Name>,
    /// Those of them whose derivatives may be other than zero.
    active: NameSet,
    /// The loop for each axis of the argument that has one.
    loops: Vec<(usize, Name)>,
    /// The derivative of an element of the argument by itself.
    one: Expr,
}

impl<'a> Tangents<'a> {
    fn declare(
        kernel: &mut Kernel,
        step: &'a DiffKernel,
        mut fresh: FreshNames,
    ) -> Result<Tangents<'a>> {
        let by = argument(kernel, step.by)?.clone();
        step.batch_axes_in_by.iter().try_for_each(|&axis| check_axis(&by, axis))?;
        let mut names = names_from(&mut fresh, &step.diff_outputs, by.name);
        let (mut loops, mut lengths, mut domains) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, length) in lengths_of(&by)?
            .into_iter()
            .enumerate()
            .filter(|(axis, _)| !step.batch_axes_in_by.contains(axis))
        {
            let name = fresh
                .fresh(&format!("{}{axis}", step.diff_iname_prefix.map_or("diff_i", Name::as_str)));
            let end = length.to_aff().ok_or_else(|| {
                Diagnostic::new(
                    ErrorKind::NotAffine,
                    format!("the shape of `{}` is not affine", by.name),
                )
            })?;
            let set = Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, end)]).into();
            domains.push(Shared::from(Domain { dims: vec![name], set }));
            loops.push((axis, name));
            lengths.push(length);
        }
        let active = dependents(kernel, by.name);
        kernel.domains = domains.into_iter().chain(kernel.domains.iter().cloned()).collect();
        for &name in step.diff_outputs.iter() {
            let output = kernel.find_variable(name)?;
            let shape = Shape::of(lengths_of(output)?.into_iter().chain(lengths.iter().cloned()));
            let role = Role::Array {
                kind: ArrayKind::Buffer,
                is_input: Some(false),
                is_output: Some(true),
                part_of: None,
            };
            let tangent = Variable {
                role,
                ..Variable::array(names[&name], output.dtype.filter(|ty| !ty.is_integer()), shape)
            };
            kernel.args.insert(tangent);
        }
        for name in active.iter().filter(|name| !step.diff_outputs.contains(name)) {
            let tangent =
                *names.entry(name).or_insert(fresh.fresh(&format!("{name}_d{}", by.name)));
            let variable = like(kernel.find_variable(name)?, tangent);
            kernel.temporaries.insert(variable);
        }
        let one = by
            .dtype
            .and_then(|ty| ty.as_scalar()?.precision())
            .map_or(Expr::float(1.0), |ty| Expr::constant(ty, 1.0.into()));
        Ok(Tangents { step, names, active, loops, one })
    }

    fn of_statement(&self, statement: &Statement, id: Name) -> Result<Statement> {
        let Action::Assign { assignee, value, atomicity } = &statement.action else {
            return Err(Diagnostic::error("only plain assignments can be differentiated"));
        };
        let of_access = |access: &Expr| self.of_access(access);
        let is_active = statement.written().any(|name| self.active.contains(name));
        let slope = if is_active { derivative(value, &of_access)? } else { None };
        let value = slope.unwrap_or(Expr::Int(0)).within_depth_limit()?;
        let assignee = derivative(assignee, &of_access)?.filter(|_| assignee.own_name().is_some());
        let assignee = assignee
            .ok_or_else(|| Diagnostic::error("only whole elements can be differentiated"))?;
        Ok(Statement {
            id,
            action: Action::Assign { assignee, value, atomicity: *atomicity },
            ..statement.clone()
        })
    }

    fn of_access(&self, access: &Expr) -> Result<Slope> {
        let Some(name) =
            access.own_name().filter(|name| *name == self.step.by || self.names.contains_key(name))
        else {
            return Ok(None);
        };
        if let Some(Op::FlatSubscript(_)) = access.op() {
            return Err(Diagnostic::error(format!(
                "`{name}` has a flat index, so it cannot be differentiated"
            )));
        }
        let indices = access.args().iter().cloned();
        Ok(Some(match self.names.get(&name) {
            Some(&tangent) if self.step.diff_outputs.contains(&name) => Expr::subscript(
                tangent,
                indices.chain(self.loops.iter().map(|&(_, name)| name.into())),
            ),
            Some(&tangent) => Expr::subscript(tangent, indices),
            None => self.loops.iter().rev().try_fold(self.one.clone(), |inner, &(axis, own)| {
                let index = access.args().get(axis).ok_or_else(|| {
                    Diagnostic::error(format!("`{name}` is used without its indices"))
                })?;
                Ok::<_, Diagnostic>(Expr::select(
                    index.clone().compare(Comparison::Equal, own.into()),
                    inner,
                    0.into(),
                ))
            })?,
        }))
    }
}

fn lengths_of(array: &Variable) -> Result<Vec<Expr>> {
    array.shape.lengths().ok_or_else(|| {
        Diagnostic::error(format!("the shape of `{}` is not known", array.name))
            .help("give its `shape`")
    })
}

/// A temporary called `name`, with the axes of `variable`.
fn like(variable: &Variable, name: Name) -> Variable {
    let base_indices = variable.as_temporary().and_then(|own| own.base_indices.clone());
    let role = Role::Temporary(Temporary { base_indices, ..Temporary::default() });
    let space =
        if variable.as_temporary().is_some() { variable.space } else { Some(AddressSpace::Global) };
    Variable {
        role,
        for_atomic: variable.for_atomic,
        ..Variable::temporary(name, variable.dtype, variable.shape.clone(), space)
    }
}

/// The written variables that are not integers, and whose values depend on `by`.
fn dependents(kernel: &Kernel, by: Name) -> NameSet {
    let is_whole =
        |name| kernel.variable(name).and_then(|v| v.dtype?.as_scalar()?.limits()).is_some();
    let mut readers = NameMap::<Vec<Name>>::default();
    for statement in kernel.statements.iter() {
        let operands = statement.value().map_or_else(|| statement.read(), Expr::names);
        for written in statement.written().filter(|&name| !is_whole(name)) {
            operands.iter().for_each(|read| readers.entry(read).or_default().push(written));
        }
    }
    let (mut found, mut pending) = (FxHashSet::default(), vec![by]);
    while let Some(name) = pending.pop() {
        pending.extend(
            readers.get(&name).into_iter().flatten().filter(|&&reader| found.insert(reader)),
        );
    }
    found.into_iter().collect()
}

/// The statements inside `loops`, each after its slope, which sees the values from before it.
fn interleaved(
    kernel: &Kernel,
    mut slopes: NameMap<Statement>,
    loops: &NameSet,
) -> Shared<Vec<Shared<Statement>>> {
    let slope_ids: NameMap<Name> = slopes.iter().map(|(&id, slope)| (id, slope.id)).collect();
    let mut statements = Vec::new();
    for original in kernel.statements.iter() {
        let slope = slopes.remove(&original.id);
        let reads_old = slope
            .as_ref()
            .filter(|slope| original.written().any(|name| slope.read().contains(name)))
            .map(|slope| slope.id);
        for mut statement in slope.into_iter().chain([(**original).clone()]) {
            statement.within.extend(loops);
            statement
                .depends_on
                .extend(original.depends_on.iter().filter_map(|id| slope_ids.get(&id).copied()));
            statement.depends_on.extend(reads_old.filter(|&id| id != statement.id));
            statement.depends_on_is_final = true;
            let waived = original
                .no_sync_with
                .iter()
                .filter_map(|(id, scope)| Some((*slope_ids.get(id)?, *scope)));
            statement.no_sync_with.extend(waived);
            statement
                .exprs_mut()
                .filter(|expr| expr.has_reduction())
                .for_each(|expr| *expr = with_shared_loops(expr));
            statements.push(statement.into());
        }
    }
    statements.into()
}

/// `expr` with reductions that may share their loops, as a value and its derivative do.
fn with_shared_loops(expr: &Expr) -> Expr {
    expr.rewrite(&mut |part| match part.op() {
        Some(Op::Reduce(sum)) => {
            let op = Op::Reduce(Box::new(Reduction { simultaneous: true, ..(**sum).clone() }));
            part.rebuilt(op, part.args().iter().cloned())
        }
        _ => part,
    })
}
