//! Reading a loop nest as `sums[row, column] += left[row, term]*right[term, column] + …`.

use warpwright_ir::typed::{Builtin, Value};
use warpwright_ir::{
    Action, AddressSpace, Expr, Kernel, LoopTag, Name, Offset, Op, Result, Scalar, Statement,
    Variable,
};
use warpwright_poly::{Aff, Constraint};

use crate::access::{At, Position};
use crate::cube::Cube;
use crate::guards::{Needs, mentions_any, unproved};
use crate::outline::{Nest, Run};
use crate::routine::{Lowerer, Place};

/// A fetch may copy from a packed array, which another statement has rounded.
const MOST_COPIES: usize = 2;

/// A nest in which all lanes add products of local operands to private sums, with no guards.
pub(super) struct Block<'a> {
    pub at: At<'a>,
    /// The type in which instructions take the operands. `float32` ones hold only `tf32` values.
    pub ty: Scalar,
    /// The loop on each lane axis, if the group has that axis, and the axis's length.
    pub lanes: [(Option<Name>, i64); 3],
    /// A lane's sums, by row and column.
    pub sums: Vec<Vec<Value>>,
    pub operands: [Operand<'a>; 2],
}

/// Where one side of the products lies. An element's position is the sum of one entry of each list.
pub(super) struct Operand<'a> {
    pub array: &'a Variable,
    /// For each of a lane's rows or columns.
    pub places: Vec<Aff>,
    pub terms: Vec<i64>,
    pub products: Vec<i64>,
    pub is_conjugated: bool,
}

/// The elements that a statement names.
struct Form<'a> {
    sum: &'a Expr,
    /// The left factor of each product, and the right.
    factors: [Vec<&'a Expr>; 2],
    are_conjugated: [bool; 2],
    ty: Scalar,
}

impl<'a> Block<'a> {
    pub fn find(
        lowerer: &'a Lowerer<'a>,
        nest: &Nest,
        run: &Run<'a>,
        place: &'a Place,
        needs: &Needs,
    ) -> Result<Option<Block<'a>>> {
        let (statement, shape) = (run.statements[0], &lowerer.shapes[run.shape]);
        let (Some(form), Some(lanes), Some(cube)) = (
            Form::of(lowerer.input.kernel, statement),
            lane_axes(lowerer, statement),
            Cube::new(&lowerer.input.space, nest.inner.iter()),
        ) else {
            return Ok(None);
        };
        let inside = place.given(cube.facts().constraints());
        let is_on_lanes = |c: &&Constraint| mentions_any(c, |name| lowerer.is_lane(name));
        let on_lanes = shape.hull.constraints().iter().filter(is_on_lanes);
        let is_whole = shape.exact.is_none()
            && shape.predicates.len() == statement.predicates.len()
            && shape.lane_bounds.is_empty()
            && unproved(on_lanes, &lowerer.grid.lane_facts)?.is_empty()
            && unproved(needs.get(run.shape).constraints().iter(), &inside.known)?.is_empty();
        if !is_whole {
            return Ok(None);
        }
        let within = lowerer.at(&inside);
        let positions = |elements: &[&Expr]| positions(lowerer.input.kernel, &within, elements);
        let (Some(sum), Some(left), Some(right)) =
            (positions(&[form.sum])?, positions(&form.factors[0])?, positions(&form.factors[1])?)
        else {
            return Ok(None);
        };
        let sides = [(left, form.are_conjugated[0]), (right, form.are_conjugated[1])];
        let Some((slots, operands)) = arrange(lowerer, nest, &sum.first, sides) else {
            return Ok(None);
        };
        let at = lowerer.at(place);
        let element = |&slot: &i64| at.stored(sum.array, Position::from(Aff::constant(slot)));
        let sums = slots.iter().map(|row| row.iter().map(element).collect());
        Ok(Some(Block { at, ty: form.ty, lanes, sums: sums.collect::<Result<_>>()?, operands }))
    }

    pub fn product_count(&self) -> usize {
        self.operands[0].products.len()
    }

    pub fn term_count(&self) -> usize {
        self.operands[0].terms.len()
    }

    /// Whether the operand of `side` depends on the lane's number along `axis`.
    pub fn varies(&self, side: usize, axis: usize) -> bool {
        let places = &self.operands[side].places;
        self.lanes[axis].0.is_some_and(|lane| places.iter().any(|place| place.mentions(lane)))
    }

    /// The lane's number along `axis`.
    pub fn lane(&self, axis: usize) -> Aff {
        self.lanes[axis].0.map_or(Aff::constant(0), Aff::var)
    }

    /// `form` as it is in the lane whose number along `axis` is `number`.
    pub fn in_lane(&self, form: &Aff, axis: usize, number: &Aff) -> Aff {
        form.substitute(&|name| (Some(name) == self.lanes[axis].0).then(|| number.clone()))
    }

    /// `form` without the floors that the lanes' bounds decide.
    pub fn simplified(&self, form: Aff) -> Result<Aff> {
        Ok(if form.has_floor() { self.at.place.known.simplify_aff(&form)? } else { form })
    }
}

impl<'a> Form<'a> {
    fn of(kernel: &Kernel, statement: &'a Statement) -> Option<Form<'a>> {
        let Action::Assign { assignee, value, atomicity: None } = &statement.action else {
            return None;
        };
        let sum_type = type_in(kernel, assignee, AddressSpace::Private)?;
        let products: Vec<&Expr> = value.args().iter().filter(|&term| term != assignee).collect();
        let is_update = value.op() == Some(&Op::Sum) && products.len() + 1 == value.args().len();
        let mut factors = [Vec::new(), Vec::new()];
        let (mut types, mut are_conjugated) = (Vec::new(), [false; 2]);
        for product in products {
            let (Some(Op::Product), pair @ [_, _]) = (product.op(), product.args()) else {
                return None;
            };
            for (side, whole) in pair.iter().enumerate() {
                let inner = whole.args().first().filter(|_| sum_type.is_complex());
                let inner =
                    inner.filter(|&it| *whole == Expr::call(Builtin::Conj.name(), [it.clone()]));
                are_conjugated[side] = inner.is_some();
                let factor = inner.unwrap_or(whole);
                let is_widened = factor.op() == Some(&Op::Cast(sum_type.into()));
                let element = if is_widened { &factor.args()[0] } else { factor };
                let ty = type_in(kernel, element, AddressSpace::Local)?;
                // Halves have instructions of their own. Any other is widened as it is loaded.
                let taken = if ty.widened() == sum_type { ty } else { sum_type };
                let is_double = taken.precision() == Some(Scalar::Float64);
                let is_exact = ty == sum_type || is_widened && (taken == ty || is_double);
                types.push(is_exact.then_some(taken)?);
                factors[side].push(element);
            }
        }
        types.dedup();
        let is_known = |&ty: &Scalar| match ty {
            Scalar::Float32 => factors.iter().flatten().all(|it| is_tf32(kernel, it, MOST_COPIES)),
            Scalar::Complex128 => factors[0].len() == 1,
            _ => ty.is_float(),
        };
        let ty = types.pop().filter(is_known)?;
        let form = Form { sum: assignee, factors, are_conjugated, ty };
        (is_update && types.is_empty()).then_some(form)
    }
}

/// The type of `element`, if it is one of a temporary in `space` that has memory of its own.
fn type_in(kernel: &Kernel, element: &Expr, space: AddressSpace) -> Option<Scalar> {
    let Some(Op::Subscript(name)) = element.op() else { return None };
    let array = kernel.temporaries.get(*name).filter(|array| array.space == Some(space))?;
    let is_own = array.base_storage().is_none();
    array.dtype?.as_scalar().filter(|_| is_own && array.offset == Offset::At(Expr::Int(0)))
}

/// Whether `value` plainly has no more bits than a matrix unit reads of a `float32`.
fn is_tf32(kernel: &Kernel, value: &Expr, copies: usize) -> bool {
    match (value.op(), value.args()) {
        (Some(Op::If), [_, then, otherwise]) => {
            is_tf32(kernel, then, copies) && is_tf32(kernel, otherwise, copies)
        }
        (Some(Op::Cast(_)), [Expr::Int(0)]) => true,
        (Some(&Op::Subscript(array)), _) if copies > 0 => {
            let shares = |it: &Variable| {
                let base = it.as_temporary().and_then(|temporary| temporary.base_storage);
                base.is_some_and(|base| base == array || it.name == array)
            };
            let is_blank = kernel.temporaries.get(array).and_then(|it| it.as_temporary());
            let mut writers =
                kernel.statements.iter().filter(|it| it.written().any(|n| n == array));
            is_blank.is_some_and(|temporary| temporary.initializer.is_none())
                && !kernel.variables().any(shares)
                && writers.all(|it| it.value().is_some_and(|v| is_tf32(kernel, v, copies - 1)))
        }
        (_, [operand]) => *value == Expr::call(Builtin::Tf32.name(), [operand.clone()]),
        _ => false,
    }
}

/// The statement's loop on each lane axis, if it has one for each and they count from zero.
fn lane_axes(lowerer: &Lowerer, statement: &Statement) -> Option<[(Option<Name>, i64); 3]> {
    let mut axes = [(None, 1); 3];
    for (axis, length) in lowerer.grid.lanes.iter().enumerate() {
        let tag = Some(LoopTag::Lane(axis as u8));
        let name = statement.within.iter().find(|&it| lowerer.input.kernel.loop_tag(it) == tag)?;
        lowerer.grid.start(name)?.as_constant().filter(|&start| start == 0)?;
        axes[axis] = (Some(name), length.as_int()?);
    }
    Some(axes)
}

/// Elements of one array at constant distances from the first.
struct Positions<'a> {
    array: &'a Variable,
    first: Aff,
    distances: Vec<i64>,
}

fn positions<'a>(kernel: &'a Kernel, at: &At, elements: &[&Expr]) -> Result<Option<Positions<'a>>> {
    let name = elements[0].own_name();
    let Some(array) = name.and_then(|name| kernel.variable(name)) else { return Ok(None) };
    let mut all = Vec::new();
    for element in elements {
        let position = at.position(array, element.args())?;
        if element.own_name() != name || !position.others.is_empty() {
            return Ok(None);
        }
        all.push(position.affine);
    }
    let distances: Option<_> = all.iter().map(|own| (own - &all[0]).as_constant()).collect();
    Ok(distances.map(|distances| Positions { array, first: all.swap_remove(0), distances }))
}

/// Sorts the nest's loops into rows, columns and terms. Returns the position of each sum, and the
/// operands. Rows and columns are in the order of their sums, and terms in the left operand's.
fn arrange<'a>(
    lowerer: &Lowerer,
    nest: &Nest,
    sum: &Aff,
    sides: [(Positions<'a>, bool); 2],
) -> Option<(Vec<Vec<i64>>, [Operand<'a>; 2])> {
    let cube = |test: &dyn Fn(Name) -> bool| {
        Cube::new(&lowerer.input.space, nest.inner.iter().filter(|&name| test(name)))
    };
    let is_column = |name| sum.mentions(name) && sides[1].0.first.mentions(name);
    let rows = cube(&|name| sum.mentions(name) && !is_column(name))?;
    let (columns, terms) = (cube(&is_column)?, cube(&|name| !sum.mentions(name))?);
    let (by_row, by_column) = rows.separate(sum);
    let offsets = [rows.values(&by_row)?, columns.values(&by_column)?];
    let orders = offsets.each_ref().map(|offsets| rising(offsets));
    let slot = |row: usize| orders[1].iter().map(|&at| offsets[0][row] + offsets[1][at]).collect();
    let slots: Vec<Vec<i64>> = orders[0].iter().map(|&row| slot(row)).collect();
    let term_order = rising(&terms.values(&terms.separate(&sides[0].0.first).0)?);

    let operand = |(side, is_conjugated): &(Positions<'a>, bool), own: &Cube, order: &[usize]| {
        let (by_term, rest) = terms.separate(&side.first);
        let places: Vec<Aff> = order.iter().map(|&at| own.fixed(&rest, at as i64)).collect();
        let offsets = terms.values(&by_term)?;
        (!places[0].any_var(&|name| nest.inner.contains(name))).then(|| Operand {
            array: side.array,
            places,
            terms: term_order.iter().map(|&at| offsets[at]).collect(),
            products: side.distances.clone(),
            is_conjugated: *is_conjugated,
        })
    };
    let operands =
        [operand(&sides[0], &rows, &orders[0])?, operand(&sides[1], &columns, &orders[1])?];
    let mut distinct = slots.concat();
    distinct.sort_unstable();
    distinct.windows(2).all(|pair| pair[0] < pair[1]).then_some((slots, operands))
}

/// The positions of `numbers`, from that of the least to that of the greatest.
fn rising(numbers: &[i64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..numbers.len()).collect();
    order.sort_by_key(|&at| numbers[at]);
    order
}
