//! The kernels that run along one or two vectors.

use warpwright_ir::Scalar;

use crate::Precision;
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread};

/// The increments are run-time values, not one.
pub(super) const STRIDED: u8 = 1;
/// Each increment steps over a pair of real numbers.
pub(super) const PAIRS: u8 = 2;
pub(super) const CONJUGATED: u8 = 4;
/// Single-precision products are summed in double precision.
pub(super) const WIDE: u8 = 8;
/// That sum starts from `alpha`, and is stored in single precision.
pub(super) const SHIFTED: u8 = 16;
/// The index is stored in 32 bits.
pub(super) const NARROW: u8 = 32;
const FLAGS: &[&str] = &["strided", "pairs", "conj", "wide", "shifted", "narrow"];

pub(super) const SHORT: u8 = 0;
pub(super) const MEDIUM: u8 = 1;
pub(super) const LONG: u8 = 2;
pub(super) const BRIEF: u8 = 3;
pub(super) const MODERATE: u8 = 4;
pub(super) const TINY: u8 = 5;
pub(super) const ROWS: u8 = 6;
pub(super) const LONGEST_TINY: i64 = 8;
const CLASSES: &[Class] = &[
    Class {
        name: "short",
        rule: "a vector is too short to vectorize, or is stored to with an increment of zero",
        spread: Spread::Plain,
        sizes: &[],
    },
    Class {
        name: "medium",
        rule: "the vectors are too short to pay for more threads or a second launch",
        spread: Spread::OneGroup,
        sizes: &[("n", 4096)],
    },
    Class {
        name: "long",
        rule: "the vectors are spread over the device",
        spread: Spread::Device,
        sizes: &[("n", 1 << 24)],
    },
    Class {
        name: "brief",
        rule: "a sum on the CPU has too few terms to pay for folding several vectors",
        spread: Spread::OneGroup,
        sizes: &[("n", 16)],
    },
    Class {
        name: "moderate",
        rule: "the vectors have elements for some groups of a GPU, but not for all that it can hold",
        spread: Spread::Device,
        sizes: &[("n", 1 << 18)],
    },
    Class {
        name: "tiny",
        rule: "the vectors are over before a CPU has entered a loop",
        spread: Spread::Unrolled,
        sizes: &[],
    },
    Class {
        name: "rows",
        rule: "a search on the CPU has too few elements to pay for folding several vectors",
        spread: Spread::Vectors,
        sizes: &[],
    },
];

pub(super) const fn formula(
    name: &'static str,
    define: fn(KernelId, Processor) -> Option<Definition>,
) -> Formula {
    Formula { name, flags: FLAGS, classes: CLASSES, define }
}

pub(crate) static SWAP: Formula = formula("swap", |id, processor| {
    real_only(id)?;
    along_vectors(id, processor, PAIRS, "for @\n <> kept = x[@]\n x[@] = y[@]\n y[@] = kept\n end")
});

pub(crate) static COPY: Formula = formula("copy", |id, processor| {
    real_only(id)?;
    along_vectors(id, processor, PAIRS, "y[@] = x[@]")
});

pub(crate) static SCAL: Formula = formula("scal", |id, processor| {
    Some(
        along_vectors(id, processor, PAIRS, "x[@] = alpha*x[@]")?
            .numbers("alpha", id.precision.scalar()),
    )
});

pub(crate) static AXPY: Formula = formula("axpy", |id, processor| {
    Some(
        along_vectors(id, processor, 0, "y[@] = y[@] + alpha*x[@]")?
            .numbers("alpha", id.precision.scalar()),
    )
});

pub(crate) static ROT: Formula = formula("rot", |id, processor| {
    real_only(id)?;
    let body = "
        for @
            <> u = x[@]
            <> v = y[@]
            x[@] = c*u + s*v
            y[@] = c*v - s*u
        end";
    Some(along_vectors(id, processor, PAIRS, body)?.numbers("c s", id.precision.scalar()))
});

/// `h[0]` says which elements of the matrix are stored; -2 is the identity.
pub(crate) static ROTM: Formula = formula("rotm", |id, processor| {
    real_only(id)?;
    let body = "
        for @
            <> u = x[@]
            <> v = y[@]
            <> form = h[0]
            <> h11 = h[1]
            <> h21 = h[2]
            <> h12 = h[3]
            <> h22 = h[4]
            if form != -2
                x[@] = (1 if form == 0 else h11)*u + (1 if form > 0 else h12)*v
                y[@] = (-1 if form > 0 else h21)*u + (1 if form == 0 else h22)*v
            end
        end";
    Some(along_vectors(id, processor, 0, body)?.array("h", id.precision.scalar(), "5", "1"))
});

pub(crate) static DOT: Formula = formula("dot", |id, processor| {
    let (own, is_single) = (id.precision.scalar(), id.precision == Precision::Single);
    let (body, result) = match id.variant & !STRIDED {
        0 => ("result = sum([@], x[@]*y[@])", own),
        CONJUGATED if id.precision.is_complex() => ("result = sum([@], conj(x[@])*y[@])", own),
        WIDE if is_single => ("result = sum([@], float64(x[@])*float64(y[@]))", Scalar::Float64),
        flags if flags == WIDE | SHIFTED && is_single => {
            ("result = alpha + sum([@], float64(x[@])*float64(y[@]))", own)
        }
        _ => return None,
    };
    let definition = along_vectors(id, processor, CONJUGATED | WIDE | SHIFTED, body)?;
    Some(definition.numbers("alpha", own).array("result", result, "", ""))
});

pub(crate) static NRM2: Formula = formula("nrm2", |id, processor| {
    real_only(id)?;
    // Double precision holds any sum of single-precision squares, but not every device has it.
    let body = match (id.precision, processor) {
        (Precision::Single, Processor::Host) => {
            format!("result = sqrt(sum(i, {}))", over_parts(id, "float64(@)**2"))
        }
        // A plain sum in this range has not overflowed, and has lost nothing that counts by underflow.
        (_, Processor::Host) if matches!(id.class, TINY | SHORT) => format!(
            "<> plain = sum(j, {})
            if plain > 1e-270 and plain < 1e308
                result = sqrt(plain)
            else
                {}
            end",
            over_parts(id, "@**2").replace("[i", "[j"),
            scaled_norm(id)
        ),
        _ => scaled_norm(id),
    };
    let domain = if body.contains("[j") { "{[j, i]: 0 <= j, i < n}" } else { ALONG };
    let definition = along_vectors(id, processor, PAIRS, &body)?.over(&[domain.into()]);
    Some(definition.array("result", id.precision.scalar(), "", ""))
});

/// Blue's method: large, ordinary and small elements are summed apart, each scaled so that its squares
/// neither overflow nor underflow, in a sum of up to 2⁴⁷ terms. A NaN counts as ordinary.
fn scaled_norm(id: KernelId) -> String {
    let exponents =
        if id.precision == Precision::Single { [40, -76, -63, 75] } else { [486, -538, -511, 537] };
    let [high, shrink, low, grow] = exponents.map(|exponent| format!("{:e}", 2f64.powi(exponent)));
    let [large, small, ordinary] = [
        format!("((@ if fabs(@) > {high} else 0)*{shrink})**2"),
        format!("((@ if fabs(@) < {low} else 0)*{grow})**2"),
        format!("(0 if fabs(@) > {high} or fabs(@) < {low} else @)**2"),
    ]
    .map(|term| format!("simul_reduce(sum, i, {})", over_parts(id, &term)));
    format!(
        "<> large = {large}
        <> small = {small}
        <> ordinary = {ordinary}
        result = (sqrt(large + ordinary*{shrink}*{shrink})/{shrink} if large > 0
            else hypot(sqrt(ordinary), sqrt(small)/{grow}) if small > 0
            else sqrt(ordinary))"
    )
}

pub(crate) static ASUM: Formula = formula("asum", |id, processor| {
    real_only(id)?;
    let definition = along_vectors(
        id,
        processor,
        PAIRS,
        &format!("result = sum(i, {})", over_parts(id, "fabs(@)")),
    )?;
    Some(definition.array("result", id.precision.scalar(), "", ""))
});

/// The sum of `term` over the parts of `x[i]`, for which `@` stands.
fn over_parts(id: KernelId, term: &str) -> String {
    let parts: &[&str] = if id.has(PAIRS) { &["x[i, 0]", "x[i, 1]"] } else { &["x[i]"] };
    parts.iter().map(|part| term.replace('@', part)).collect::<Vec<_>>().join(" + ")
}

pub(super) const ALONG: &str = "{[i]: 0 <= i < n}";

/// Whether `family` only moves elements. Its tiny kernels take a complex one whole, and not as a pair.
#[inline(always)]
pub(super) fn moves(family: Family) -> bool {
    matches!(family, Family::Swap | Family::Copy)
}

fn real_only(id: KernelId) -> Option<()> {
    let is_whole = id.class == TINY && moves(id.family);
    (if is_whole { !id.has(PAIRS) } else { !id.precision.is_complex() }).then_some(())
}

/// `body` on `x`, and on `y` if it mentions that. `@` stands for the indices of an element.
/// There is no such kernel if the variant has other flags than `STRIDED` and those `allowed`.
pub(super) fn along_vectors(
    id: KernelId,
    processor: Processor,
    allowed: u8,
    body: &str,
) -> Option<Definition> {
    let (indices, domain, shape, strides) = match id.variant & (STRIDED | PAIRS) {
        _ if id.has(!(allowed | STRIDED)) => return None,
        _ if matches!(id.class, BRIEF | ROWS) && id.has(STRIDED) => return None,
        _ if id.class == BRIEF
            && !matches!(id.family, Family::Dot | Family::Nrm2 | Family::Asum) =>
        {
            return None;
        }
        _ if id.class == ROWS && id.family != Family::Iamax => return None,
        _ if id.class == MODERATE && processor != Processor::Gpu => return None,
        0 if !matches!(id.class, TINY | SHORT) => ("i", ALONG, "n", ["1", "1"]),
        STRIDED => ("i", ALONG, "n", ["incx", "incy"]),
        flags if flags == STRIDED | PAIRS && !id.precision.is_complex() => (
            "i, part",
            "{[i, part]: 0 <= i < n and 0 <= part < 2}",
            "n, 2",
            ["2*incx, 1", "2*incy, 1"],
        ),
        _ => return None,
    };
    let (dtype, domain) = (id.precision.scalar(), if body.contains('@') { domain } else { ALONG });
    let mut definition = Definition::new(&[domain], &body.replace('@', indices), "n incx incy");
    // gcc joins the two registers of a complex double through memory, which stalls.
    let has_wide_factor = id.precision == Precision::ComplexDouble && body.contains("alpha");
    definition.is_called_at_once = processor == Processor::Host && !has_wide_factor;
    if id.class == TINY {
        definition = definition.assuming(&format!("n <= {LONGEST_TINY}"));
    }
    let definition = definition.array("x", dtype, shape, strides[0]);
    Some(if body.contains("y[") {
        definition.array("y", dtype, shape, strides[1])
    } else {
        definition
    })
}
