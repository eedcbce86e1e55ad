//! `split_array_axis` and `split_array_dim`: one axis of an array becomes two.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::Site;
use warpwright_ir::{
    AxisTag, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Order, Result, Shape, Space,
    Variable,
};

use super::array_mut;
use super::reindex::{check_axis, check_reshapable, from_start, reindex};
use crate::options::{LoopLabels, Names, yes};
use crate::{SplitIname, split_iname};

/// The options of [`split_array_axis`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitArrayAxis {
    /// The arrays.
    pub array_names: Names,
    /// The axis.
    pub axis_nr: usize,
    /// The length of a block.
    pub count: i64,
    /// In order `C` the block's number comes before the index in it, and in order `F` after.
    #[serde(default)]
    pub order: Order,
}

/// Splits an axis into blocks. The last block is allocated in full.
pub fn split_array_axis(kernel: &Kernel, step: &SplitArrayAxis) -> Result<Kernel> {
    let axis = |&array| ArrayAxis { array, axis: step.axis_nr, order: step.order };
    split_axes(kernel, &step.array_names.iter().map(axis).collect::<Vec<_>>(), step.count)
}

/// The options of [`split_array_dim`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitArrayDim {
    /// One axis of each array.
    pub arrays_and_axes: Vec<ArrayAxis>,
    /// The length of a block.
    pub count: i64,
    /// Whether the loops that index those axes are split too.
    #[serde(default = "yes")]
    pub auto_split_inames: bool,
    /// How they are split.
    #[serde(default)]
    pub split_kwargs: LoopSplit,
}

/// An axis to split. It may be written as a list: `["a", 0]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArrayAxis {
    /// The array.
    pub array: Name,
    /// The axis.
    pub axis: usize,
    /// As in [`SplitArrayAxis`].
    #[serde(default)]
    pub order: Order,
}

/// The options of [`SplitIname`] that suit several loops at once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[allow(missing_docs)]
pub struct LoopSplit {
    pub outer_tag: LoopLabels,
    pub inner_tag: LoopLabels,
    pub slabs: (u32, u32),
    pub do_tagged_check: Option<bool>,
}

/// Splits axes into blocks, and the loops that index them likewise.
pub fn split_array_dim(kernel: &Kernel, step: &SplitArrayDim) -> Result<Kernel> {
    let (axes, mut loops) = (&step.arrays_and_axes, Vec::new());
    if step.auto_split_inames {
        reindex(kernel, &checked_arrays(kernel, axes, step.count)?, |array, indices, site| {
            let index = site.resolve(&indices[axis_of(axes, array).axis]).simplified_index();
            loops.extend(index.as_variable().filter(|&name| kernel.is_loop(name)));
            Ok((array.name, indices.to_vec()))
        })?;
    }
    let LoopSplit { outer_tag, inner_tag, slabs, do_tagged_check } = &step.split_kwargs;
    let split = NameSet::from(loops).iter().try_fold(kernel.clone(), |kernel, name| {
        let options = SplitIname {
            outer_tag: outer_tag.clone(),
            inner_tag: inner_tag.clone(),
            slabs: *slabs,
            do_tagged_check: do_tagged_check.unwrap_or(true),
            ..SplitIname::new(name, step.count)
        };
        split_iname(&kernel, &options)
    })?;
    split_axes(&split, axes, step.count)
}

fn split_axes(kernel: &Kernel, axes: &[ArrayAxis], count: i64) -> Result<Kernel> {
    let space = Space::new(kernel);
    let mut result =
        reindex(kernel, &checked_arrays(kernel, axes, count)?, |array, indices, site| {
            let split = axis_of(axes, array);
            let index = from_start(array, split.axis, &indices[split.axis]);
            let (block, inner) = divided(&space, site, index, count)?;
            let mut indices = indices.to_vec();
            split.put(&mut indices, block, inner);
            Ok((array.name, indices))
        })?;
    axes.iter().try_for_each(|split| split.reshape(array_mut(&mut result, split.array)?, count))?;
    Ok(result)
}

fn checked_arrays(kernel: &Kernel, axes: &[ArrayAxis], count: i64) -> Result<NameSet> {
    if count < 1 {
        let message = format!("an axis cannot be split into blocks of length {count}");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    let mut arrays = NameSet::new();
    for split in axes {
        let array = kernel.find_variable(split.array)?;
        check_reshapable(array)?;
        check_axis(array, split.axis)?;
        if !arrays.insert(split.array) {
            return Err(Diagnostic::error(format!("`{}` is named twice", split.array))
                .help("split one axis of an array at a time"));
        }
    }
    Ok(arrays)
}

fn axis_of<'a>(axes: &'a [ArrayAxis], array: &Variable) -> &'a ArrayAxis {
    axes.iter().find(|split| split.array == array.name).unwrap_or(&axes[0])
}

/// The quotient and the remainder of `index`, without the divisions that the loops' bounds decide.
fn divided(space: &Space<'_>, site: &Site<'_>, index: Expr, count: i64) -> Result<(Expr, Expr)> {
    if let Some(aff) =
        index.to_aff_over(&|name| space.is_affine_name(name) && !site.is_parameter(name))
    {
        let loops = site.statement().within.iter().chain(site.inner_loops()).collect();
        let quotient = match space.points(&loops)?.as_conj() {
            Some(points) => points.simplify_aff(&aff.floor_div(count))?,
            None => aff.floor_div(count),
        };
        if !quotient.has_floor() {
            return Ok((Expr::from_aff(&quotient), Expr::from_aff(&(aff - quotient * count))));
        }
    }
    Ok((index.clone().floor_div(count.into()), index.modulo(count.into())))
}

impl ArrayAxis {
    /// Replaces the axis's entry in `list` by those for the two new axes.
    fn put<T>(&self, list: &mut Vec<T>, block: T, inner: T) {
        let pair = if self.order == Order::C { [block, inner] } else { [inner, block] };
        list.splice(self.axis..=self.axis, pair);
    }

    fn reshape(&self, array: &mut Variable, count: i64) -> Result<()> {
        let blocks = |length: Expr| (length + (count - 1).into()).floor_div(count.into());
        array.axes = Some(self.split_tags(array, count)?);
        if let Shape::Known(lengths) = &mut array.shape {
            let blocks = lengths[self.axis].clone().map(blocks);
            self.put(lengths, blocks, Some(count.into()));
        }
        if let Some(names) = &mut array.axis_names {
            let name = names[self.axis];
            self.put(names, format!("{name}_outer").into(), format!("{name}_inner").into());
        }
        if let Some(temporary) = array.as_temporary_mut() {
            if let Some(bases) = &mut temporary.base_indices {
                self.put(bases, 0.into(), 0.into());
            }
            if let Some(lengths) = &mut temporary.storage_shape {
                let blocks = blocks(lengths[self.axis].clone());
                self.put(lengths, blocks, count.into());
            }
        }
        Ok(())
    }

    fn split_tags(&self, array: &Variable, count: i64) -> Result<Vec<AxisTag>> {
        let mut tags = array.axis_tags();
        let (block, inner) = match tags[self.axis].clone() {
            AxisTag::Nested { level: split, pad_to } => {
                for tag in &mut tags {
                    if let AxisTag::Nested { level, .. } = tag {
                        *level += u32::from(*level > split);
                    }
                }
                (
                    AxisTag::Nested { level: split + 1, pad_to },
                    AxisTag::Nested { level: split, pad_to: None },
                )
            }
            AxisTag::Stride(stride) => {
                (AxisTag::Stride(stride.clone() * count.into()), AxisTag::Stride(stride))
            }
            AxisTag::AutoStride => (AxisTag::AutoStride, AxisTag::AutoStride),
            tag @ (AxisTag::Separate | AxisTag::Vector) => {
                let (name, axis) = (self.array, self.axis);
                return Err(Diagnostic::error(format!(
                    "axis {axis} of `{name}` is tagged {tag}, so it cannot be split"
                ))
                .help("split it before tagging it"));
            }
        };
        self.put(&mut tags, block, inner);
        Ok(tags)
    }
}
