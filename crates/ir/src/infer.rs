//! Type inference: a variable's type is the promotion of all that is stored in it.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::typed::{Literals, Operation, Scope, Value, elaborate};
use crate::{
    Action, Callable, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, Op, Result,
    Statement, Type, Unit, Variable, check_call_depth, expand_rules,
};

/// The unit with every type filled in that follows from those given. A callee with an untyped
/// input stays as it is, because each call gives it its types.
pub fn infer_types(unit: &Unit) -> Result<Unit> {
    unit.map_kernels(|kernel| {
        let is_open = kernel.args.iter().any(|arg| arg.is_input() && arg.dtype.is_none());
        if is_open && !unit.entrypoints.is_empty() && !unit.entrypoints.contains(kernel.name) {
            return Ok(kernel.clone());
        }
        infer_kernel_types(kernel, &unit.callables)
    })
}

/// The kernel with every type filled in that follows from those given.
pub fn infer_kernel_types(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    infer(kernel, callables, Context { depth: 0, is_final: false, callees: &Callees::default() })
}

/// Refuses a kernel in which some variable has no type.
pub fn require_types(kernel: &Kernel, callables: &Callables) -> Result<()> {
    let untyped = || {
        kernel.variables().filter(|variable| variable.dtype.is_none()).map(|variable| variable.name)
    };
    if untyped().next().is_none() {
        return Ok(());
    }
    let writers = kernel.writers();
    // The others follow from the variables that nothing writes.
    let mut missing: Vec<Name> = untyped().filter(|name| !writers.contains_key(name)).collect();
    if missing.is_empty() {
        infer(
            kernel,
            callables,
            Context { depth: 0, is_final: true, callees: &Callees::default() },
        )?;
        missing = untyped().collect();
    }
    let quoted: Vec<String> = missing.iter().take(12).map(|name| format!("`{name}`")).collect();
    let error = Diagnostic::new(
        ErrorKind::TypeInference,
        format!("the type of {} is not known", quoted.join(", ")),
    )
    .help(format!(
        "give types with `add_dtypes(knl, {{\"{}\": …}})`, or by calling the kernel",
        missing[0]
    ));
    Err(
        match kernel
            .statements
            .iter()
            .find(|statement| statement.exprs().any(|expr| expr.mentions(missing[0])))
        {
            Some(statement) => statement.blame(error),
            None => error,
        },
    )
}

/// Each callee with its types inferred, by its name and the types that a call gives its arguments.
type Callees = RefCell<FxHashMap<(Name, Vec<Option<Type>>), Kernel>>;

#[derive(Clone, Copy)]
struct Context<'c> {
    /// How many kernels call this one.
    depth: usize,
    /// Whether an unknown function or symbol is an error. Until then it may yet be registered.
    is_final: bool,
    callees: &'c Callees,
}

fn infer(kernel: &Kernel, callables: &Callables, context: Context) -> Result<Kernel> {
    let mut typed = kernel.clone();
    if kernel.variables().all(|variable| variable.dtype.is_some()) {
        return Ok(typed);
    }
    type_sizes(&mut typed);
    let expanded = expand_rules(&typed)?;
    let mut writers = expanded.writers();
    writers.retain(|&name, _| {
        expanded.variable(name).is_some_and(|variable| variable.dtype.is_none())
    });
    let (order, has_cycle) = sources_first(&expanded, &writers);
    let found = writers.keys().map(|&name| (name, Found::Nothing)).collect();
    let mut inference = Inference {
        kernel: &expanded,
        callables,
        context,
        found,
        guesses: Cell::new(false),
        waited: Cell::new(false),
    };
    // Types only widen, so this ends after a few rounds.
    while inference.round(&order, &writers)? && has_cycle {}
    for (name, found) in inference.found {
        if let (Found::Type(ty), Some(variable)) = (found, typed.variable_mut(name)) {
            variable.dtype = Some(ty);
        }
    }
    Ok(typed)
}

/// Gives the index type to untyped values that bound loops or shape arrays.
fn type_sizes(kernel: &mut Kernel) {
    let is_untyped_value = |arg: &Variable| arg.dtype.is_none() && arg.is_value();
    if !kernel.args.iter().any(|arg| is_untyped_value(arg)) {
        return;
    }
    let index_type = kernel.settings.index_type.into();
    for name in kernel.size_names() {
        if kernel.args.get(name).is_some_and(|arg| is_untyped_value(arg))
            && let Some(arg) = kernel.args.get_mut(name)
        {
            arg.dtype = Some(index_type);
        }
    }
}

/// The written variables, each after those that its writers read; and whether that fails for a cycle.
fn sources_first(kernel: &Kernel, writers: &NameMap<Vec<usize>>) -> (Vec<Name>, bool) {
    let (mut order, mut has_cycle) = (Vec::with_capacity(writers.len()), false);
    let mut is_done = NameMap::<bool>::default();
    let mut pending: Vec<(Name, bool)> = kernel
        .statements
        .iter()
        .rev()
        .flat_map(|s| s.written())
        .map(|name| (name, false))
        .collect();
    while let Some((name, sources_are_done)) = pending.pop() {
        let Some(positions) = writers.get(&name) else { continue };
        if sources_are_done {
            is_done.insert(name, true);
            order.push(name);
        } else if let Some(&done) = is_done.get(&name) {
            has_cycle |= !done;
        } else {
            is_done.insert(name, false);
            pending.push((name, true));
            for value in
                positions.iter().filter_map(|&position| kernel.statements[position].value())
            {
                value.for_each(&mut |part| {
                    pending.extend(part.own_name().map(|source| (source, false)))
                });
            }
        }
    }
    (order, has_cycle)
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    Type(Type),
    /// It depends on a type that the user has yet to give.
    Unknowable,
}

struct Inference<'k> {
    kernel: &'k Kernel,
    callables: &'k Callables,
    context: Context<'k>,
    found: NameMap<Found>,
    /// Whether a variable with nothing found yet counts as the narrowest type, to enter a cycle.
    guesses: Cell<bool>,
    /// Whether the last failure was for such a variable.
    waited: Cell<bool>,
}

impl Inference<'_> {
    /// Visits each variable once; returns whether any changed.
    fn round(&mut self, order: &[Name], writers: &NameMap<Vec<usize>>) -> Result<bool> {
        let mut changed = false;
        for &name in order {
            let before = self.found[&name];
            let mut waiting = self.widen(name, &writers[&name])?;
            if !waiting.is_empty() {
                self.guesses.set(self.found[&name] == Found::Nothing);
                waiting = self.widen(name, &waiting)?;
                self.guesses.set(false);
            }
            changed |=
                self.found[&name] != before || (!waiting.is_empty() && before == Found::Nothing);
        }
        Ok(changed)
    }

    /// Widens the type of `name` by what these statements store; returns those that must wait.
    fn widen(&mut self, name: Name, positions: &[usize]) -> Result<Vec<usize>> {
        let mut waiting = Vec::new();
        for &position in positions {
            let statement = &self.kernel.statements[position];
            let found = match (self.found[&name], self.stored_type(statement, name)) {
                (Found::Unknowable, _) => break,
                (found, Ok(None)) => found,
                (Found::Nothing, Ok(Some(ty))) => Found::Type(ty),
                (Found::Type(known), Ok(Some(ty))) => {
                    Found::Type(known.promote(ty).ok_or_else(|| {
                        statement.blame(Diagnostic::new(
                            ErrorKind::Type,
                            format!("`{name}` is given both {known} and {ty} values"),
                        ))
                    })?)
                }
                (found, Err(_)) if self.waited.take() => {
                    waiting.push(position);
                    found
                }
                (_, Err(error))
                    if *error.kind() == ErrorKind::TypeInference
                        || (*error.kind() == ErrorKind::MissingDefinition
                            && !self.context.is_final) =>
                {
                    Found::Unknowable
                }
                (_, Err(error)) => return Err(statement.blame(error)),
            };
            self.found.insert(name, found);
        }
        Ok(waiting)
    }

    /// The type of what `statement` stores in `name`, if it says.
    fn stored_type(&self, statement: &Statement, name: Name) -> Result<Option<Type>> {
        let is_whole = |assignee: &Expr| {
            assignee.accessed_name() == Some(name) && !matches!(assignee.op(), Some(Op::Field(_)))
        };
        let Some(position) = statement.assignees().iter().position(is_whole) else {
            return Ok(None);
        };
        match &statement.action {
            Action::Assign { value, .. } | Action::Call { value, .. } => {
                self.result_type(value, position)
            }
            _ => Ok(None),
        }
    }

    fn result_type(&self, value: &Expr, position: usize) -> Result<Option<Type>> {
        if let Some(Callable::Kernel(callee)) =
            value.callee().and_then(|name| self.callables.get(&name))
        {
            return self.callee_result(callee, value.args(), position);
        }
        if let Some(members) = value.members() {
            return members.get(position).map_or(Ok(None), |member| self.result_type(member, 0));
        }
        if let (Some(Op::Reduce(_)), [tuple], 1..) = (value.op(), value.args(), position) {
            return self.result_type(tuple, position);
        }
        // A user's function is typed by the elements of the sub-arrays that it takes.
        let value = value.map_args(|arg| arg.element().clone());
        let value = elaborate(self, &value, Literals::Narrowest)?;
        Ok(match &value.op {
            Operation::Reduce(_) => value.args.get(position).map(|member| member.ty),
            Operation::Foreign(signature) => signature.results.get(position).copied(),
            _ => Some(value.ty),
        })
    }

    fn callee_result(
        &self,
        callee: &Kernel,
        args: &[Expr],
        position: usize,
    ) -> Result<Option<Type>> {
        check_call_depth(callee.name, self.context.depth)?;
        let mut callee = callee.clone();
        for (parameter, arg) in
            callee.args.iter_mut().filter(|parameter| parameter.is_input()).zip(args)
        {
            // A guess must not fix the type of an argument that the callee's stores may widen.
            if parameter.dtype.is_none() && !(self.guesses.get() && parameter.is_output()) {
                parameter.dtype = Some(elaborate(self, arg.element(), Literals::Narrowest)?.ty);
            }
        }
        let callee = self.typed_callee(&callee)?;
        let mut outputs = callee.args.iter().filter(|arg| arg.is_output());
        outputs.nth(position).map(|output| output.require_type()).transpose()
    }

    fn typed_callee(&self, callee: &Kernel) -> Result<Kernel> {
        let key = (callee.name, callee.args.iter().map(|arg| arg.dtype).collect());
        if let Some(known) = self.context.callees.borrow().get(&key) {
            return Ok(known.clone());
        }
        let context = Context { depth: self.context.depth + 1, ..self.context };
        let typed = infer(callee, self.callables, context)?;
        self.context.callees.borrow_mut().insert(key, typed.clone());
        Ok(typed)
    }
}

impl Scope for Inference<'_> {
    fn kernel(&self) -> &Kernel {
        self.kernel
    }

    fn callables(&self) -> &Callables {
        self.callables
    }

    fn type_of(&self, variable: &Variable) -> Result<Type> {
        match variable.dtype.map(Found::Type).or_else(|| self.found.get(&variable.name).copied()) {
            Some(Found::Type(ty)) => return Ok(ty),
            Some(Found::Nothing) if self.guesses.get() => return Ok(Type::BOOL),
            found => self.waited.set(found == Some(Found::Nothing)),
        }
        variable.require_type()
    }

    /// Indices have no say in an element's type.
    fn element(&self, variable: &Variable, _: &[Expr]) -> Result<Value> {
        Ok(Value::variable(self.type_of(variable)?, variable.name))
    }

    fn flat_element(&self, variable: &Variable, _: &Expr) -> Result<Value> {
        self.element(variable, &[])
    }
}
