//! Replacing calls of kernels by the callees' statements.

mod binding;

use warpwright_ir::{
    Action, AddressSpace, Callable, Callables, Diagnostic, ErrorKind, Expr, FreshNames, Kernel,
    Name, NameMap, NameSet, Op, Result, Shape, Shared, Space, Statement, Symbols, Type, Variable,
    check_call_depth, expand_rules,
};
use warpwright_poly::{Aff, Domain};

use self::binding::Bindings;
use crate::helpers::extend_waivers;

/// The most statements that inlining may leave in one kernel.
const MOST_STATEMENTS: usize = 1_000_000;

/// The kernel with the statements of the callee `only`, or of every callee, in place of its calls.
/// The call's id stays, on a statement that does nothing and follows them all.
pub fn inline_calls(kernel: &Kernel, callables: &Callables, only: Option<Name>) -> Result<Kernel> {
    Inliner { callables, only, callers: 0, finished: NameMap::default() }.kernel(kernel)
}

struct Inliner<'c> {
    callables: &'c Callables,
    only: Option<Name>,
    /// How many calls lead to the kernel at hand.
    callers: usize,
    /// Callees whose own calls are inlined and whose rules are expanded.
    finished: NameMap<Kernel>,
}

impl<'c> Inliner<'c> {
    fn kernel(&mut self, kernel: &Kernel) -> Result<Kernel> {
        if !kernel.statements.iter().any(|statement| self.callee_of(statement).is_some()) {
            return Ok(kernel.clone());
        }
        let kernel = &expand_rules(kernel)?;
        let space = Space::new(kernel);
        let mut target = Target {
            kernel: kernel.clone(),
            names: kernel.fresh_names(),
            ids: kernel.fresh_ids(),
            statements: Vec::new(),
            symbols: Vec::new(),
        };
        target.reserve(kernel.used_symbols()?);
        let mut relatives = NameMap::default();

        for call in kernel.statements.iter() {
            let Some(callee) = self.callee_of(call) else {
                target.statements.push(call.clone());
                continue;
            };
            let start = target.statements.len();
            self.finish(callee)
                .and_then(|callee| target.inline(&space, call, &callee))
                .map_err(|error| call.blame(error))?;
            relatives.insert(
                call.id,
                target.statements[start..].iter().map(|statement| statement.id).collect(),
            );
        }

        target.symbols.iter().try_for_each(|symbols| target.kernel.check_symbols(symbols))?;
        extend_waivers(&mut target.statements, &relatives);
        Ok(Kernel { statements: target.statements.into(), ..target.kernel })
    }

    fn callee_of(&self, statement: &Statement) -> Option<&'c Kernel> {
        let name = statement.value()?.callee()?;
        match self.callables.get(&name) {
            Some(Callable::Kernel(callee)) if self.only.is_none_or(|only| only == name) => {
                Some(callee)
            }
            _ => None,
        }
    }

    fn finish(&mut self, callee: &Kernel) -> Result<Kernel> {
        check_call_depth(callee.name, self.callers)?;
        if !self.finished.contains_key(&callee.name) {
            self.callers += 1;
            let finished = self.kernel(&expand_rules(callee)?)?;
            self.callers -= 1;
            self.finished.insert(callee.name, finished);
        }
        Ok(self.finished[&callee.name].clone())
    }
}

/// The caller, as it grows.
struct Target {
    kernel: Kernel,
    names: FreshNames,
    ids: FreshNames,
    statements: Vec<Shared<Statement>>,
    /// Those of the caller and of each callee, which must keep their meanings.
    symbols: Vec<Symbols>,
}

impl Target {
    /// Keeps the names of `symbols` from the loops and temporaries that are still to come.
    fn reserve(&mut self, symbols: Symbols) {
        symbols.keys().for_each(|&name| _ = self.names.take(name));
        self.symbols.push(symbols);
    }

    fn inline(&mut self, space: &Space, call: &Statement, callee: &Kernel) -> Result<()> {
        if self.statements.len() + callee.statements.len() > MOST_STATEMENTS {
            return Err(Diagnostic::new(
                ErrorKind::Limit,
                format!("inlining gives more than {MOST_STATEMENTS} statements"),
            ));
        }
        let (callee, symbols) =
            callee.with_constants_spelled_out(&|name| self.kernel.declares(name))?;
        let callee = &callee;
        self.reserve(symbols);
        let mut site = Statement {
            action: Action::Nop,
            within_is_final: true,
            depends_on_is_final: true,
            ..call.clone()
        };
        let written: NameSet = call.written().collect();
        if site
            .predicates
            .iter()
            .any(|test| test.has_reduction() || written.iter().any(|name| test.mentions(name)))
        {
            let tests = Expr::node(Op::And, std::mem::take(&mut site.predicates));
            site.predicates =
                vec![self.evaluate_once(&mut site, "taken", Some(Type::BOOL), tests).into()];
        }
        let bindings = Bindings::new(self, space, &mut site, call, callee)?;
        check_initializers(space.kernel(), &site, callee)?;
        self.adopt_declarations(space, &site, callee, &bindings)?;

        let ids: NameMap<Name> = callee
            .statements
            .iter()
            .map(|statement| {
                (statement.id, self.ids.fresh(&format!("{}_{}", callee.name, statement.id)))
            })
            .collect();
        for statement in callee.statements.iter() {
            self.statements.push(
                adopted(statement, &site, &bindings, &ids)
                    .map_err(|error| statement.blame(error))?
                    .into(),
            );
        }
        site.depends_on.extend(ids.into_values());
        site.predicates.clear();
        self.statements.push(site.into());
        Ok(())
    }

    /// Stores `value` in a new temporary, before the statements that take their attributes from `site`.
    fn evaluate_once(
        &mut self,
        site: &mut Statement,
        base: &str,
        ty: Option<Type>,
        value: Expr,
    ) -> Name {
        let (name, id) = (self.names.fresh(base), self.ids.fresh(&format!("{}_{base}", site.id)));
        self.kernel.temporaries.insert(Variable::temporary(
            name,
            ty,
            Shape::of([]),
            Some(AddressSpace::Private),
        ));
        self.statements.push(
            Statement {
                id,
                action: Action::Assign { assignee: name.into(), value, atomicity: None },
                ..site.clone()
            }
            .into(),
        );
        site.depends_on.insert(id);
        name
    }

    /// Copies the callee's loops, temporaries and attachments.
    fn adopt_declarations(
        &mut self,
        space: &Space,
        site: &Statement,
        callee: &Kernel,
        bindings: &Bindings,
    ) -> Result<()> {
        let kernel = &mut self.kernel;
        for domain in callee.domains.iter().filter(|domain| !domain.dims.is_empty()) {
            let dims = domain.dims.iter().map(|&name| bindings.name(name)).collect();
            kernel
                .domains
                .push(Domain { dims, set: domain.set.substitute(&|name| bindings.affine(name)) });
        }
        kernel
            .loops
            .extend(callee.loops.iter().map(|(&name, entry)| (bindings.name(name), entry.clone())));
        kernel.priorities.extend(
            callee
                .priorities
                .iter()
                .map(|order| order.iter().map(|&name| bindings.name(name)).collect()),
        );
        for temporary in callee.temporaries.iter() {
            let mut temporary =
                Variable { name: bindings.name(temporary.name), ..Variable::clone(temporary) };
            for expr in temporary.exprs_mut() {
                *expr = expr.substitute(&|name| bindings.affine(name).as_ref().map(Expr::from_aff));
            }
            fit_all_iterations(space, site, &mut temporary)?;
            if let Some(storage) =
                temporary.as_temporary_mut().and_then(|details| details.base_storage.as_mut())
            {
                *storage = bindings.name(*storage);
            }
            kernel.temporaries.insert(temporary);
        }
        let (own, others) = (&mut *kernel.settings, &*callee.settings);
        append_new(&mut own.preambles, &others.preambles);
        append_new(&mut own.preamble_generators, &others.preamble_generators);
        append_new(&mut own.symbol_manglers, &others.symbol_manglers);
        append_new(&mut own.silenced_warnings, &others.silenced_warnings);
        Ok(())
    }
}

/// Refuses to repeat a callee that changes a temporary with an initializer, which would be set only once.
fn check_initializers(caller: &Kernel, site: &Statement, callee: &Kernel) -> Result<()> {
    let Some(repeating) = site.within.iter().find(|&name| !caller.is_on_hardware(name)) else {
        return Ok(());
    };
    let is_initialized = |&name: &Name| {
        callee
            .temporaries
            .get(name)
            .and_then(|it| it.as_temporary())
            .is_some_and(|it| it.initializer.is_some())
    };
    let mut written = callee.statements.iter().flat_map(|statement| statement.written());
    let Some(name) = written.find(is_initialized) else { return Ok(()) };
    let message = format!(
        "`{}` changes `{name}`, whose initializer would not be set again in each iteration of `{repeating}`",
        callee.name
    );
    Err(Diagnostic::error(message).help("set its first values with a statement"))
}

/// Refuses code in the target's language that uses a name which means something else in the caller.
fn check_code(statement: &Statement, bindings: &Bindings) -> Result<()> {
    let Action::Code(code) = &statement.action else { return Ok(()) };
    let Some(name) =
        code.reads.iter().chain(statement.written()).find(|&name| !bindings.keeps(name))
    else {
        return Ok(());
    };
    let message = format!(
        "`{name}` changes when its kernel is inlined, but code in the target's language uses it"
    );
    Err(Diagnostic::error(message)
        .help("copy it to a temporary with a name that the caller does not have"))
}

/// A statement of the callee, as a statement at `site`.
fn adopted(
    original: &Statement,
    site: &Statement,
    bindings: &Bindings,
    ids: &NameMap<Name>,
) -> Result<Statement> {
    check_code(original, bindings)?;
    let mut statement = original.clone();
    for expr in statement.exprs_mut() {
        *expr = bindings.expr(expr)?.within_depth_limit()?;
    }
    statement
        .substitute_in_written_nest(&|name| bindings.affine(name).as_ref().map(Expr::from_aff));
    statement
        .written_nest
        .iter_mut()
        .chain(statement.regrouped.iter_mut())
        .for_each(|written| written.name = bindings.name(written.name));
    let id = |id: Name| ids.get(&id).copied().unwrap_or(id);
    let group = |group: Name| Name::from(format!("{}_{group}", site.id));
    Ok(Statement {
        id: id(original.id),
        within: original
            .within
            .iter()
            .map(|name| bindings.name(name))
            .chain(&site.within)
            .collect(),
        within_is_final: true,
        depends_on: original.depends_on.iter().map(id).chain(&site.depends_on).collect(),
        depends_on_is_final: true,
        predicates: [&site.predicates[..], &statement.predicates].concat(),
        no_sync_with: original
            .no_sync_with
            .iter()
            .map(|&(other, scope)| (id(other), scope))
            .chain(site.no_sync_with.iter().copied())
            .collect(),
        groups: original.groups.iter().map(group).chain(&site.groups).collect(),
        conflicts_with_groups: original
            .conflicts_with_groups
            .iter()
            .map(group)
            .chain(&site.conflicts_with_groups)
            .collect(),
        priority: original.priority.saturating_add(site.priority),
        written_nest: site
            .written_nest
            .iter()
            .chain(statement.written_nest.iter())
            .cloned()
            .collect(),
        regrouped: site.regrouped.iter().chain(statement.regrouped.iter()).cloned().collect(),
        tags: original.tags.iter().chain(site.tags.iter()).cloned().collect(),
        ..statement
    })
}

/// Replaces the lengths of `temporary` that vary with the caller's loops by their greatest values.
fn fit_all_iterations(space: &Space, site: &Statement, temporary: &mut Variable) -> Result<()> {
    let (kernel, name) = (space.kernel(), temporary.name);
    let is_fixed = |expr: &Expr| expr.names().iter().all(|name| kernel.args.contains(name));
    if let Shape::Known(lengths) = &mut temporary.shape {
        for length in lengths.iter_mut().flatten().filter(|length| !is_fixed(length)) {
            let Some(varying) = length.to_aff() else { continue };
            let (_, upper) = space
                .instances(site, &[])?
                .symbolic_range(&varying, &|name| kernel.args.contains(name))?;
            if let Some(most) = upper.iter().min_by_key(|most: &&Aff| most.terms().len()) {
                *length = Expr::from_aff(most);
            }
        }
    }
    match temporary.exprs().find(|expr| !is_fixed(expr)) {
        Some(expr) => Err(Diagnostic::new(ErrorKind::NotStatic, format!("the layout of the callee's `{name}` depends on `{expr}`, which the caller's arguments do not bound"))
            .help("give it a fixed shape")),
        None => Ok(()),
    }
}

fn append_new<T: Clone + PartialEq>(list: &mut Vec<T>, others: &[T]) {
    for other in others {
        if !list.contains(other) {
            list.push(other.clone());
        }
    }
}
