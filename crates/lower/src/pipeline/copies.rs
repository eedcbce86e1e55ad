//! Stores to a pipelined tile as asynchronous copies, which pass no register.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{ArrayKind, Kernel, Name, NameMap, Scalar, Type};

use crate::{Opcode, Routine, Stmt, StoreMode};

/// Replaces each store to one of `tiles` that only copies 4, 8 or 16 aligned bytes of a buffer.
pub(crate) fn copy_asynchronously(kernel: &Kernel, routine: &mut Routine, tiles: &NameMap<i64>) {
    let buffers = routine.parameters.iter().filter(|it| it.array == Some(ArrayKind::Buffer));
    let buffers: Vec<Name> = buffers.map(|it| it.name).collect();
    replace_stores(&mut routine.body, &|place, value| {
        let (source, condition) = match (&value.op, &value.args[..]) {
            (Operation::Select, [test, source, zero]) if test.ty == Type::BOOL && is_zero(zero) => {
                (source, Some(test))
            }
            _ => (value, None),
        };
        let ends = [
            first_element(place, |name| tiles.contains_key(&name))?,
            first_element(source, |name| buffers.contains(&name))?,
        ];
        let copy = |bytes, ends: [Value; 2]| {
            Opcode::Copy(bytes).on(ends.into_iter().chain(condition.cloned()).collect::<Vec<_>>())
        };
        let bytes = place.ty.size().filter(|bytes| [4, 8, 16].contains(bytes))?;
        // A complex number need only be aligned as its parts are.
        let is_aligned = kernel.variable(ends[1].own_name()?)?.alignment >= Some(bytes as u32);
        let complex = place.ty.as_scalar().filter(|ty| ty.is_complex() && !is_aligned);
        let Some(real) = complex.and_then(Scalar::precision) else {
            return Some(copy(bytes, ends));
        };
        let of_part = |part| ends.clone().map(|end| Value::new(real, Operation::Call(part), [end]));
        Some(Stmt::Block(
            [Builtin::Real, Builtin::Imag].map(|it| copy(real.size(), of_part(it))).into(),
        ))
    });
}

fn replace_stores(code: &mut [Stmt], replacement: &impl Fn(&Value, &Value) -> Option<Stmt>) {
    for stmt in code {
        if let Stmt::Store { place, value, mode: StoreMode::Plain } = stmt
            && let Some(new) = replacement(place, value)
        {
            *stmt = new;
        }
        stmt.blocks_mut().for_each(|block| replace_stores(block, replacement));
    }
}

/// Where `access` starts, if it is a number or an aligned vector of a wanted array.
fn first_element(access: &Value, is_wanted: impl Fn(Name) -> bool) -> Option<Value> {
    let (elements, ty) = match access.op {
        Operation::Aligned => (&access.args[0], access.ty.element()?),
        _ => (access, access.ty.as_scalar()?),
    };
    matches!(elements.op, Operation::Flat(name) if is_wanted(name))
        .then(|| Value { ty: ty.into(), ..elements.clone() })
}

/// Whether no bit of `value` is set.
fn is_zero(value: &Value) -> bool {
    match value.as_constant() {
        Some(number) => {
            let (real, imaginary) = number.as_complex();
            real.to_bits() == 0 && imaginary.to_bits() == 0
        }
        None => value.op == Operation::Convert && is_zero(&value.args[0]),
    }
}
