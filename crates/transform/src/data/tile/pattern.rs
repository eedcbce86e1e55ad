//! Patterns such as `a$tag[i, :]` and `f(i, j)`, which name a subject and a footprint.

use warpwright_front::{SLICE, parse_expr};
use warpwright_ir::{Comparison, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Op, Result};

use super::sweep::common_loops;
use super::uses::{Use, loops_in, wildcard};

/// An array or a rule, perhaps with a tag and with indices.
pub struct Pattern {
    /// The array or the rule.
    pub name: Name,
    /// The tag that uses must carry.
    pub tag: Option<Name>,
    /// The indices, in today's loops. `:` stands for a whole axis.
    pub indices: Option<Vec<Expr>>,
}

impl Pattern {
    /// Reads `text`. It may name loops that steps have since replaced.
    pub fn parse(kernel: &Kernel, text: &str) -> Result<Pattern> {
        let expr = parse_expr(text)?;
        let current =
            |name| kernel.former_loops.get(&name).filter(|_| !kernel.declares(name)).cloned();
        let indices = || expr.args().iter().map(|index| index.substitute(&current)).collect();
        let (name, indices) = match (expr.op(), expr.as_variable()) {
            (Some(Op::Subscript(name) | Op::Call(name)), _) => (*name, Some(indices())),
            (_, Some(name)) => (name, None),
            _ => {
                let message =
                    format!("`{text}` does not have the form `name`, `name[…]` or `name(…)`");
                return Err(Diagnostic::new(ErrorKind::Value, message));
            }
        };
        let tag = expr.as_node().and_then(|node| node.tags()?.words().next());
        Ok(Pattern { name, tag, indices })
    }
}

/// A made-up use of `subject` with `indices`, in the loops that the like ones among `uses` share.
pub fn imagined_use(
    kernel: &Kernel,
    subject: Name,
    mut indices: Vec<Expr>,
    uses: &[Use],
    swept: &[Name],
) -> Result<Use> {
    let mut conditions = Vec::new();
    for (axis, index) in indices.iter_mut().enumerate() {
        if *index == Expr::var(SLICE) {
            *index = wildcard(axis).into();
            conditions.extend(whole_axis(kernel, subject, axis, index)?);
        } else if let Some(name) = index.names().iter().find(|&name| !kernel.declares(name)) {
            kernel.find_loop(name)?;
        }
    }
    let own = loops_in(kernel, &indices);
    let outer: NameSet = own.iter().filter(|name| !swept.contains(name)).collect();
    let around = common_loops(uses.iter().filter(|used| outer.is_subset(&used.loops)));
    let loops = own.union(&around.unwrap_or_default());
    Ok(Use { indices, loops, conditions, may_be_skipped: false, ..uses[0].clone() })
}

/// The conditions under which `index` lies on `axis` of `array`.
fn whole_axis(kernel: &Kernel, array: Name, axis: usize, index: &Expr) -> Result<[Expr; 2]> {
    let variable = kernel.variable(array);
    let length = variable.and_then(|array| array.shape.axes()?.get(axis)?.clone());
    let Some(length) = length.filter(|length| length.to_aff().is_some()) else {
        let message = format!("`:` needs an affine length for axis {axis} of `{array}`");
        return Err(
            Diagnostic::new(ErrorKind::NotAffine, message).help("name loops to sweep instead")
        );
    };
    let first = variable.and_then(|array| array.base_index(axis).cloned()).unwrap_or(Expr::Int(0));
    Ok([
        index.clone().compare(Comparison::GreaterEqual, first.clone()),
        index.clone().compare(Comparison::Less, first + length),
    ])
}
