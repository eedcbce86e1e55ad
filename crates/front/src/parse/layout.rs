//! Reading types, shapes and axis tags.

use warpwright_ir::{AxisTag, Diagnostic, ErrorKind, Expr, Name, Result, Scalar, Shape, Type};

use super::{parse_expr, parse_exprs};

/// Reads a numpy name such as `float32`, or a vector type such as `float32x4`.
pub fn parse_type(text: &str) -> Result<Type> {
    let text = text.trim();
    let name = text.strip_prefix("np.").or(text.strip_prefix("numpy.")).unwrap_or(text);
    let vector = || {
        let (element, lanes) = name.rsplit_once('x')?;
        let lanes = lanes.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?;
        Some(Type::Vector(Scalar::from_name(element)?, lanes))
    };
    Scalar::from_name(name).map(Type::from).or_else(vector).ok_or_else(|| {
        Diagnostic::unknown("type", name, Scalar::ALL.map(|scalar| Name::new(scalar.name())))
            .with_kind(ErrorKind::Type)
    })
}

/// Reads `n, m + 1`, `(n,)`, `()` or `auto`. `None` stands for a length, or a shape, not known.
pub fn parse_shape(text: &str) -> Result<Shape> {
    Ok(match text.trim() {
        "auto" => Shape::Auto,
        "None" => Shape::Unknown,
        "()" => Shape::of([]),
        _ => {
            let known = |length: Expr| (length != Expr::var("None")).then_some(length);
            Shape::Known(parse_exprs(text)?.into_iter().map(known).collect())
        }
    })
}

/// Reads a tag for each axis: `c`, `f`, `N0`, `stride:…`, `stride:auto`, `sep` or `vec`.
/// A dense axis may add `(pad=…)`. If the array's `rank` is given, there must be that many.
pub fn parse_axis_tags(text: &str, rank: Option<usize>) -> Result<Vec<AxisTag>> {
    let written: Vec<&str> = split_outside_brackets(text, ',').map(str::trim).collect();
    let written = if written == [""] { &[] } else { &written[..] };
    if let Some(rank) = rank.filter(|&rank| rank != written.len()) {
        return Err(invalid(format!("`{text}` has {} axis tags, for {rank} axes", written.len())));
    }
    // `c` and `f` take the levels from 0 up: `f` from the first axis on, `c` from the last back.
    let dense = |tag: &&&str| matches!(without_padding(tag).0, "c" | "C" | "f" | "F");
    let count = written.iter().filter(dense).count() as u32;
    let mut seen = 0;
    let mut tags = Vec::new();
    for whole in written {
        let (tag, padding) = without_padding(whole);
        let pad_to = padding.map(parse_expr).transpose()?;
        seen += u32::from(dense(&whole));
        tags.push(match tag {
            "c" | "C" => AxisTag::Nested { level: count - seen, pad_to },
            "f" | "F" => AxisTag::Nested { level: seen - 1, pad_to },
            _ => explicit_tag(tag, pad_to)?,
        });
    }
    check_levels(text, &tags)?;
    Ok(tags)
}

fn without_padding(tag: &str) -> (&str, Option<&str>) {
    match tag.strip_suffix(')').and_then(|open| open.split_once("(pad=")) {
        Some((tag, padding)) => (tag.trim(), Some(padding)),
        None => (tag, None),
    }
}

fn explicit_tag(tag: &str, pad_to: Option<Expr>) -> Result<AxisTag> {
    let (head, tail) = tag.split_once(':').unwrap_or((tag, ""));
    let level = head.strip_prefix('N').and_then(|level| level.parse().ok());
    Ok(match (head, level, tail.trim()) {
        (_, Some(level), "" | "c" | "C" | "f" | "F") => AxisTag::Nested { level, pad_to },
        (_, Some(_), stride) if stride.starts_with("stride:") => explicit_tag(stride, pad_to)?,
        _ if pad_to.is_some() => return Err(invalid(format!("a `{tag}` axis takes no padding"))),
        ("stride", _, "auto") => AxisTag::AutoStride,
        ("stride", _, stride) => AxisTag::Stride(parse_expr(stride)?),
        ("sep", _, "") => AxisTag::Separate,
        ("vec", _, "") => AxisTag::Vector,
        _ => {
            return Err(invalid(format!("`{tag}` is not an axis tag")).help(
                "the tags are c, f, N0, N1, …, stride:EXPRESSION, stride:auto, sep and vec",
            ));
        }
    })
}

fn check_levels(text: &str, tags: &[AxisTag]) -> Result<()> {
    let level =
        |tag: &AxisTag| if let AxisTag::Nested { level, .. } = tag { Some(*level) } else { None };
    let mut levels: Vec<u32> = tags.iter().filter_map(level).collect();
    levels.sort_unstable();
    match levels.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(invalid(format!("`{text}` puts two axes at level {}", pair[0]))
            .help("use `c` alone, `f` alone, or a different `N` for each axis")),
        None => Ok(()),
    }
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, message)
}

/// The parts of `text` between the `separator`s that no bracket encloses.
pub(crate) fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    text.split(move |c| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == separator && depth == 0
    })
}
