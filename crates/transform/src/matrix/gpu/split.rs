//! A `float32` product from six `bfloat16` ones, with the error bound of a plain one.
//!
//! Three parts of 8 bits hold all 24 of an operand, and a product of two parts is exact. Let `u` be
//! 2⁻²⁴, and measure errors against the sum of the terms' magnitudes.
//!
//! - The three smallest of the nine products are left out, which costs at most 2 `u`.
//! - A matrix unit cuts off the addends of one instruction, of 16 terms: at most 22 `u`. The small
//!   products come first, while the partial sum is small, and cost 4 `u` in all.
//! - After each tile the partial sum is added to the running one, and rounded: 1 `u`.
//! - Products of small parts may underflow: 2 `u`, if the operands are in range.
//!
//! With tiles of at most 64 terms that is under `96 + k/16`, and so under `k` from
//! [`LEAST_SPLIT_TERMS`] on. An operand out of range is stored as an infinity, whose smaller parts
//! are NaN and reach every sum that it is part of. A lane with such a sum, or with too few terms, computes its sums again.

use warpwright_ir::Comparison::{Equal, GreaterEqual, LessEqual};
use warpwright_ir::Scalar::{self, BFloat16, Float32, Int32};
use warpwright_ir::{AddressSpace, Diagnostic, ErrorKind, Expr, LoopTag, Op, Result};
use warpwright_poly::{Aff, Conj, Set};

use super::{Block, Sums, in_lane, is_lane};
use crate::matrix::builder::{Builder, Digit, element, inside, number};

/// The fewest terms for which the split product keeps the bound.
pub const LEAST_SPLIT_TERMS: i64 = 128;

/// The most terms that the matrix unit adds up by itself.
const DEEPEST_TILE: i64 = 64;

/// Operands lie within this many powers of two of one, or are zero.
const RANGE: i32 = 50;

pub(super) const PARTS: i64 = 3;

/// The parts of the left and the right operand in each product, the smallest first.
pub(super) const PRODUCTS: [[i64; 2]; 6] = [[2, 0], [0, 2], [1, 1], [1, 0], [0, 1], [0, 0]];

/// The parts of `value`, the largest first. `named` puts a value in a variable.
pub(super) fn parts(value: Expr, mut named: impl FnMut(&str, Scalar, Expr) -> Expr) -> Vec<Expr> {
    let cast = |ty: Scalar, value: &Expr| Expr::node(Op::Cast(ty.into()), [value.clone()]);
    let float = |number: f64| Expr::constant(Float32, number.into());
    let value = named("value", Float32, value);
    let size = |comparison, power: i32| {
        Expr::call("abs", [value.clone()]).compare(comparison, float(2f64.powi(power)))
    };
    let in_range = Expr::node(Op::And, [size(GreaterEqual, -RANGE), size(LessEqual, RANGE)]);
    let is_safe = Expr::node(Op::Or, [in_range, value.clone().compare(Equal, 0.into())]);
    let whole = named("safe", Float32, Expr::select(is_safe, value, Expr::var("INFINITY")));
    let high = named("high", BFloat16, cast(BFloat16, &whole));
    let rest = named("rest", Float32, whole - cast(Float32, &high));
    let middle = named("middle", BFloat16, cast(BFloat16, &rest));
    let low = cast(BFloat16, &(rest - cast(Float32, &middle)));
    vec![high, middle, low]
}

/// Refuses tiles that are too deep, and a sum that never has enough terms.
pub(super) fn check_depth(builder: &Builder) -> Result<()> {
    if builder.step.tile[2] > DEEPEST_TILE {
        let message = format!("a split product takes at most {DEEPEST_TILE} terms at a time");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    if with_enough_terms(builder)?.is_empty()? {
        let message = format!(
            "a split product is as accurate as a plain one only if `{}` runs through {LEAST_SPLIT_TERMS} consecutive values",
            builder.depth_loop()
        );
        return Err(Diagnostic::new(ErrorKind::Value, message).help("use the unit \"lanes\""));
    }
    Ok(())
}

/// The sizes and outer iterations at which the sum surely has enough terms.
fn with_enough_terms(builder: &Builder) -> Result<Set> {
    let (contraction, depth) = (builder.contraction, builder.depth_loop());
    let points = &contraction.depth_points;
    let has_gaps = |part: &Conj| {
        part.constraints()
            .iter()
            .any(|it| it.aff.floors().any(|(floor, _)| floor.numerator.mentions(depth)))
    };
    let runs = points.parts().iter().filter(|part| !has_gaps(part)).map(|part| {
        let last = Aff::var(depth) + (LEAST_SPLIT_TERMS - 1);
        part.intersect(&part.substitute(&|name| (name == depth).then(|| last.clone())))
    });
    Ok(Set::from_parts(runs).project_out(&contraction.depth)?)
}

/// Makes each lane whose sums are not to be trusted compute them in plain `float32`.
pub(super) fn guard(builder: &mut Builder, sums: &Sums, block: &Block) -> Result<()> {
    let group = builder.group_loops();
    let lanes: Vec<Digit> = block.concat().into_iter().filter(is_lane).collect();
    let in_lanes = inside(&group, &lanes);
    let mut private =
        |name, ty: Scalar| builder.temporary(name, ty.into(), AddressSpace::Private, &[]);
    let (total, repeats) = (Expr::Var(private("all_sums", Float32)), private("repeats", Int32));
    let each = copied(builder, block, "check", LoopTag::Unroll);
    builder.assign("clear_check", &in_lanes, total.clone(), Expr::Int(0));
    builder.assign(
        "check_sums",
        &inside(&group, &each.concat()),
        total.clone(),
        total.clone() + sums.at(&each),
    );
    let enough = with_enough_terms(builder)?.gist(&builder.known(&group)?)?;
    let mut tests = vec![Expr::call("isfinite", [total])];
    tests.extend((!enough.is_universe()).then(|| Expr::from_set(&enough)));
    let count = Expr::select(Expr::node(Op::And, tests), 0.into(), 1.into());
    builder.assign("judge_sums", &in_lanes, repeats.into(), count);

    let again = [group, vec![builder.up_to("again", repeats)]].concat();
    let block = copied(builder, block, "plain", LoopTag::Ilp);
    builder.assign("clear_plain", &inside(&again, &block.concat()), sums.at(&block), Expr::Int(0));
    let depth = builder.depth("plain_tile", &builder.contraction.depth_points)?;
    let term = builder.terms(&format!("{}_plain", builder.depth_loop()), &depth)?;
    let outer = [again, depth.loops.clone(), vec![term]].concat();
    // Each operand is loaded once, for all the sums of its row or column.
    let mut load = |side: usize| {
        let (name, length) =
            (format!("{}_plain", builder.label(side)), builder.step.registers[side]);
        let values = builder.temporary(
            &name,
            builder.factor(side).ty,
            AddressSpace::Private,
            &[length.into()],
        );
        let (own, loops) = (
            builder.tile_start(side) + number(&block[side]),
            inside(&inside(&outer, &lanes), &block[side]),
        );
        let value = builder.padded(side, &own, (&depth, &term.into()), &loops)?;
        let place = element(values, [in_lane(&block[side])]);
        builder.assign(&format!("load_{name}"), &loops, place.clone(), value);
        Result::<_>::Ok(place)
    };
    let operands = [load(0)?, load(1)?];
    let (loops, sum) =
        (inside(&outer, &block.concat()), builder.accumulated(sums.at(&block), operands));
    builder.assign("multiply_plain", &loops, sums.at(&block), sum);
    Ok(())
}

/// `block` with new loops, tagged so, through a lane's own sums.
fn copied(builder: &mut Builder, block: &Block, label: &str, tag: LoopTag) -> Block {
    let mut copy = |digit: &Digit| match is_lane(digit) {
        true => *digit,
        false => builder.whole(&format!("{}_{label}", digit.name), digit.length, tag),
    };
    block.each_ref().map(|digits| digits.iter().map(&mut copy).collect())
}
