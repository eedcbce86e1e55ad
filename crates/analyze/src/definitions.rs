//! Temporaries that only name a function of loops and sizes, such as `at = 64*group + lane`.

use warpwright_ir::{Action, AddressSpace, Expr, Name, NameMap, Op, Space, Statement, Type};

/// Deeper values are left as data, since each use copies the value.
const MOST_DEPTH: usize = 12;

pub(crate) struct Definitions<'k>(NameMap<Definition<'k>>);

struct Definition<'k> {
    writer: &'k Statement,
    /// In terms of loops and integer arguments.
    value: Expr,
}

impl<'k> Definitions<'k> {
    pub fn new(space: &Space<'k>) -> Definitions<'k> {
        let kernel = space.kernel();
        let writers = kernel.writers();
        let mut known = Definitions(NameMap::default());
        for writer in kernel.statements.iter() {
            let Action::Assign { assignee, value, .. } = &writer.action else { continue };
            let Some(variable) = assignee.own_name().and_then(|name| kernel.temporaries.get(name))
            else {
                continue;
            };
            let is_own = variable.space == Some(AddressSpace::Private)
                && variable.as_temporary().is_some_and(|own| own.base_storage.is_none())
                && writers[&variable.name].len() == 1;
            if !is_own || !variable.dtype.is_some_and(|ty| keeps(ty, value)) {
                continue;
            }
            let value = known.resolve(writer, value).simplified_index();
            let is_static = |expr: &Expr| {
                !expr.any(&mut |part| match part {
                    Expr::Float(_) => true,
                    _ => part.own_name().is_some_and(|name| !space.is_affine_name(name)),
                })
            };
            if value.depth() <= MOST_DEPTH
                && is_static(&value)
                && assignee.args().iter().all(is_static)
            {
                known.0.insert(variable.name, Definition { writer, value });
            }
        }
        known
    }

    /// `expr` with the values of the temporaries that `reader` surely sees in this iteration.
    pub fn resolve(&self, reader: &Statement, expr: &Expr) -> Expr {
        if self.0.is_empty() {
            return expr.clone();
        }
        expr.rewrite(&mut |part| match part.own_name().and_then(|name| self.0.get(&name)) {
            Some(Definition { writer, value })
                if writer.assignees()[0] == part
                    && reader.depends_on.contains(writer.id)
                    && writer.within.is_subset(&reader.within)
                    && reader.predicates.starts_with(&writer.predicates) =>
            {
                value.clone()
            }
            _ => part,
        })
    }

    /// The value of a temporary that bounds a loop, whose writer therefore comes before that loop.
    pub fn of_bound(&self, name: Name) -> Option<&Expr> {
        let Definition { writer, value } = self.0.get(&name)?;
        writer.predicates.is_empty().then_some(value)
    }
}

/// Whether storing `value` in a `ty` leaves it as it is.
fn keeps(ty: Type, value: &Expr) -> bool {
    match ty.as_scalar() {
        _ if matches!(value.op(), Some(Op::Compare(_) | Op::And | Op::Or | Op::Not)) => true,
        Some(scalar) => scalar.is_integer() && !scalar.is_unsigned() && scalar.size() >= 4,
        None => false,
    }
}
