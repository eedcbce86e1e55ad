//! The kernels on a [`Band`](super::band::Band).

use crate::Precision;
use crate::catalog::{Class, Definition, Formula, KernelId, Processor, Spread};

pub(super) const CONJUGATED: u8 = 1;
pub(super) const TRANSPOSED: u8 = 2;
/// The stored triangle is the upper one.
pub(super) const UPPER: u8 = 4;
/// The matrix may lack elements, and may be packed.
pub(super) const BANDED: u8 = 8;
/// Each element off the diagonal also stands for its conjugate across it.
pub(super) const MIRRORED: u8 = 16;

/// Each run of [`PART_COLUMNS`] columns is summed in a vector of its own.
pub(super) const IN_PARTS: u8 = 2;
pub(super) const PART_COLUMNS: i64 = 128;

pub(super) const RANK_TWO: u8 = 1;
/// The factors that vary down a column, or those that vary along a row, are conjugated.
pub(super) const CONJUGATED_ROWS: u8 = 2;
pub(super) const CONJUGATED_COLUMNS: u8 = 4;
/// The diagonal stays real.
pub(super) const HERMITIAN: u8 = 8;

pub(super) const TINY: u8 = 0;
pub(super) const MEDIUM: u8 = 1;
pub(super) const LARGE: u8 = 2;
const CLASSES: &[Class] = &[
    Class {
        name: "tiny",
        rule: "the columns are too short to vectorize",
        spread: Spread::Plain,
        sizes: &[],
    },
    Class {
        name: "medium",
        rule: "the work is too little for more than one thread or group, or must be done in order",
        spread: Spread::OneGroup,
        sizes: &[("m", 128), ("n", 128), ("kl", 128), ("ku", 128), ("k", 128), ("lda", 128)],
    },
    Class {
        name: "large",
        rule: "the matrix is spread over the device",
        spread: Spread::Device,
        sizes: &[("m", 4096), ("n", 4096), ("kl", 4096), ("ku", 4096), ("lda", 4096)],
    },
];

const SIZES: &str = "m n kl ku lda curve incx incy";
const FULL: &str = "{[i, j]: 0 <= i < m and 0 <= j < n}";
const BAND: &str = "{[i, j]: 0 <= i < m and 0 <= j < n and -ku <= i - j <= kl}";

/// `y = alpha op(A) x + beta y`
pub(crate) static PRODUCT: Formula = Formula {
    name: "mv",
    flags: &["conj", "transposed", "upper", "band", "mirrored"],
    classes: CLASSES,
    define: |id, processor| {
        let (domain, element) = match id.variant & !(CONJUGATED | TRANSPOSED) {
            0 => (FULL, conjugated(id.has(CONJUGATED), "a[i, j]")),
            BANDED => (BAND, conjugated(id.has(CONJUGATED), &stored("i", "j"))),
            _ if id.has(BANDED | TRANSPOSED)
                || !id.has(MIRRORED)
                || processor != Processor::Gpu =>
            {
                return None;
            }
            _ => (
                "{[i, j]: 0 <= i < m and 0 <= j < n and -kl - ku <= i - j <= kl + ku}",
                mirrored(id),
            ),
        };
        let [output, term, outputs, terms, incx] = match id.has(TRANSPOSED) {
            true => ["j", "i", "n", "m", column_stride(id, processor, "incx")],
            false => ["i", "j", "m", "n", "incx"],
        };
        let y = format!("y[{output}]");
        let body = format!("{y} = alpha*sum({term}, {element}*x[{term}]) + {}", scaled(&y));
        let dtype = id.precision.scalar();
        let definition =
            on_matrix(id, CONJUGATED, Definition::new(&[domain], &body, SIZES), "m, n")?;
        Some(
            definition
                .numbers("alpha beta", dtype)
                .array("x", dtype, terms, incx)
                .array("y", dtype, outputs, "incy"),
        )
    },
};

/// `y = alpha A x + beta y` for a Hermitian `A`, whose band leaves out the diagonal. Each column is read once.
pub(crate) static SYMMETRIC_PRODUCT: Formula = Formula {
    name: "symv",
    flags: &["conj", "parts"],
    classes: CLASSES,
    define: |id, processor| {
        if processor == Processor::Gpu || id.has(IN_PARTS) != (id.class == LARGE) {
            return None;
        }
        let (element, diagonal) = (stored("i", "j"), stored("j", "j"));
        let own = conjugated(id.has(CONJUGATED), &element);
        let across = conjugated(id.precision.is_complex() && !id.has(CONJUGATED), &element);
        let (part, start) =
            if id.has(IN_PARTS) { (", p", "0".into()) } else { ("", scaled("y[r]")) };
        let body = format!(
            "
            y[r{part}] = {start}
            for j{part}
                <> factor = alpha*x[j]
                y[i{part}] = y[i{part}] + factor*{own}
                <> total = simul_reduce(sum, i, {across}*x[i])
                y[j{part}] = y[j{part}] + factor*real({diagonal}) + alpha*total
            end"
        )
        .replace("for j, p", "for p, j");
        let (parts, width) = (format!("{{[p]: 0 <= p and {PART_COLUMNS}*p < n}}"), PART_COLUMNS);
        let columns = format!("{{[j]: 0 <= j < n and {width}*p <= j < {width}*p + {width}}}");
        let [rows, start] = ["{[i]: 0 <= i < n and -ku <= i - j <= kl}", "{[r]: 0 <= r < n}"];
        let [incx, incy] = ["incx", "incy"].map(|name| column_stride(id, processor, name));
        let (domains, shape, strides) = match id.has(IN_PARTS) {
            true => (
                vec![&*parts, &columns, rows, start],
                format!("n, (n + {width} - 1)//{width}"),
                "1, n",
            ),
            false => (vec!["{[j]: 0 <= j < n}", rows, start], "n".into(), incy),
        };
        let dtype = id.precision.scalar();
        let definition =
            on_matrix(id, CONJUGATED, Definition::new(&domains, &body, SIZES), "n, n")?;
        Some(
            definition
                .numbers("alpha beta", dtype)
                .array("x", dtype, "n", incx)
                .array("y", dtype, &shape, strides),
        )
    },
};

/// `y = beta y + ` the sum of some vectors.
pub(crate) static GATHER: Formula = Formula {
    name: "gather",
    flags: &[],
    classes: &[Class {
        name: "parts",
        rule: "threads have summed parts of a symmetric product apart",
        spread: Spread::Device,
        sizes: &[("n", 4096), ("parts", 32)],
    }],
    define: |id, processor| {
        let (dtype, body) =
            (id.precision.scalar(), format!("y[i] = sum(p, sums[i, p]) + {}", scaled("y[i]")));
        let definition =
            Definition::new(&["{[i, p]: 0 <= i < n and 0 <= p < parts}"], &body, "n parts incy");
        let definition = definition.numbers("beta", dtype).array("sums", dtype, "n, parts", "1, n");
        (processor != Processor::Gpu).then(|| definition.array("y", dtype, "n", "incy"))
    },
};

/// The order of the blocks that one group of a GPU solves.
pub(super) fn gpu_block(precision: Precision) -> i64 {
    if precision == Precision::ComplexDouble { 32 } else { 64 }
}

/// `x = op(A)⁻¹ x` for a triangle with `k` diagonals beside the main one, a column at a time.
pub(crate) static SOLVE: Formula = Formula {
    name: "trsv",
    flags: &["conj", "transposed", "upper"],
    classes: CLASSES,
    define: |id, processor| {
        if id.class == LARGE {
            return None;
        }
        let j = if id.has(UPPER) == id.has(TRANSPOSED) { "step" } else { "(n - 1 - step)" };
        let rows = match id.has(UPPER) {
            true => format!("{{[i]: 0 <= i and {j} - k <= i < {j}}}"),
            false => format!("{{[i]: i < n and {j} < i <= {j} + k}}"),
        };
        let [element, diagonal] = ["i", j].map(|i| conjugated(id.has(CONJUGATED), &stored(i, j)));
        let body = match id.has(TRANSPOSED) {
            true => format!(
                "for step
                    <> rest = x[{j}] - sum(i, {element}*x[i])
                    x[{j}] = rest if unit != 0 else rest/{diagonal}
                end"
            ),
            false => format!(
                "for step
                    <> solved = x[{j}] if unit != 0 else x[{j}]/{diagonal}
                    x[{j}] = solved
                    x[i] = x[i] - solved*{element}
                end"
            ),
        };
        let definition =
            Definition::new(&["{[step]: 0 <= step < n}", &rows], &body, "n k lda curve incx unit");
        let incx = column_stride(id, processor, "incx");
        // A random triangle is too near to singular for results to be compared.
        Some(
            on_matrix(id, CONJUGATED, definition, "n, n")?
                .array("x", id.precision.scalar(), "n", incx)
                .in_trials(None),
        )
    },
};

/// `A += alpha x yᵀ`, and for rank two also `conj(alpha) y xᵀ`, with the conjugations of the flags.
pub(crate) static UPDATE: Formula = Formula {
    name: "update",
    flags: &["rank2", "conjrows", "conjcolumns", "hermitian"],
    classes: CLASSES,
    define: |id, processor| {
        let conjugations = (id.variant & (CONJUGATED_ROWS | CONJUGATED_COLUMNS)).count_ones();
        let is_general = !id.has(HERMITIAN) && (!id.has(RANK_TWO) || !id.precision.is_complex());
        if !(conjugations == 0 && is_general
            || conjugations == 1 && (is_general || id.has(HERMITIAN)))
        {
            return None;
        }
        let term = |alpha: &str, down: &str, across: &str| {
            let down = conjugated(id.has(CONJUGATED_ROWS), &format!("{down}[i]"));
            format!(
                "{down}*({alpha}*{})",
                conjugated(id.has(CONJUGATED_COLUMNS), &format!("{across}[j]"))
            )
        };
        let element = stored("i", "j");
        let mut sum = format!("{element} + {}", term("alpha", "x", "y"));
        if id.has(RANK_TWO) {
            sum = format!("{sum} + {}", term(&conjugated(id.has(HERMITIAN), "alpha"), "y", "x"));
        }
        let body = match id.has(HERMITIAN) {
            true => format!(
                "for j, i\n <> new = {sum}\n {element} = real(new) if i == j else new\n end"
            ),
            false => format!("{element} = {sum}"),
        };
        let [incx, incy] = ["incx", "incy"].map(|name| column_stride(id, processor, name));
        let (x, y, incy) =
            if id.has(RANK_TWO) { ("max(m, n)", "max(m, n)", incy) } else { ("m", "n", "incy") };
        let (dtype, complex) =
            (id.precision.scalar(), CONJUGATED_ROWS | CONJUGATED_COLUMNS | HERMITIAN);
        let domain = "{[j, i]: 0 <= j < n and 0 <= i < m and -ku <= i - j <= kl}";
        let definition = on_matrix(id, complex, Definition::new(&[domain], &body, SIZES), "m, n")?;
        Some(
            definition
                .numbers("alpha", dtype)
                .array("x", dtype, x, incx)
                .array("y", dtype, y, incy),
        )
    },
};

/// `C = beta C` on the same band of each matrix in a batch.
pub(crate) static SCALE: Formula = Formula {
    name: "scale",
    flags: &[],
    classes: &[Class {
        name: "output",
        rule: "`alpha` or the length of the sums is zero, so no other operand is read",
        spread: Spread::Device,
        sizes: &[
            ("m", 4096),
            ("n", 1024),
            ("kl", 4096),
            ("ku", 1024),
            ("ldc", 4096),
            ("stridec", 1 << 22),
        ],
    }],
    define: |id, _| {
        let domain =
            "{[p, j, i]: 0 <= p < batch and 0 <= j < n and 0 <= i < m and -ku <= i - j <= kl}";
        let body = "c[i, j, p] = 0 if beta == 0 else \
            real(beta)*real(c[i, j, p]) if hermitian != 0 and i == j else beta*c[i, j, p]";
        let (dtype, sizes) = (id.precision.scalar(), "m n kl ku inc ldc batch stridec hermitian");
        let definition = Definition::new(&[domain], body, sizes).numbers("beta", dtype);
        Some(definition.array("c", dtype, "m, n, batch", "inc, ldc, stridec"))
    },
};

/// Adds the matrix `a`, unless the variant has flags that only `complex` numbers need, and they are real.
fn on_matrix(id: KernelId, complex: u8, definition: Definition, shape: &str) -> Option<Definition> {
    let is_needed = id.precision.is_complex() || !id.has(complex);
    let full_storage = &[("curve", "0"), ("lda", "max(lda, m)")];
    is_needed.then(|| {
        definition.array("a", id.precision.scalar(), shape, "1, lda").in_trials(Some(full_storage))
    })
}

/// The element of the band in row `i` and column `j`.
fn stored(i: &str, j: &str) -> String {
    format!("a[{i} + curve*({j}*({j} + 1)//2), {j}]")
}

/// The element `(i, j)` of a Hermitian matrix of which one triangle is stored.
fn mirrored(id: KernelId) -> String {
    let (row, column) =
        if id.has(UPPER) { ("min(i, j)", "max(i, j)") } else { ("max(i, j)", "min(i, j)") };
    let element = stored(row, column);
    if !id.precision.is_complex() {
        return element;
    }
    let is_plain = if id.has(UPPER) != id.has(CONJUGATED) { "i < j" } else { "i > j" };
    format!("(real({element}) if i == j else {element} if {is_plain} else conj({element}))")
}

/// `beta` times `element`, which is not read if that is zero.
fn scaled(element: &str) -> String {
    format!("(0 if beta == 0 else beta*{element})")
}

fn conjugated(is_conjugated: bool, value: &str) -> String {
    if is_conjugated { format!("conj({value})") } else { value.to_owned() }
}

/// The stride of a vector that runs beside the columns. A CPU's vectorized kernels need one.
fn column_stride(id: KernelId, processor: Processor, increment: &'static str) -> &'static str {
    if id.class == TINY || processor == Processor::Gpu { increment } else { "1" }
}
