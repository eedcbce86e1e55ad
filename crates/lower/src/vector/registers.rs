//! Private arrays that are filled a vector at a time, as vector variables.
//!
//! A compiler leaves such an array in memory as soon as it is also used by element, as the last
//! step of a reduction does.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{AddressSpace, Kernel, Name, NameMap, Scalar, Type};

use crate::{Declaration, Routine, Stmt, Storage, StoreMode};

/// A longer array could not stay in registers anyway.
const MOST_VECTORS: i64 = 64;

/// Replaces each private array whose positions are all constant, and whose vector stores tile it.
pub(crate) fn keep_in_registers(kernel: &Kernel, routine: &mut Routine) {
    let mut arrays: NameMap<Array> =
        routine.declarations.iter().filter_map(|it| Some((it.name, Array::new(it)?))).collect();
    for declaration in &routine.declarations {
        if let Storage::Alias(base) = declaration.storage {
            arrays.remove(&base);
        }
    }
    routine.body.iter().for_each(|stmt| stmt.for_each(&mut |stmt| note_uses(stmt, &mut arrays)));
    arrays.retain(|_, array| array.fits());
    if arrays.is_empty() {
        return;
    }
    let mut names = kernel.fresh_names();
    routine.declarations.iter().for_each(|declaration| _ = names.take(declaration.name));
    let mut start = Vec::new();
    for declaration in std::mem::take(&mut routine.declarations) {
        let Some(array) = arrays.get_mut(&declaration.name) else {
            routine.declarations.push(declaration);
            continue;
        };
        for number in 0..array.count() {
            let name = names.fresh(&format!("{}_{number}", declaration.name));
            array.variables.push(name);
            let ty = array.vector();
            start.extend(array.is_partly_written.then(|| Stmt::Store {
                place: Value::variable(ty, name),
                value: Value::integer(array.element, 0).converted(ty),
                mode: StoreMode::Plain,
            }));
            routine.declarations.push(Declaration {
                name,
                ty,
                length: None,
                alignment: None,
                ..declaration.clone()
            });
        }
    }
    let mut replace = |part: &mut Value| {
        if let (Operation::Flat(name), Some(first)) =
            (&part.op, part.args.first().and_then(Value::as_int))
            && let Some(array) = arrays.get(name)
        {
            *part = array.part(first, part.ty);
        }
    };
    routine.body.iter_mut().for_each(|stmt| stmt.rewrite_values(&mut replace));
    routine.body.splice(..0, start);
}

/// A private array, and how the routine uses it.
struct Array {
    element: Scalar,
    length: i64,
    /// The first position and the number of elements of each access, and of each vector store.
    accesses: Vec<(i64, u8)>,
    stores: Vec<(i64, u8)>,
    /// Whether some lanes may stay unwritten. They start as zeros, because a compiler takes the whole
    /// of a blend with an unset vector to be undefined.
    is_partly_written: bool,
    variables: Vec<Name>,
}

impl Array {
    fn new(declaration: &Declaration) -> Option<Array> {
        let is_own =
            declaration.space == AddressSpace::Private && declaration.storage == Storage::Own;
        Some(Array {
            element: declaration.ty.as_scalar().filter(|_| is_own)?,
            length: declaration.length.as_ref()?.as_int()?,
            accesses: Vec::new(),
            stores: Vec::new(),
            is_partly_written: false,
            variables: Vec::new(),
        })
    }

    fn lanes(&self) -> u8 {
        self.stores.first().map_or(1, |&(_, lanes)| lanes)
    }

    fn vector(&self) -> Type {
        Type::Vector(self.element, self.lanes())
    }

    /// The distance between its vectors. Three lanes take the room of four.
    fn pitch(&self) -> i64 {
        self.lanes().next_power_of_two().into()
    }

    fn count(&self) -> i64 {
        (self.length + self.pitch() - 1) / self.pitch()
    }

    fn fits(&self) -> bool {
        let (lanes, pitch) = (self.lanes(), self.pitch());
        let is_lane =
            |at: i64| (0..self.count() * pitch).contains(&at) && at % pitch < lanes.into();
        lanes > 1
            && self.count() <= MOST_VECTORS
            && self.stores.iter().all(|&(first, own)| own == lanes && first % pitch == 0)
            && self
                .accesses
                .iter()
                .all(|&(first, count)| (first..first + i64::from(count)).all(is_lane))
    }

    /// The element or the vector, of type `ty`, that starts at `first`.
    fn part(&self, first: i64, ty: Type) -> Value {
        let whole = Value::variable(self.vector(), self.variables[(first / self.pitch()) as usize]);
        match (ty, first % self.pitch()) {
            (_, 0) if ty == self.vector() => whole,
            (Type::Vector(_, lanes), _) => {
                let lane = |number| self.part(first + number, self.element.into());
                Value::new(ty, Operation::Vector, (0..lanes.into()).map(lane).collect::<Vec<_>>())
            }
            (_, lane) => Value::new(ty, Operation::Lane(lane as u8), [whole]),
        }
    }
}

/// Records the accesses of one statement, and drops the arrays that it needs in memory.
fn note_uses(stmt: &Stmt, arrays: &mut NameMap<Array>) {
    match stmt {
        Stmt::Store { place, value, mode } if *mode != StoreMode::Atomic => {
            note_store(place, value, arrays)
        }
        Stmt::If { .. } => stmt.for_each(&mut |inner| {
            if let Stmt::Store { place, value, .. } = inner
                && let Some(array) = place.accessed_name().and_then(|name| arrays.get_mut(&name))
            {
                // An update needs an earlier store, which is the one that counts.
                array.is_partly_written |= !value.any(&mut |part| part == place);
            }
        }),
        Stmt::For(_) | Stmt::Block(_) | Stmt::Let { .. } => {}
        _ => return stmt.for_each_name(&mut |name| _ = arrays.remove(&name)),
    }
    for value in stmt.values() {
        value.for_each(&mut |part| {
            let Some((name, array)) =
                part.own_name().and_then(|name| Some((name, arrays.get_mut(&name)?)))
            else {
                return;
            };
            match span(part) {
                Some(span) => array.accesses.push(span),
                None => _ = arrays.remove(&name),
            }
        });
    }
}

fn note_store(place: &Value, value: &Value, arrays: &mut NameMap<Array>) {
    let Some(name) = place.accessed_name() else { return };
    match (arrays.get_mut(&name), place.ty) {
        (Some(array), Type::Vector(..)) => {
            array.stores.extend(span(place));
            array.is_partly_written |= value.op == Operation::Select && value.args[2] == *place;
        }
        // One lane of a complex vector cannot be assigned to.
        (Some(array), _) if array.element.is_complex() => _ = arrays.remove(&name),
        (Some(array), _) => array.is_partly_written = true,
        (None, _) => {}
    }
}

/// The first position and the number of elements of an access, if they are constant.
fn span(access: &Value) -> Option<(i64, u8)> {
    let count = if let Type::Vector(_, lanes) = access.ty { lanes } else { 1 };
    let first = i32::try_from(access.args.first()?.as_int()?).ok()?;
    Some((first.into(), count))
}
