//! Expressions that are too large for a compiler to take whole. Their parts are assigned to variables
//! in place, which keeps their order and evaluates them only where the whole would be.

use warpwright_ir::typed::Value;
use warpwright_ir::{Target, Type};

use crate::printer::Printer;
use crate::value::Precedence::Any;
use crate::value::own_variable;

/// Compilers recurse over the terms of a sum, and limit nested calls.
const MOST_TERMS: usize = 512;
const MOST_NESTED_CALLS: usize = 48;

/// gcc's time grows faster than the length of a sum. Past this length it is told not to optimize.
const MOST_OPTIMIZED_TERMS: usize = 8192;
const DO_NOT_OPTIMIZE: &str = "#if defined __GNUC__ && !defined __clang__
#pragma GCC optimize (\"O0\", \"wrapv\", \"no-strict-aliasing\")
#endif
";

/// ISPC's time doubles with each call that is directly inside another.
const MOST_NESTED_CALLS_IN_ISPC: usize = 5;

impl Printer<'_> {
    /// The most operands of a sum or a product that is printed whole.
    pub fn longest_chain(&self, ty: Type) -> usize {
        match self.program.target {
            _ if self.has_operators(ty) => MOST_TERMS,
            _ if !self.is_in_routine() => usize::MAX,
            Target::Ispc => MOST_NESTED_CALLS_IN_ISPC,
            _ => MOST_NESTED_CALLS,
        }
    }

    /// `(p = a + b, p = p + c + d, p)`
    #[cold]
    pub fn in_pieces(&mut self, chain: &Value) {
        if chain.args.len() > MOST_OPTIMIZED_TERMS && self.program.target == Target::C {
            self.directive(DO_NOT_OPTIMIZE);
        }
        let name = self.new_partial(chain.ty);
        self.put("(");
        for (position, piece) in chain.args.chunks(self.longest_chain(chain.ty) - 1).enumerate() {
            let earlier = (position > 0).then(|| own_variable(chain.ty, &name));
            self.put_all([&name, " = "]);
            self.value(
                &Value::new(chain.ty, chain.op.clone(), [earlier.as_slice(), piece].concat()),
                Any,
            );
            self.put(",\n    ");
            self.indent();
        }
        self.put_all([&name, ")"]);
    }

    /// Prints arithmetic or a built-in function as a call: `f(…)`, or `(p = f(…))` deep inside others.
    pub fn call(&mut self, value: &Value) {
        self.open_calls += 1;
        if self.program.target == Target::Ispc
            && self.open_calls.is_multiple_of(MOST_NESTED_CALLS_IN_ISPC)
            && self.is_in_routine()
        {
            let name = self.new_partial(value.ty);
            self.put_all(["(", &name, " = "]);
            self.call_for(value);
            self.put(")");
        } else {
            self.call_for(value);
        }
        self.open_calls -= 1;
    }

    /// Helper functions and sizes are printed apart, outside any block, and have no variables.
    pub fn is_in_routine(&self) -> bool {
        self.depth > 0
    }

    fn new_partial(&mut self, ty: Type) -> String {
        let ty = self.type_text(ty);
        self.partials.push(ty);
        format!("ww_partial_{}", self.partials.len() - 1)
    }
}
