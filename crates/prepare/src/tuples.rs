//! Splitting assignments of tuples, so that only calls of users' functions keep several assignees.

use warpwright_ir::{
    Action, AddressSpace, Callables, Diagnostic, ErrorKind, Expr, FreshNames, Kernel, Name,
    NameMap, NameSet, Op, Result, Shape, Shared, Statement, Type, Variable,
};

use crate::helpers::{extend_waivers, map_indices};

/// Where new temporaries and statement ids come from.
pub(crate) struct Supply<'a> {
    pub kernel: &'a mut Kernel,
    pub names: &'a mut FreshNames,
    pub ids: &'a mut FreshNames,
}

/// The kernel with plain assignments in place of all calls but those of `callables`.
pub(crate) fn split_tuples(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    let is_plain = |statement: &Statement| match &statement.action {
        Action::Call { assignees, value } if !assignees.is_empty() => {
            !matches!(value.op(), Some(Op::Call(name)) if callables.contains_key(name))
        }
        _ => false,
    };
    let mut result = kernel.clone();
    if !kernel.statements.iter().any(|statement| is_plain(statement)) {
        return Ok(result);
    }
    let mut supply = Supply {
        kernel: &mut result,
        names: &mut kernel.fresh_names(),
        ids: &mut kernel.fresh_ids(),
    };
    let (mut statements, mut relatives) = (Vec::new(), NameMap::default());
    for original in kernel.statements.iter() {
        if !is_plain(original) {
            statements.push(original.clone());
            continue;
        }
        let (mut statement, mut parts) = (Statement::clone(original), Vec::new());
        if let Action::Call { value, .. } = &mut statement.action
            && value.members().is_none()
        {
            *value = Expr::tuple([value.clone()]);
        }
        split(statement, &mut supply, &mut parts).map_err(|error| original.blame(error))?;
        relatives.insert(original.id, parts.iter().map(|part| part.id).collect());
        statements.extend(parts.into_iter().map(Shared::from));
    }
    extend_waivers(&mut statements, &relatives);
    result.statements = statements.into();
    Ok(result)
}

/// Appends `statement`, as a chain of assignments if it stores a tuple. The last has its id.
pub(crate) fn split(
    mut statement: Statement,
    supply: &mut Supply,
    chain: &mut Vec<Statement>,
) -> Result<()> {
    let Some(values) = statement
        .value()
        .and_then(Expr::members)
        .filter(|_| matches!(statement.action, Action::Call { .. }))
    else {
        chain.push(statement);
        return Ok(());
    };
    let assignees = statement.assignees();
    if assignees.len() != values.len() {
        let message =
            format!("{} values are stored in {} assignees", values.len(), assignees.len());
        return Err(Diagnostic::new(ErrorKind::Type, message));
    }
    let mut stores: Vec<(Expr, Expr)> =
        assignees.iter().cloned().zip(values.iter().cloned()).collect();
    let early = supply.read_first(&mut stores);
    let overwritten: NameSet = statement.written().collect();
    let mut before = std::mem::take(&mut statement.depends_on);
    let mut append = |template: &Statement, id: Name, (assignee, value): (Expr, Expr)| {
        let depends_on = before.clone();
        before.insert(id);
        chain.push(Statement {
            id,
            action: Action::Assign { assignee, value, atomicity: None },
            depends_on,
            ..template.clone()
        });
    };
    if stores.len() > 1
        && statement
            .predicates
            .iter()
            .any(|test| overwritten.iter().any(|name| test.mentions(name)))
    {
        let (taken, tests) =
            (supply.declare("taken", Some(Type::BOOL)), std::mem::take(&mut statement.predicates));
        append(
            &statement,
            supply.ids.fresh(&statement.id),
            (taken.clone(), Expr::node(Op::And, tests)),
        );
        statement.predicates.push(taken);
    }
    let last = stores.pop();
    for store in early.into_iter().chain(stores) {
        append(&statement, supply.ids.fresh(&statement.id), store);
    }
    match last {
        Some(store) => append(&statement, statement.id, store),
        None => chain.push(Statement { action: Action::Nop, depends_on: before, ..statement }),
    }
    Ok(())
}

impl Supply<'_> {
    /// Makes `stores` use copies of the values and indices that earlier ones among them would change.
    /// Returns the stores that make those copies.
    fn read_first(&mut self, stores: &mut [(Expr, Expr)]) -> Vec<(Expr, Expr)> {
        let (mut early, mut overwritten) = (Vec::new(), NameSet::new());
        let index_type = self.kernel.settings.index_type.into();
        for (assignee, value) in stores {
            let ty = assignee.own_name().and_then(|name| self.kernel.variable(name)?.dtype);
            let mut save = |expr: &Expr, ty: Option<Type>| {
                if !overwritten.iter().any(|name| expr.mentions(name)) {
                    return expr.clone();
                }
                let saved = self.declare("next", ty);
                early.push((saved.clone(), expr.clone()));
                saved
            };
            *value = save(value, ty);
            *assignee = map_indices(assignee, &mut |index| save(index, Some(index_type)));
            overwritten.extend(assignee.accessed_name());
        }
        early
    }

    fn declare(&mut self, base: &str, ty: Option<Type>) -> Expr {
        let name = self.names.fresh(base);
        self.kernel.temporaries.insert(Variable::temporary(
            name,
            ty,
            Shape::of([]),
            Some(AddressSpace::Private),
        ));
        Expr::Var(name)
    }
}
