//! Vector accesses on a GPU, which are single instructions only at aligned addresses.
//!
//! Alignment is proved where it can be. Otherwise the code between barriers gets a second version,
//! under a test of addresses and arguments that all lanes of a launch pass or fail together.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{
    AddressSpace, ArrayKind, BinaryOp, Comparison, Kernel, Name, NameMap, Scalar, Type,
};

use crate::{Routine, Stmt, Storage};

/// Conditions that must all hold.
type Tests = Vec<Value>;

/// Marks the aligned vector accesses of `routine`.
pub(crate) fn mark_aligned(kernel: &Kernel, routine: &mut Routine) {
    let mut marker = Marker::new(kernel, routine);
    routine.body = marker.block(std::mem::take(&mut routine.body));
    for declaration in &mut routine.declarations {
        if let Some(&bytes) = marker.raised.get(&declaration.name) {
            declaration.alignment = declaration.alignment.max(Some(bytes));
        }
    }
}

/// Whether the integer `value` is plainly a multiple of `divisor`, which is a power of two.
pub(crate) fn is_always_multiple(value: &Value, divisor: i64) -> bool {
    Marker::default().multiple_of(value, divisor).is_some_and(|tests| tests.is_empty())
}

#[derive(Default)]
struct Marker {
    /// The shared arrays of scalars, and whether the routine chooses where each lies.
    arrays: NameMap<bool>,
    /// The alignment that some parameters are declared to have.
    promised: NameMap<u32>,
    /// The parameters that are passed by value.
    values: Vec<Name>,
    /// The alignment that the routine's own arrays need.
    raised: NameMap<u32>,
}

impl Marker {
    fn new(kernel: &Kernel, routine: &Routine) -> Marker {
        let parameters = || routine.parameters.iter().filter(|it| it.ty.as_scalar().is_some());
        let buffers = parameters().filter(|it| it.array == Some(ArrayKind::Buffer));
        let declared = routine.declarations.iter();
        let shared =
            declared.filter(|it| it.space != AddressSpace::Private && it.ty.as_scalar().is_some());
        Marker {
            arrays: (buffers.map(|it| (it.name, false)))
                .chain(shared.map(|it| (it.name, it.storage == Storage::Own)))
                .collect(),
            values: parameters().filter(|it| it.array.is_none()).map(|it| it.name).collect(),
            promised: parameters()
                .filter_map(|it| Some((it.name, kernel.variable(it.name)?.alignment?)))
                .collect(),
            raised: NameMap::default(),
        }
    }

    fn block(&mut self, code: Vec<Stmt>) -> Vec<Stmt> {
        let (mut done, mut stretch) = (Vec::new(), Vec::new());
        // A name that is used after a barrier must not be declared inside a version.
        let last_barrier = code.iter().rposition(has_barrier).unwrap_or(0);
        for (position, mut stmt) in code.into_iter().enumerate() {
            if !has_barrier(&stmt)
                && (position >= last_barrier || !matches!(stmt, Stmt::Let { .. }))
            {
                stretch.push(stmt);
                continue;
            }
            done.extend(self.versions(std::mem::take(&mut stretch)));
            stmt.blocks_mut().for_each(|block| *block = self.block(std::mem::take(block)));
            done.push(stmt);
        }
        done.extend(self.versions(stretch));
        done
    }

    fn versions(&mut self, mut otherwise: Vec<Stmt>) -> Vec<Stmt> {
        let (mut then, mut all) = (otherwise.clone(), Tests::new());
        self.mark(&mut then, &mut |tests| {
            for test in tests {
                all.extend((!all.contains(&test)).then_some(test));
            }
            true
        });
        if all.is_empty() {
            return then;
        }
        self.mark(&mut otherwise, &mut |tests| tests.is_empty());
        vec![Stmt::If { condition: Value::new(Type::BOOL, Operation::And, all), then, otherwise }]
    }

    /// Marks each access that is aligned under tests which `accept` takes.
    fn mark(&mut self, code: &mut [Stmt], accept: &mut impl FnMut(Tests) -> bool) {
        for stmt in code {
            let mut mark = |access: &mut Value| {
                if self.tests(access).is_some_and(&mut *accept) {
                    *access = Value::new(access.ty, Operation::Aligned, [access.clone()]);
                }
            };
            match stmt {
                // Only some of its lanes touch memory.
                Stmt::Store { value, .. } | Stmt::Let { value, .. } if has_mask(value) => {}
                Stmt::Store { place, value, .. } => {
                    mark(place);
                    value.rewrite(&mut mark);
                }
                Stmt::Let { value, .. } => value.rewrite(&mut mark),
                _ => {}
            }
            stmt.blocks_mut().for_each(|block| self.mark(block, accept));
        }
    }

    /// When `access` is aligned, if it is a vector of elements that can be.
    fn tests(&mut self, access: &Value) -> Option<Tests> {
        let (Type::Vector(element, lanes @ (2 | 4 | 8 | 16)), Operation::Flat(name)) =
            (access.ty, &access.op)
        else {
            return None;
        };
        let bytes = Some(element.size() as u32 * u32::from(lanes)).filter(|&bytes| bytes >= 4)?;
        let is_own = *self.arrays.get(name)?;
        let mut tests = self.multiple_of(&access.args[0], lanes.into())?;
        if is_own {
            let raised = self.raised.entry(*name).or_default();
            *raised = bytes.max(*raised);
        } else if self.promised.get(name) < Some(&bytes) {
            let start = Value::new(element, access.op.clone(), [Value::integer(Scalar::Int32, 0)]);
            tests.push(divides(
                bytes.into(),
                Value::new(Scalar::UInt64, Operation::Address, [start]),
            ));
        }
        Some(tests)
    }

    /// When the integer `value` is always a multiple of `divisor`, which is a power of two.
    fn multiple_of(&self, value: &Value, divisor: i64) -> Option<Tests> {
        if divisor == 1 || value.as_int().is_some_and(|number| number % divisor == 0) {
            return Some(Tests::new());
        }
        let each = |operands: &mut dyn Iterator<Item = &Value>| {
            let tests: Option<Vec<Tests>> =
                operands.map(|it| self.multiple_of(it, divisor)).collect();
            Some(tests?.concat())
        };
        match &value.op {
            Operation::Constant(_) => None,
            Operation::Product => self.multiple_as_product(value, divisor),
            Operation::Sum | Operation::Neg | Operation::Binary(BinaryOp::BitXor)
                if let Some(tests) = each(&mut value.args.iter()) =>
            {
                Some(tests)
            }
            Operation::Convert if value.args[0].ty.is_integer() => each(&mut value.args.iter()),
            _ => self.is_fixed(value).then(|| vec![divides(divisor, value.clone())]),
        }
    }

    fn multiple_as_product(&self, product: &Value, divisor: i64) -> Option<Tests> {
        let twos: u32 =
            product.args.iter().filter_map(Value::as_int).map(i64::trailing_zeros).sum();
        let divisor = divisor >> twos.min(divisor.ilog2());
        let factors = || product.args.iter().filter(|factor| factor.as_int().is_none());
        let fixed: Vec<Value> = factors().filter(|it| self.is_fixed(it)).cloned().collect();
        let by_one = factors().filter_map(|factor| self.multiple_of(factor, divisor));
        match by_one.min_by_key(Vec::len) {
            Some(tests) if tests.is_empty() || fixed.len() < 2 => Some(tests),
            _ if fixed.len() < 2 => None,
            _ => Some(vec![divides(divisor, Value::new(product.ty, Operation::Product, fixed))]),
        }
    }

    /// Whether `value` is the same throughout a launch, and safe to evaluate anywhere.
    fn is_fixed(&self, value: &Value) -> bool {
        !value.any(&mut |part| match part.op {
            Operation::Variable(name) => !self.values.contains(&name),
            Operation::Constant(_) | Operation::Sum | Operation::Product => false,
            Operation::Neg | Operation::Convert | Operation::Call(_) => false,
            _ => true,
        })
    }
}

fn has_mask(value: &Value) -> bool {
    value.any(&mut |part| part.op == Operation::Select && part.args[0].ty != Type::BOOL)
}

/// Matrix and copy instructions count too: they are not worth compiling twice.
fn has_barrier(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Barrier { .. } | Stmt::Instruction(_))
        || stmt.blocks().flatten().any(has_barrier)
}

/// `(value & (divisor - 1)) == 0`
fn divides(divisor: i64, value: Value) -> Value {
    let ty = value.ty.as_scalar().unwrap_or(Scalar::Int64);
    let mask = Value::integer(ty, divisor - 1);
    let rest = Value::new(ty, Operation::Binary(BinaryOp::BitAnd), [value, mask]);
    Value::new(Type::BOOL, Operation::Compare(Comparison::Equal), [rest, Value::integer(ty, 0)])
}
