//! How much floating-point arithmetic a kernel asks for, to turn a time into a rate.

use warpwright_interpret::{Arguments, sizes_of, with_types};
use warpwright_ir::typed::{KernelScope, Literals, Operation, Value, elaborate};
use warpwright_ir::{NameSet, Sizes, Space, Unit, expand_rules, infer_types};

/// The operations of the entry point, with a function call as one. There is no count if data decide it.
pub(super) fn float_operations(unit: &Unit, arguments: &Arguments) -> Option<i128> {
    let entry = unit.default_entrypoint().ok()?.name;
    let unit = infer_types(&with_types(unit, entry, arguments).ok()?).ok()?;
    let kernel = expand_rules(unit.kernel(entry).ok()?).ok()?;
    let scope = KernelScope { kernel: &kernel, callables: &unit.callables };
    let counter = Counter { space: Space::new(&kernel), sizes: sizes_of(&kernel, arguments) };
    let statements =
        kernel.statements.iter().filter_map(|statement| Some((statement, statement.value()?)));
    let counts = statements.map(|(statement, expr)| {
        let value = elaborate(&scope, expr, Literals::Narrowest)
            .ok()
            .filter(|_| statement.predicates.is_empty())?;
        counter.operations(&value, &statement.within, counter.points(&statement.within)?)
    });
    counts.sum()
}

struct Counter<'k> {
    space: Space<'k>,
    sizes: Sizes,
}

impl Counter<'_> {
    fn points(&self, loops: &NameSet) -> Option<i128> {
        self.space
            .points(loops)
            .ok()?
            .count(loops)
            .ok()?
            .evaluate(&|name| self.sizes.get(name))
            .ok()
    }

    /// Those in `value`, which is evaluated `times` times, in `loops`.
    fn operations(&self, value: &Value, loops: &NameSet, times: i128) -> Option<i128> {
        let (mut loops, mut times) = (loops.clone(), times);
        let each_time = match &value.op {
            Operation::Reduce(reduction) => {
                loops.extend(reduction.loops.iter().copied());
                times = self.points(&loops)?;
                1
            }
            Operation::Sum | Operation::Product => value.args.len() as i128 - 1,
            Operation::IntegerPower(factors) => i128::from(*factors) - 1,
            Operation::Binary(_) | Operation::Call(_) => 1,
            _ => 0,
        };
        let is_float = value.ty.element().is_some_and(|scalar| scalar.precision().is_some());
        let inside: Option<i128> =
            value.args.iter().map(|arg| self.operations(arg, &loops, times)).sum();
        inside?.checked_add(times.checked_mul(each_time * i128::from(is_float))?)
    }
}
