//! Arguments that the caller's arrays decide: offsets and strides.

use warpwright_ir::{AxisTag, Expr, Kernel, Offset, Variable};

/// The kernel with a value argument for each automatic offset and stride.
pub(crate) fn add_layout_arguments(kernel: &Kernel) -> Kernel {
    let is_automatic = |arg: &Variable| {
        arg.offset == Offset::Auto
            || arg.axes.iter().flatten().any(|tag| *tag == AxisTag::AutoStride)
    };
    let mut result = kernel.clone();
    if !kernel.args.iter().any(|arg| is_automatic(arg)) {
        return result;
    }
    let (mut names, mut added) = (kernel.fresh_names(), Vec::new());
    let mut declare = |name: String| {
        let name = names.fresh(&name);
        added.push(Variable::value(name, Some(kernel.settings.index_type.into())));
        Expr::Var(name)
    };
    for arg in result.args.iter_mut().filter(|arg| is_automatic(arg)) {
        let name = arg.name;
        if arg.offset == Offset::Auto {
            arg.offset = Offset::At(declare(format!("{name}_offset")));
        }
        for (axis, tag) in arg
            .axes
            .iter_mut()
            .flatten()
            .enumerate()
            .filter(|(_, tag)| **tag == AxisTag::AutoStride)
        {
            *tag = AxisTag::Stride(declare(format!("{name}_stride{axis}")));
        }
    }
    added.into_iter().for_each(|arg| result.args.insert(arg));
    result
}
