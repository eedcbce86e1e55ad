//! Atomic sums into small arrays, gathered privately first.
//!
//! Cores that add to one cache line pass it back and forth on every update. So a routine runs a
//! batch of groups, adds into an array of its own, and makes one atomic update for each element.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{
    AddressSpace, Comparison, Expr, FreshNames, Kernel, Name, NameMap, Offset, Op, Result, Scalar,
    Type, typed,
};

use crate::access::At;
use crate::{Declaration, Loop, LoopHint, Routine, Stmt, Storage, StoreMode};

/// Updates to a larger array seldom meet.
const MOST_ELEMENTS: i64 = 2048;

/// The groups along axis 0 make at most this many batches, which is still many for each thread.
const MOST_BATCHES: i64 = 256;

const COUNTER: Scalar = Scalar::Int64;

/// An array, and the routine's own sums for it.
struct Partial {
    array: Name,
    own: Name,
    ty: Scalar,
    length: i64,
}

/// Gives `routine` its own sums for each small array that it only adds to, atomically.
pub(crate) fn gather_atomic_sums(at: &At, routine: &mut Routine) -> Result<()> {
    let kernel = at.lowerer.input.kernel;
    let Some(groups) = routine
        .groups
        .first()
        .cloned()
        .filter(|_| kernel.variables().any(|variable| variable.for_atomic))
    else {
        return Ok(());
    };
    let mut names = kernel.fresh_names();
    let partial = |(array, ty, length)| Partial {
        array,
        own: names.fresh(&format!("{array}_part")),
        ty,
        length,
    };
    let partials: Vec<Partial> =
        only_added_to(kernel, &routine.body).into_iter().map(partial).collect();
    if partials.is_empty() {
        return Ok(());
    }
    let (group, element) = (names.fresh("group"), names.fresh("element"));
    let mut body = std::mem::take(&mut routine.body);
    redirect(&mut body, &partials, group);

    let (first, last) = batch_groups(at, routine, groups, &mut names)?;
    routine.body.extend(partials.iter().map(|partial| partial.clear(element)));
    routine.body.push(plain_loop(group, first, last, body));
    routine.body.extend(partials.iter().map(|partial| partial.flush(element)));
    routine.declarations.extend(partials.iter().map(Partial::declaration));
    Ok(())
}

/// Makes each launched group stand for a batch of the `groups` along axis 0. Returns its first and last.
fn batch_groups(
    at: &At,
    routine: &mut Routine,
    groups: Expr,
    names: &mut FreshNames,
) -> Result<(Value, Value)> {
    let batch = (Expr::call("max", [groups.clone(), Expr::Int(1)]) + Expr::Int(MOST_BATCHES - 1))
        .floor_div(Expr::Int(MOST_BATCHES));
    routine.groups[0] = (groups.clone() + batch.clone() - Expr::Int(1)).floor_div(batch.clone());
    let mut named = |name: &str, size: Expr| -> Result<Value> {
        let wide = size
            .substitute(&|argument| Some(Expr::node(Op::Cast(COUNTER.into()), [argument.into()])));
        let name = names.fresh(name);
        routine
            .body
            .push(Stmt::Let { name, value: typed::elaborate_as(at, &wide, COUNTER.into())? });
        Ok(Value::variable(COUNTER, name))
    };
    let (groups, batch) = (named("groups", groups)?, named("batch", batch)?);
    let first = Value::new(
        COUNTER,
        Operation::Product,
        [batch.clone(), Value::new(COUNTER, Operation::GroupId(0), [])],
    );
    let end = Value::new(
        COUNTER,
        Operation::Call(Builtin::Min),
        [Value::new(COUNTER, Operation::Sum, [first.clone(), batch]), groups],
    );
    let last = Value::new(COUNTER, Operation::Sum, [end, Value::integer(COUNTER, -1)]);
    Ok((first, last))
}

/// The small dense global arrays whose every use is an atomic addition, with their types and lengths.
fn only_added_to(kernel: &Kernel, body: &[Stmt]) -> Vec<(Name, Scalar, i64)> {
    // An addition names its array twice, so the balance is zero if nothing else does.
    let mut balance = NameMap::<i64>::default();
    for stmt in body {
        stmt.for_each(&mut |stmt| {
            added_to(stmt).into_iter().for_each(|array| *balance.entry(array).or_default() += 2)
        });
    }
    for stmt in body {
        stmt.for_each_name(&mut |name| {
            balance.get_mut(&name).into_iter().for_each(|uses| *uses -= 1)
        });
    }
    let small = |(&array, _): (&Name, &i64)| {
        let variable = kernel.variable(array)?;
        let is_plain = variable.axes.is_none() && variable.offset == Offset::At(Expr::Int(0));
        let is_aliased = variable.base_storage().is_some();
        let ty = variable.dtype?.as_scalar().filter(|ty| ty.is_integer() || ty.is_float())?;
        let length = variable
            .storage_size()
            .ok()?
            .as_int()
            .filter(|length| (1..=MOST_ELEMENTS).contains(length))?;
        (is_plain && !is_aliased && variable.space == Some(AddressSpace::Global))
            .then_some((array, ty, length))
    };
    balance.iter().filter(|(_, uses)| **uses == 0).filter_map(small).collect()
}

/// The array to which `stmt` atomically adds.
fn added_to(stmt: &Stmt) -> Option<Name> {
    let Stmt::Store { place, value, mode: StoreMode::Atomic } = stmt else { return None };
    (value.op == Operation::Sum && value.args.contains(place)).then(|| place.own_name())?
}

/// Makes the additions plain ones to the routine's own arrays, and the group's number a counter.
fn redirect(body: &mut [Stmt], partials: &[Partial], group: Name) {
    for stmt in body {
        let partial =
            added_to(stmt).and_then(|array| partials.iter().find(|partial| partial.array == array));
        match (stmt, partial) {
            (Stmt::Store { place, value, mode }, Some(partial)) => {
                for access in value
                    .args
                    .iter_mut()
                    .chain([place])
                    .filter(|term| term.op == Operation::Flat(partial.array))
                {
                    access.op = Operation::Flat(partial.own);
                }
                *mode = StoreMode::Plain;
            }
            (Stmt::Let { value, .. }, _) => value.rewrite(&mut |part| {
                if part.op == Operation::GroupId(0) {
                    part.op = Operation::Variable(group);
                }
            }),
            (stmt, _) => stmt.blocks_mut().for_each(|block| redirect(block, partials, group)),
        }
    }
}

fn plain_loop(name: Name, first: Value, last: Value, body: Vec<Stmt>) -> Stmt {
    Stmt::For(Box::new(Loop { name, first, last, step: 1, hint: LoopHint::Plain, body }))
}

impl Partial {
    fn declaration(&self) -> Declaration {
        let length = Some(Expr::Int(self.length));
        Declaration {
            name: self.own,
            ty: self.ty.into(),
            length,
            space: AddressSpace::Private,
            alignment: None,
            storage: Storage::Own,
        }
    }

    fn clear(&self, element: Name) -> Stmt {
        let store = Stmt::Store {
            place: self.at(self.own, element),
            value: Value::integer(self.ty, 0),
            mode: StoreMode::Plain,
        };
        self.for_each_element(element, store)
    }

    fn flush(&self, element: Name) -> Stmt {
        let (place, part) = (self.at(self.array, element), self.at(self.own, element));
        let condition = Value::new(
            Type::BOOL,
            Operation::Compare(Comparison::NotEqual),
            [part.clone(), Value::integer(self.ty, 0)],
        );
        let add = Stmt::Store {
            value: Value::new(self.ty, Operation::Sum, [place.clone(), part]),
            place,
            mode: StoreMode::Atomic,
        };
        self.for_each_element(
            element,
            Stmt::If { condition, then: vec![add], otherwise: Vec::new() },
        )
    }

    fn at(&self, array: Name, element: Name) -> Value {
        Value::new(self.ty, Operation::Flat(array), [Value::variable(COUNTER, element)])
    }

    fn for_each_element(&self, element: Name, stmt: Stmt) -> Stmt {
        plain_loop(
            element,
            Value::integer(COUNTER, 0),
            Value::integer(COUNTER, self.length - 1),
            vec![stmt],
        )
    }
}
