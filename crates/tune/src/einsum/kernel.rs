//! The kernel for one product of an einsum.

use std::cmp::Reverse;

use indexmap::IndexMap;
use warpwright_front::{DataItem, Draft, KernelSpec, make_kernel};
use warpwright_ir::{
    AxisTag, Expr, Name, Op, Reduction, ReductionOp, Result, Scalar, Shape, Statement, Unit,
    Variable,
};
use warpwright_runtime::executor::Layout;

use super::notation::Label;
use super::{Operand, input_name};

/// From this many elements on, indices have 64 bits. It leaves room for padded tiles.
const LONG_INDICES: usize = 1 << 30;

/// An array by its indices.
pub(super) struct Term {
    dtype: Scalar,
    /// The length of each index along which it moves, and its stride in elements.
    steps: IndexMap<Label, (usize, isize)>,
}

/// One or more indices that step through all arrays as one.
struct Loop {
    length: usize,
    /// In each factor, and then in the result.
    strides: Vec<isize>,
    is_summed: bool,
}

impl Term {
    pub fn new(array: &Operand, labels: &[Label]) -> Term {
        let Layout { shape, strides, item_bytes } = &array.layout;
        let mut steps = IndexMap::new();
        for (&label, (&length, stride)) in labels.iter().zip(shape.iter().zip(strides)) {
            if length != 1 {
                steps.entry(label).or_insert((length, 0)).1 += stride / *item_bytes as isize;
            }
        }
        Term { dtype: array.dtype, steps }
    }
}

/// The kernel that stores the sum of the factors' products, or zero if there are no factors, and the
/// view that it takes of each array.
pub(super) fn build(
    factors: &[&Term],
    result: &Term,
    dtype: Scalar,
) -> Result<(Unit, Vec<Layout>)> {
    let terms: Vec<&Term> = factors.iter().copied().chain([result]).collect();
    let loops = merged(loops_of(&terms));
    let name_of =
        |at: usize| Name::from(format!("{}{at}", if loops[at].is_summed { 'k' } else { 'i' }));
    let (mut data, mut views, mut elements) = (Vec::new(), Vec::new(), Vec::new());
    for (position, term) in terms.iter().enumerate() {
        let is_result = position == factors.len();
        let stride = |at: usize| loops[at].strides[position];
        let is_used = |&at: &usize| if is_result { !loops[at].is_summed } else { stride(at) != 0 };
        let mut axes: Vec<usize> = (0..loops.len()).filter(is_used).collect();
        axes.sort_by_key(|&at| Reverse(stride(at).abs()));
        let name = if is_result { "out".into() } else { input_name(position) };
        let shape = Shape::of(axes.iter().map(|&at| Expr::Int(loops[at].length as i64)));
        let tags = axes.iter().map(|&at| AxisTag::Stride(Expr::Int(stride(at) as i64)));
        let array = Variable::array(name, Some(term.dtype.into()), shape);
        data.push(DataItem::from(Variable { axes: Some(tags.collect()), ..array }));
        elements.push(Expr::subscript(name, axes.iter().map(|&at| name_of(at).into())));
        views.push(Layout {
            shape: axes.iter().map(|&at| loops[at].length).collect(),
            strides: axes.iter().map(|&at| stride(at) * term.dtype.size() as isize).collect(),
            item_bytes: term.dtype.size(),
        });
    }

    let stored = elements.remove(factors.len());
    let summed = (0..loops.len()).filter(|&at| loops[at].is_summed).map(name_of).collect();
    let value = sum_of_products(elements.into_iter().zip(factors), summed, dtype);
    let names: Vec<String> = (0..loops.len()).map(|at| name_of(at).to_string()).collect();
    let bounds = names.iter().zip(&loops).map(|(name, it)| format!("0 <= {name} < {}", it.length));
    let domain =
        format!("{{[{}]: {}}}", names.join(", "), bounds.collect::<Vec<_>>().join(" and "));
    let domains = if loops.is_empty() { Vec::new() } else { vec![domain.as_str()] };
    let mut spec = KernelSpec { name: "einsum".into(), data, ..KernelSpec::new(&domains, "") };
    spec.body = vec![Draft::from(Statement::assign("product".into(), stored, value)).into()];
    let is_long = |view: &Layout| view.extent().len() / view.item_bytes >= LONG_INDICES;
    if views.iter().any(is_long) || loops.iter().any(|it| it.length >= LONG_INDICES) {
        spec.settings.index_type = Scalar::Int64;
    }
    Ok((make_kernel(spec)?.into(), views))
}

/// A loop for each index: those of the result, which is the last term, and then the others.
fn loops_of(terms: &[&Term]) -> Vec<Loop> {
    let Some((result, factors)) = terms.split_last() else { return Vec::new() };
    let steps = result.steps.iter().chain(factors.iter().flat_map(|term| &term.steps));
    let lengths: IndexMap<Label, usize> = steps.map(|(&label, step)| (label, step.0)).collect();
    let described = lengths.into_iter().map(|(label, length)| Loop {
        length,
        strides: terms.iter().map(|term| term.steps.get(&label).map_or(0, |it| it.1)).collect(),
        is_summed: !result.steps.contains_key(&label),
    });
    described.collect()
}

/// Joins each pair of loops of which one steps over the whole of the other in every array.
fn merged(mut loops: Vec<Loop>) -> Vec<Loop> {
    let continues = |outer: &Loop, inner: &Loop| {
        let mut strides = outer.strides.iter().zip(&inner.strides);
        outer.is_summed == inner.is_summed
            && outer.length.checked_mul(inner.length).is_some_and(|it| it <= i64::MAX as usize)
            && strides.all(|(&long, &short)| short.checked_mul(inner.length as isize) == Some(long))
    };
    loop {
        let mut pairs = (0..loops.len()).flat_map(|a| (0..loops.len()).map(move |b| (a, b)));
        let Some((outer, inner)) = pairs.find(|&(a, b)| a != b && continues(&loops[a], &loops[b]))
        else {
            return loops;
        };
        loops[inner].length *= loops[outer].length;
        loops.remove(outer);
    }
}

/// For truth values, that is `any` of `and`.
fn sum_of_products<'t>(
    factors: impl Iterator<Item = (Expr, &'t &'t Term)>,
    loops: Vec<Name>,
    dtype: Scalar,
) -> Expr {
    let converted = factors.map(|(element, term)| match term.dtype {
        own if own.promote(dtype) == own => element,
        _ => Expr::node(Op::Cast(dtype.into()), [element]),
    });
    let (times, op) = match dtype {
        Scalar::Bool => (Op::And, ReductionOp::Any),
        _ => (Op::Product, ReductionOp::Sum),
    };
    let product = match <[Expr; 1]>::try_from(converted.collect::<Vec<_>>()) {
        Ok([only]) => only,
        Err(none) if none.is_empty() => Expr::Int(0),
        Err(several) => Expr::node(times, several),
    };
    if loops.is_empty() {
        return product;
    }
    Expr::node(Op::Reduce(Box::new(Reduction { op, loops, simultaneous: false })), [product])
}
