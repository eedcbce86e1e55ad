//! Kernels made from a short description: `make_einsum` and `make_copy_kernel`.

use warpwright_front::{DataItem, KernelSpec, make_kernel, parse_axis_tags};
use warpwright_ir::{
    AxisTag, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, Offset, Result, Shape, Variable,
};

/// The texts of a kernel that computes a sum of products into `out`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Einsum {
    /// A name for the kernel.
    pub name: String,
    /// Its domain. The length of the index `i` is the parameter `Ni`.
    pub domain: String,
    /// Its statement.
    pub body: String,
}

impl Einsum {
    /// Reads numpy's explicit notation, such as `ij,jk->ik`, for operands with these names.
    pub fn parse(spec: &str, operands: &[Name]) -> Result<Einsum> {
        let refuse = |why: String| Diagnostic::new(ErrorKind::Value, format!("in `{spec}`, {why}"));
        let letters =
            |text: &str| text.chars().filter(|c| !c.is_whitespace()).collect::<Vec<char>>();
        let (inputs, output) =
            spec.split_once("->").ok_or_else(|| refuse("the `->` is missing".into()))?;
        let (inputs, output): (Vec<Vec<char>>, _) =
            (inputs.split(',').map(letters).collect(), letters(output));
        let mut all = inputs.concat();
        all.sort_unstable();
        all.dedup();
        if inputs.len() != operands.len() {
            return Err(refuse(format!(
                "there are {} operands, but {} names",
                inputs.len(),
                operands.len()
            )));
        } else if let Some(other) = all.iter().find(|c| !c.is_ascii_alphabetic()) {
            return Err(refuse(format!("`{other}` is not a letter")));
        } else if let Some(missing) = output.iter().find(|c| !all.contains(c)) {
            return Err(refuse(format!("the output's index `{missing}` is in no operand")));
        } else if let Some(at) = (0..output.len()).find(|&at| output[..at].contains(&output[at])) {
            return Err(refuse(format!("the output has the index `{}` twice", output[at])));
        }
        let listed = |indices: &[char]| joined(indices.iter(), ", ");
        let element = |name: &str, indices: &[char]| match indices {
            [] => name.to_string(),
            _ => format!("{name}[{}]", listed(indices)),
        };
        let product =
            joined(operands.iter().zip(&inputs).map(|(name, indices)| element(name, indices)), "*");
        let summed: Vec<char> = all.iter().copied().filter(|c| !output.contains(c)).collect();
        let value = if summed.is_empty() {
            product
        } else {
            format!("sum([{}], {product})", listed(&summed))
        };
        let bounds = joined(all.iter().map(|index| format!("0 <= {index} < N{index}")), " and ");
        Ok(Einsum {
            name: format!("einsum{}to{}_kernel", all.len(), output.len()),
            domain: format!("{{[{}]: {bounds}}}", listed(&[&output[..], &summed].concat())),
            body: format!("{} = {value}", element("out", &output)),
        })
    }
}

/// The kernel for [`Einsum::parse`].
pub fn make_einsum(spec: &str, operands: &[Name]) -> Result<Kernel> {
    let Einsum { name, domain, body } = Einsum::parse(spec, operands)?;
    make_kernel(KernelSpec { name: name.into(), ..KernelSpec::new(&[&domain], &body) })
}

/// A kernel that copies `input` to `output`, whose axes have the tags `old` (by default C order)
/// and `new`. The lengths are `n0`, `n1`, ….
pub fn make_copy_kernel(new: &str, old: Option<&str>) -> Result<Kernel> {
    let new = parse_axis_tags(new, None)?;
    let old = old.map(|old| parse_axis_tags(old, Some(new.len()))).transpose()?;
    let axes = 0..new.len();
    let indices = joined(axes.clone().map(|axis| format!("i{axis}")), ", ");
    let bounds = joined(axes.clone().map(|axis| format!("0 <= i{axis} < n{axis}")), " and ");
    let array = |name: &str, tags: Option<Vec<AxisTag>>| {
        let shape = Shape::of(axes.clone().map(|axis| Expr::var(&format!("n{axis}"))));
        DataItem::from(Variable {
            axes: tags,
            offset: Offset::Auto,
            ..Variable::array(name.into(), None, shape)
        })
    };
    let mut kernel = make_kernel(KernelSpec {
        data: vec![array("input", old.clone()), array("output", Some(new.clone())), DataItem::Rest],
        ..KernelSpec::new(
            &[&format!("{{[{indices}]: {bounds}}}")],
            &format!("output[{indices}] = input[{indices}]"),
        )
    })?;
    for (axis, tag) in new.iter().enumerate().chain(old.iter().flatten().enumerate()) {
        if matches!(tag, AxisTag::Separate | AxisTag::Vector) {
            kernel.edit_loop(format!("i{axis}").into(), |entry| entry.tag = Some(LoopTag::Unroll));
        }
    }
    Ok(kernel)
}

fn joined(items: impl Iterator<Item = impl ToString>, separator: &str) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
