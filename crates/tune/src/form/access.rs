//! How far each loop moves an access through memory.

use warpwright_ir::{
    Access, AxisLayout, AxisTag, BinaryOp, Expr, Kernel, Name, Op, Sizes, Type, Variable,
};

/// One use of an array element.
#[derive(Clone, Debug)]
pub struct AccessForm {
    /// The array.
    pub array: Name,
    /// The type of its elements.
    pub dtype: Type,
    /// Whether it stores.
    pub is_write: bool,
    /// Whether it lies in an operand that may be skipped.
    pub is_conditional: bool,
    /// Its indices, as written.
    pub indices: Vec<Expr>,
    /// The loops around it, the reduced ones last, each with its stride if that is one number.
    pub strides: Vec<(Name, Option<Stride>)>,
    /// The loop that steps to the next element but for an edge, where its index wraps or stops.
    pub edged: Option<Name>,
}

/// How far one step of a loop moves an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    /// The distance in elements, at the typical sizes.
    pub elements: i64,
    /// Whether it is that at all sizes.
    pub is_fixed: bool,
}

/// An index that wraps sooner is too often at its edge.
const SHORTEST_PERIOD: i64 = 64;

const NEXT: Stride = Stride { elements: 1, is_fixed: true };
const STILL: Stride = Stride { elements: 0, is_fixed: true };

impl AccessForm {
    pub(super) fn new(
        kernel: &Kernel,
        sizes: &Sizes,
        loops: &[Name],
        access: &Access,
    ) -> Option<AccessForm> {
        let variable = kernel.variable(access.name).filter(|it| it.rank() != Some(0))?;
        let indices = access.indices.unwrap_or_default();
        let axes = axis_strides(variable, sizes).filter(|axes| axes.len() == indices.len());
        let stride = |indices: &[Expr], name| {
            indices.iter().zip(axes.as_ref()?).try_fold(STILL, |total, (index, axis)| {
                let step = match slope(kernel, sizes, index, name)? {
                    STILL => return Some(total),
                    step => step,
                };
                let distance = step.elements.checked_mul((*axis)?.elements)?;
                let is_fixed = total.is_fixed && step.is_fixed && (*axis)?.is_fixed;
                Some(Stride { elements: total.elements.checked_add(distance)?, is_fixed })
            })
        };
        let around = loops.iter().chain(access.inner_loops);
        let strides: Vec<_> = around.map(|&name| (name, stride(indices, name))).collect();
        let mut uneven = strides.iter().filter(|entry| entry.1.is_none()).map(|entry| entry.0);
        let edged = uneven.find(|&name| {
            let straight = indices.iter().map(|index| without_edges(sizes, index, name));
            stride(&straight.collect::<Vec<_>>(), name) == Some(NEXT)
        });
        Some(AccessForm {
            array: access.name,
            dtype: variable.dtype?,
            is_write: access.is_write,
            is_conditional: access.is_conditional,
            indices: indices.to_vec(),
            strides,
            edged,
        })
    }

    /// The loops around it, the reduced ones last.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Name> + Clone {
        self.strides.iter().map(|&(name, _)| name)
    }

    /// Those of them that move it.
    pub fn moving_loops(&self) -> impl Iterator<Item = Name> {
        self.loops().filter(|&name| !self.is_invariant(name))
    }

    /// The axis whose index has the loop, if just one has.
    pub fn axis_of(&self, name: Name) -> Option<usize> {
        let mut axes = (0..self.indices.len()).filter(|&axis| self.indices[axis].mentions(name));
        axes.next().filter(|_| axes.next().is_none())
    }

    /// The size of an element.
    pub fn element_bytes(&self) -> usize {
        self.dtype.size().unwrap_or(1)
    }

    /// The elements between neighbouring iterations of a loop, at the typical sizes. It is zero for
    /// a loop that is not around the access, and `None` where the distance varies.
    pub fn stride(&self, name: Name) -> Option<i64> {
        self.stride_of(name).map(|stride| stride.elements)
    }

    /// Whether the loop steps to the next element, at all sizes.
    pub fn is_contiguous(&self, name: Name) -> bool {
        self.stride_of(name) == Some(NEXT)
    }

    /// Whether the loop leaves it on one element, at all sizes.
    pub fn is_invariant(&self, name: Name) -> bool {
        self.stride_of(name) == Some(STILL)
    }

    /// Whether the loop moves it by one distance, but not to the next element.
    pub fn is_strided(&self, name: Name) -> bool {
        self.stride(name).is_some() && !self.is_invariant(name) && !self.is_contiguous(name)
    }

    /// Whether every loop moves it by one distance: no index is indirect, or divides.
    pub fn is_regular(&self) -> bool {
        self.strides.iter().all(|(_, stride)| stride.is_some())
    }

    /// The loop that moves it least, of those that move it.
    pub fn fastest_loop(&self) -> Option<Name> {
        let distances = self.strides.iter().rev().filter_map(|&(name, stride)| {
            Some((stride?.elements.unsigned_abs(), name)).filter(|(distance, _)| *distance > 0)
        });
        distances.min_by_key(|&(distance, _)| distance).map(|(_, name)| name)
    }

    fn stride_of(&self, name: Name) -> Option<Stride> {
        self.strides.iter().find(|(other, _)| *other == name).map_or(Some(STILL), |entry| entry.1)
    }
}

/// The stride of each axis. One that the caller's array decides is guessed from a dense layout.
fn axis_strides(variable: &Variable, sizes: &Sizes) -> Option<Vec<Option<Stride>>> {
    let evaluated = |axis: &AxisLayout| match axis {
        AxisLayout::Stride(stride) => {
            Some(Stride { elements: sizes.evaluate(stride)?, is_fixed: stride.as_int().is_some() })
        }
        AxisLayout::Vector(_) => Some(NEXT),
        AxisLayout::Auto | AxisLayout::Separate => None,
    };
    let mut strides: Vec<_> = variable.layout().ok()?.iter().map(evaluated).collect();
    if variable.axes.iter().flatten().any(|tag| *tag == AxisTag::AutoStride) {
        let dense = Variable { axes: None, ..variable.clone() }.layout().unwrap_or_default();
        for (stride, axis) in strides.iter_mut().zip(&dense) {
            *stride = stride.or(evaluated(axis).map(|guess| Stride { is_fixed: false, ..guess }));
        }
    }
    Some(strides)
}

/// `index` without the remainders, minima and maxima that keep the loop `along` within limits.
fn without_edges(sizes: &Sizes, index: &Expr, along: Name) -> Expr {
    index.rewrite(&mut |part| match (part.op(), part.args()) {
        (Some(Op::Binary(BinaryOp::Remainder)), [moving, period])
            if sizes.evaluate(period) >= Some(SHORTEST_PERIOD) =>
        {
            moving.clone()
        }
        (Some(Op::Call(function)), [limit, moving] | [moving, limit])
            if ["min", "max", "minimum", "maximum"].contains(&function.as_str())
                && !limit.mentions(along) =>
        {
            moving.clone()
        }
        _ => part,
    })
}

/// How much `index` grows with each step of the loop `along`. A temporary may change with any loop.
fn slope(kernel: &Kernel, sizes: &Sizes, index: &Expr, along: Name) -> Option<Stride> {
    if index.any(&mut |part| part.own_name().is_some_and(|it| kernel.temporaries.contains(it))) {
        return None;
    }
    if !index.mentions(along) {
        return Some(STILL);
    }
    // Terms that the loop does not change may be anything.
    let moving = index.args().iter().filter(|term| term.mentions(along)).cloned();
    let index =
        &if index.op() == Some(&Op::Sum) { Expr::node(Op::Sum, moving) } else { index.clone() };
    let exact = index.to_aff();
    let is_fixed = exact.is_some();
    let aff =
        exact.or_else(|| index.substitute(&|name| sizes.get(name).map(Expr::Int)).to_aff())?;
    let divides = aff.floors().any(|(floor, _)| floor.numerator.mentions(along));
    (!divides).then(|| Stride { elements: aff.coefficient(along), is_fixed })
}
