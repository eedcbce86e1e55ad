//! The blocks on the diagonal of a GPU's solves, for one vector or many.
//!
//! One launch lays the blocks out alike, whatever their storage: as dense lower triangles.
//! Then a group solves one block for a few vectors, with a lane for each row.

use std::ops::Range;

use super::Op;
use super::solve::{CONJUGATED, TRANSPOSED, UPPER, unknown};
use super::text::{conjugated, on_matrix, stored};
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::select::{Sink, Vector, advanced};
use crate::{Address, Complex64, Diag, Precision, Result};

/// The order of the blocks as they are laid out.
pub(super) const ORDER: i64 = 256;

/// The triangle lacks some diagonals.
const BANDED: u8 = 1;

const ONE: u8 = 0;
const FEW: u8 = 1;
const MANY: u8 = 2;

/// The most vectors that each get a group, and the most that leave a compute unit a few groups of two.
const MOST_ALONE: i64 = 132;
const MOST_FEW: i64 = 640;

/// The blocks of a triangle, laid out. Its unknowns are numbered so that each depends on earlier ones only.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    address: Address,
    /// How many diagonals lie beside the main one.
    diagonals: i64,
}

impl Blocks {
    /// Lends `action` the blocks of `matrix`.
    pub fn with<S: Sink>(
        matrix: Op,
        diag: Diag,
        sink: &mut S,
        action: impl FnOnce(&mut S, Blocks) -> Result,
    ) -> Result {
        let Op { band, is_transposed, is_conjugated } = matrix;
        let (n, diagonals) = (band.rows, band.column_length() - 1);
        let variant = flag(TRANSPOSED, is_transposed)
            | flag(CONJUGATED, is_conjugated)
            | flag(UPPER, band.is_upper());
        let kernel = KernelId::new(Family::LayOut, band.precision, variant, 0);
        let sizes = [n, diagonals, band.stride, band.curve, (diag == Diag::Unit).into()];
        sink.with_temporary((n * ORDER) as usize * band.precision.bytes(), |sink, address| {
            sink.launch(kernel, sizes, [], [band.address, address])?;
            action(sink, Blocks { address, diagonals })
        })
    }

    /// How many unknowns of so many vectors one launch finds.
    pub fn order(vectors: i64) -> i64 {
        order_of(class_of(vectors))
    }

    /// Finds the `unknowns` of one block, for `alpha` times each of `count` vectors. Those lie `between`
    /// elements apart, and the `first` holds just these unknowns.
    pub fn solve(
        self,
        unknowns: Range<i64>,
        alpha: Complex64,
        first: Vector,
        [count, between]: [i64; 2],
        sink: &mut impl Sink,
    ) -> Result {
        let (n, precision) = (first.length, first.precision);
        let variant = flag(BANDED, self.diagonals < n - 1);
        let corner = unknowns.start * ORDER + unknowns.start % ORDER;
        sink.launch(
            KernelId::new(Family::Eliminate, precision, variant, class_of(count)),
            [n, self.diagonals, count, first.stride, between],
            [alpha],
            [advanced(self.address, corner, precision), first.address],
        )
    }
}

fn class_of(vectors: i64) -> u8 {
    match vectors {
        _ if vectors <= MOST_ALONE => ONE,
        _ if vectors <= MOST_FEW => FEW,
        _ => MANY,
    }
}

/// Where the vectors fill the device, products do more of the work.
fn order_of(class: u8) -> i64 {
    if class == MANY { ORDER / 2 } else { ORDER }
}

/// The triangle has `k` diagonals beside the main one, which is all ones unless `unit` is zero.
pub(crate) static LAY_OUT: Formula = Formula {
    name: "lay_out",
    flags: &["conj", "transposed", "upper"],
    classes: &[Class {
        name: "blocks",
        rule: "the blocks on the diagonal are copied before they are solved",
        spread: Spread::Device,
        sizes: &[("n", ORDER), ("k", ORDER), ("lda", ORDER), ("curve", 0)],
    }],
    define: |id, processor| {
        let [row, column] = ["r", "c"].map(|at| unknown(id, &format!("({ORDER}*p + {at})")));
        let (i, j) = if id.has(TRANSPOSED) { (column, row) } else { (row, column) };
        let element = conjugated(id.has(CONJUGATED), &stored(&i, &j));
        let body = format!("blocks[r, {ORDER}*p + c] = 1 if r == c and unit != 0 else {element}");
        let domain = format!(
            "{{[p, c, r]: 0 <= p and 0 <= c <= r < {ORDER} and r <= c + k and {ORDER}*p + r < n}}"
        );
        let definition =
            Definition::new(&[&domain], &body, "n k lda curve unit").assuming("k >= 0");
        let definition = on_matrix(id, CONJUGATED, definition, "n, n")?;
        let definition = with_blocks(definition, id.precision).in_trials(None);
        (processor == Processor::Gpu).then_some(definition)
    },
};

fn with_blocks(definition: Definition, precision: Precision) -> Definition {
    definition.array("blocks", precision.scalar(), &format!("{ORDER}, n"), &format!("1, {ORDER}"))
}

/// Each of `vectors` vectors becomes `alpha` times its product with the inverse of one block.
pub(crate) static ELIMINATE: Formula = Formula {
    name: "eliminate",
    flags: &["band"],
    classes: &[
        Class {
            name: "one",
            rule: "each vector has a group to itself",
            spread: Spread::Device,
            sizes: &[("n", ORDER), ("k", ORDER), ("vectors", MOST_ALONE), ("between", ORDER)],
        },
        Class {
            name: "few",
            rule: "pairs of vectors fill the device",
            spread: Spread::Device,
            sizes: &[("n", ORDER), ("k", ORDER), ("vectors", MOST_FEW), ("between", ORDER)],
        },
        Class {
            name: "many",
            rule: "the vectors are so many that each group shares its loads among several",
            spread: Spread::Device,
            sizes: &[("n", ORDER / 2), ("k", ORDER), ("vectors", 4096), ("between", 4096)],
        },
    ],
    define: |id, processor| {
        let is_used = processor == Processor::Gpu && (id.class == ONE || !id.has(BANDED));
        is_used.then(|| by_eliminating(id))
    },
};

/// In each step, the rows first lose the unknowns that the step before has found. Then one lane for each
/// vector finds the next few.
fn by_eliminating(id: KernelId) -> Definition {
    let (order, bytes) = (order_of(id.class), id.precision.bytes() as i64);
    let (width, shared) =
        ((64 / bytes).min(8), [1, 2, (128 / bytes).min(16)][usize::from(id.class)]);
    let each = |count, line: &dyn Fn(i64) -> String| (0..count).map(line).collect::<String>();
    let in_band = |term: String, distance: String| match id.has(BANDED) {
        true => format!(" - ({term} if {distance} <= k else 0)"),
        false => format!(" - {term}"),
    };
    let near = each(width - 1, &|q| {
        let column = format!("{width}*(first//{width}) + {q}");
        format!("<> near{q}[first] = blocks[first, {column}] if {column} < first < n else 0\n")
    });
    let (is_scaled, inverse) = (!id.precision.is_complex(), inverse(id.precision));
    let [earlier, next] = [format!("{width}*step - {width}"), format!("{width}*step")];
    let elements = each(width, &|q| {
        format!("<> element{q} = blocks[i, {earlier} + {q}] if step > 0 else 0\n")
    });
    let known = each(width, &|q| {
        in_band(format!("element{q}*rest[w, {earlier} + {q}]"), format!("i - ({earlier} + {q})"))
    });
    let found = each(width, &|q| {
        let terms =
            each(q, &|c| in_band(format!("near{c}[{next} + {q}]*x{c}"), format!("{}", q - c)));
        let scaled = if is_scaled { format!("*scale[{next} + {q}]") } else { String::new() };
        format!("<> x{q} = (rest[v, {next} + {q}]{terms}){scaled}*inverse[{next} + {q}]\n")
    });
    let kept = each(width, &|q| format!("rest[v, {next} + {q}] = x{q}\n"));
    let body = format!(
        "for p
            <> given = b[first, {shared}*p + u] if first < n and {shared}*p + u < vectors else 0
            <> rest[u, first] = given if alpha == 1 else alpha*given
            {near}{inverse}
            for step
                {elements}
                if step > 0
                    <> less = rest[w, i]{known}
                    rest[w, i] = less
                end
                {found}{kept}
            end
            b[last, {shared}*p + t] = rest[t, last]
        end"
    );
    let band = if id.has(BANDED) { format!(" and i <= {next} + k") } else { String::new() };
    let domains = [
        format!("{{[p]: 0 <= p and {shared}*p < vectors}}"),
        format!("{{[first, u]: 0 <= first < {order} and 0 <= u < {shared}}}"),
        format!("{{[step, i, w]: 0 <= step and {next} <= i < n{band} and 0 <= w < {shared}}}"),
        format!("{{[v]: 0 <= v < {shared}}}"),
        format!("{{[last, t]: 0 <= last < n and 0 <= t < {shared} and {shared}*p + t < vectors}}"),
    ];
    let dtype = id.precision.scalar();
    let definition = Definition::new(&[], &body, "n k vectors along between").over(&domains);
    let definition = definition.assuming(&format!("1 <= n <= {order} and k >= 0"));
    // A random triangle is too near to singular for the results of trials to be compared.
    with_blocks(definition.numbers("alpha", dtype), id.precision)
        .array("b", dtype, "n, vectors", "along, between")
        .in_trials(None)
}

/// The statements that invert the diagonal, so that no step waits for a division. A real number that is
/// too small to have a reciprocal is scaled first, and so is what it divides.
fn inverse(precision: Precision) -> String {
    let diagonal = "<> diagonal = blocks[first, first] if first < n else 1";
    if precision.is_complex() {
        return format!("{diagonal}\n <> inverse[first] = 1/diagonal");
    }
    let least = if precision == Precision::Single { "1e-37" } else { "1e-307" };
    format!(
        "{diagonal}
        <{}> scale[first] = 18446744073709551616.0 if abs(diagonal) < {least} else 1
        <> inverse[first] = 1/(diagonal*scale[first])",
        precision.scalar()
    )
}
