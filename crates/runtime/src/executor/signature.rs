//! The arguments of a kernel, as its callers see them.

use std::ops::Range;

use warpwright_ir::{
    ArrayKind, AxisTag, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, Result, Role, Type,
    Variable,
};
use warpwright_prepare::MOST_PARTS;

use super::call::{Call, Slot};
use super::wrong_type;

/// The arguments that a [`Call`] can hold, each in its own slot.
#[derive(Clone, Debug)]
pub struct Signature {
    kernel: Name,
    arguments: Vec<Argument>,
    slots: NameMap<Range<usize>>,
}

/// One argument, or one part of an array with `sep` axes.
#[derive(Clone, Debug)]
pub struct Argument {
    /// The name that the caller uses.
    pub name: Name,
    /// Its declared type.
    pub dtype: Option<Type>,
    /// How an array is reached; `None` is a value.
    pub array: Option<ArrayKind>,
    /// Which part of the caller's array it is, if that has `sep` axes.
    pub part: Option<Part>,
    is_required: bool,
    has_vector_axis: bool,
}

/// One slice of an array along its `sep` axes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The `sep` axes.
    pub axes: Vec<usize>,
    /// The index on each of them.
    pub indices: Vec<usize>,
    /// The number of other axes.
    pub rank: usize,
}

impl Signature {
    /// The arguments of `kernel`, in order.
    pub fn of(kernel: &Kernel) -> Result<Self> {
        let mut signature =
            Self { kernel: kernel.name, arguments: Vec::new(), slots: NameMap::default() };
        for variable in kernel.args.iter() {
            let (name, parts) = parts(variable)?;
            let array =
                if let Role::Array { kind, .. } = variable.role { Some(kind) } else { None };
            let is_required = array.is_some() && variable.is_input();
            let has_vector_axis = variable.axes.iter().flatten().any(|tag| *tag == AxisTag::Vector);
            let first = signature.arguments.len();
            let argument = |part| Argument {
                name,
                dtype: variable.dtype,
                array,
                part,
                is_required,
                has_vector_axis,
            };
            signature.arguments.extend(parts.into_iter().map(argument));
            signature.slots.entry(name).or_insert(first..first).end = signature.arguments.len();
        }
        Ok(signature)
    }

    /// The argument in each slot.
    #[inline]
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The slots of the argument `name`: one, unless it has `sep` axes.
    pub fn slots(&self, name: Name) -> Result<impl Iterator<Item = usize>> {
        let slots = self.slots.get(&name).ok_or_else(|| {
            let what = format!("argument of `{}`", self.kernel);
            Diagnostic::unknown(&what, &name, self.slots.keys().copied()).with_kind(ErrorKind::Type)
        })?;
        Ok(slots.clone().filter(move |&slot| self.arguments[slot].name == name))
    }

    /// The type that `call` gives to each argument that has none.
    pub fn open_types(&self, call: &Call) -> Vec<Option<Type>> {
        let open_type = |(slot, argument): (usize, &Argument)| match call.dtype(slot) {
            _ if argument.dtype.is_some() => None,
            Some(Type::Vector(lane, _)) if argument.has_vector_axis => Some(lane.into()),
            given => given,
        };
        self.arguments.iter().enumerate().map(open_type).collect()
    }

    pub(super) fn kernel(&self) -> Name {
        self.kernel
    }

    /// The slot of an argument of the prepared kernel, unless preparing added it.
    pub(super) fn slot_of(&self, variable: &Variable) -> Option<usize> {
        let Role::Array { part_of: Some((whole, indices)), .. } = &variable.role else {
            return self.slots(variable.name).ok()?.next();
        };
        let is_it = |part: &Part| {
            part.indices.iter().map(|&index| index as i64).eq(indices.iter().copied())
        };
        self.slots(*whole).ok()?.find(|&slot| self.arguments[slot].part.as_ref().is_some_and(is_it))
    }

    /// Refuses a call that lacks an input, or that passes the wrong sort of thing.
    pub(super) fn require_inputs(&self, call: &Call) -> Result<()> {
        for (slot, Argument { name, array, is_required, .. }) in self.arguments.iter().enumerate() {
            match (call.slot(slot), array) {
                (Slot::Missing, _) if *is_required => {
                    let message =
                        format!("the call of `{}` lacks the input array `{name}`", self.kernel);
                    return Err(Diagnostic::error(message)
                        .help("pass it, or declare it with `is_input=False`"));
                }
                (Slot::Number { .. }, Some(_)) => {
                    return Err(wrong_type(format!("`{name}` is an array, but got a number")));
                }
                (Slot::Array { .. } | Slot::Image(_), None)
                    if call.value_address(slot).is_none() =>
                {
                    return Err(wrong_type(format!(
                        "`{name}` is a single value, but got an array"
                    )));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The caller's name for `variable`, and the parts in which it is passed.
fn parts(variable: &Variable) -> Result<(Name, Vec<Option<Part>>)> {
    let rank = variable.rank().unwrap_or(1);
    if let Role::Array { part_of: Some((whole, indices)), .. } = &variable.role {
        let indices: Vec<usize> = indices.iter().map(|&index| index as usize).collect();
        return Ok((
            *whole,
            vec![Some(Part { axes: (0..indices.len()).collect(), indices, rank })],
        ));
    }
    let tags = variable.axes.iter().flatten().enumerate();
    let axes: Vec<usize> =
        tags.filter(|(_, tag)| **tag == AxisTag::Separate).map(|(axis, _)| axis).collect();
    let mut tuples = vec![Vec::new()];
    for &axis in &axes {
        let length = variable.stored_length(axis).and_then(Expr::as_int).ok_or_else(|| {
            Diagnostic::new(
                ErrorKind::NotStatic,
                format!("the `sep` axis of `{}` needs a constant length", variable.name),
            )
        })?;
        if length.saturating_mul(tuples.len() as i64) > MOST_PARTS {
            let message =
                format!("the `sep` axes of `{}` give more than {MOST_PARTS} parts", variable.name);
            return Err(Diagnostic::new(ErrorKind::Limit, message));
        }
        let extended = |tuple: Vec<usize>| {
            (0..length).map(move |index| [&tuple[..], &[index as usize]].concat())
        };
        tuples = tuples.into_iter().flat_map(extended).collect();
    }
    let part = |indices| {
        (!axes.is_empty()).then(|| Part { axes: axes.clone(), indices, rank: rank - axes.len() })
    };
    Ok((variable.name, tuples.into_iter().map(part).collect()))
}
