//! The CPU's kernels for one block on the diagonal of a triangle: its product, and the smallest solves.

use super::formulas::CONJUGATED;
use super::gemm::is_for_one_thread;
use super::{Matrix, copy};
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::level2::conjugated;
use crate::select::Sink;
use crate::{Call, Diag, Result, Side, Transpose, Uplo};

/// The triangle multiplies from the right.
const RIGHT: u8 = 2;

/// Multiplies `b` in place by the triangle `a`, as `call` asks of its own operands. `b` has these sizes.
pub(super) fn multiply(
    call: &Call,
    [m, n]: [i64; 2],
    [a, b]: [Matrix; 2],
    sink: &mut impl Sink,
) -> Result {
    let (precision, is_left) = (call.precision, call.side == Side::Left);
    let is_lower = (call.uplo == Uplo::Lower) == (call.transa == Transpose::None);
    let (order, strict) = (if is_left { m } else { n }, -i64::from(call.diag == Diag::Unit));
    // Vectors run down the columns of a left triangle, so a transposed one is copied too.
    let turned = if is_left && a.op != Transpose::None { m } else { 0 };
    sink.with_temporary((m * (n + turned)) as usize * precision.bytes(), |sink, address| {
        let (mut a, mut x, mut b) = (a, Matrix::dense(address, m, precision), b);
        copy([m, n], b, x, sink)?;
        if turned > 0 {
            copy([m, m], a, x.from(0, n), sink)?;
            a = x.from(0, n);
        }
        let ([mut down, mut across], mut band) = (a.steps(), [order, strict]);
        match (is_left, is_lower) {
            (true, false) => band.reverse(),
            // Counted from the last column, the triangle is an upper one.
            (false, true) => {
                (a, down, across) = (a.from(n - 1, n - 1), -down, -across);
                [x, b] = [x, b].map(|it| Matrix { stride: -it.stride, ..it.from(0, n - 1) });
            }
            _ => {}
        }
        let variant = flag(CONJUGATED, a.op == Transpose::Conjugate) | flag(RIGHT, !is_left);
        let class = u8::from(!is_for_one_thread([m, n, order / 2], precision));
        sink.launch(
            KernelId::new(Family::TriangularProduct, precision, variant, class),
            [m, n, down, across, x.stride, b.stride, band[0], band[1]],
            [call.alpha],
            [a.address, x.address, b.address],
        )
    })
}

macro_rules! class {
    ($name:literal, $spread:ident, $vectors:expr, $rule:literal) => {
        Class {
            name: $name,
            rule: $rule,
            spread: Spread::$spread,
            sizes: &[
                ("m", $vectors),
                ("n", $vectors),
                ("across", $vectors),
                ("ldx", $vectors),
                ("ldb", $vectors),
                ("kl", $vectors),
                ("ku", 0),
            ],
        }
    };
}

/// `B = alpha A X` for a band, or `B = alpha X A` for an upper triangle. Without its diagonal, `A` has ones there.
pub(crate) static TRIANGULAR_PRODUCT: Formula = Formula {
    name: "trmm",
    flags: &["conj", "right"],
    classes: &[
        class!(
            "small",
            OneGroup,
            64,
            "a block on the diagonal is too little work for a second thread"
        ),
        class!("large", Device, 1024, "threads share the vectors, for a block on the diagonal"),
    ],
    define: |id, processor| {
        let (terms, term, shape, strides) = match id.has(RIGHT) {
            true => {
                let term = format!("x[i, l]*{}", conjugated(id.has(CONJUGATED), "a[l, j]"));
                ("l < n and l <= j + ku", term, "n, n", "down, across")
            }
            false => {
                ("l < m and -ku <= i - l <= kl", "a[i, l]*x[l, j]".into(), "m, m", "1, across")
            }
        };
        let domain = format!("{{[j, i, l]: 0 <= j < n and 0 <= i < m and 0 <= l and {terms}}}");
        let body =
            format!("b[i, j] = alpha*(sum(l, {term}) + (x[i, j] if kl < 0 or ku < 0 else 0))");
        let dtype = id.precision.scalar();
        let definition = Definition::new(&[&domain], &body, "m n down across ldx ldb kl ku")
            .assuming(if id.has(RIGHT) { "m, n >= 1 and -1 <= ku <= 0" } else { "m, n >= 1" })
            .numbers("alpha", dtype)
            .array("a", dtype, shape, strides)
            .array("x", dtype, "m, n", "1, ldx")
            .array("b", dtype, "m, n", "1, ldb");
        let is_needed = !id.has(CONJUGATED) || id.has(RIGHT) && id.precision.is_complex();
        (is_needed && processor == Processor::Host).then_some(definition)
    },
};

/// The domains and the statements of a solve that takes one element of all vectors at a time, so that their
/// divisions overlap.
pub(super) fn substitution(id: KernelId) -> (Vec<String>, String) {
    let [element, diagonal] = ["a[s, r]", "a[s, s]"].map(|it| conjugated(id.has(CONJUGATED), it));
    let (inverse, operator) = if id.precision.is_complex() { ("1/", '*') } else { ("", '/') };
    let body = format!(
        "for s
            <> pivot = 1 if unit != 0 else {inverse}{diagonal}
            for v
                <> rest = alpha*b[s, v] - sum(r, {element}*b[r, v])
                b[s, v] = rest if unit != 0 else rest{operator}pivot
            end
        end"
    );
    let domains = ["{[s, v]: 0 <= s < n and 0 <= v < vectors}", "{[r]: 0 <= r < s}"];
    (domains.map(Into::into).into(), body)
}
