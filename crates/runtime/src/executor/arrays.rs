//! Compares a call's arrays with the kernel's, and lays out those that the call leaves out.

use std::ops::Range;

use smallvec::SmallVec;
use warpwright_ir::{
    AxisLayout, Diagnostic, Equation, Expr, Name, Offset, Order, Result, Sizes, Type, Variable,
};
use warpwright_lower::Parameter;

use super::call::{Call, Place, Slot};
use super::code::listed;
use super::launches::check_indexable;
use super::{Layout, Variant, wrong_type, wrong_value};
use crate::device::{Address, DeviceKind};

/// An array argument at a call's sizes.
#[derive(Clone, Debug)]
pub struct PlannedArray {
    /// Its name in the prepared kernel.
    pub name: Name,
    /// Its slot in the call.
    pub slot: usize,
    /// Its elements' type.
    pub dtype: Type,
    /// The layout of the caller's memory.
    pub layout: Layout,
    /// The bytes of that memory, relative to element zero.
    pub extent: Range<isize>,
    /// Whether the caller must allocate it, and [`Call::supply`] it.
    pub is_missing: bool,
    /// Whether it is dense in C order, and no more than its elements.
    pub is_plain: bool,
    /// Whether the call returns it.
    pub is_output: bool,
    /// Whether the kernel stores to it.
    pub is_written: bool,
    /// The kernel's layout and extent, if they are not the caller's.
    pub(super) repacked: Option<(Layout, Range<isize>)>,
    /// Whether the kernel replaces every byte that it is given, so that none needs clearing or copying in.
    pub(super) is_overwritten: bool,
    /// The bytes from the kernel's pointer to element zero.
    pub(super) origin: isize,
    pub(super) alignment: usize,
    pub(super) cell: usize,
}

impl PlannedArray {
    /// The layout and extent of the memory that the kernel gets.
    pub(super) fn kernel_side(&self) -> (&Layout, &Range<isize>) {
        self.repacked
            .as_ref()
            .map_or((&self.layout, &self.extent), |(layout, extent)| (layout, extent))
    }
}

/// An array parameter with what the call passed for it.
pub(super) struct ArrayMatch<'a> {
    variant: &'a Variant,
    parameter: &'a Parameter,
    variable: &'a Variable,
    axes: Option<&'a [AxisLayout]>,
    item_bytes: usize,
    slot: usize,
    cell: usize,
    given: Option<Given>,
}

struct Given {
    layout: Layout,
    place: Place,
    may_repack: bool,
    /// Whether its elements are whole vectors, with their padding.
    holds_vectors: bool,
}

impl<'a> ArrayMatch<'a> {
    /// Checks what does not depend on sizes: the type, the rank and the right to write.
    pub(super) fn new(variant: &'a Variant, cell: usize, slot: usize, call: &Call) -> Result<Self> {
        let parameter = &variant.program.parameters[cell];
        let Parameter { name, ty, is_written, .. } = *parameter;
        let (variable, axes) =
            (variant.kernel.find_variable(name)?, variant.formals[cell].axes.as_deref());
        let item_bytes = ty
            .size()
            .ok_or_else(|| wrong_type(format!("the size of `{name}`'s type {ty} is not known")))?;
        let mut array =
            Self { variant, parameter, variable, axes, item_bytes, slot, cell, given: None };
        let (&Slot::Array { place, dtype, is_writable, may_repack, .. }, Some(mut layout)) =
            (call.slot(slot), call.layout(slot))
        else {
            return Ok(array);
        };
        match (dtype, array.vector_axis()) {
            _ if dtype == ty => {}
            (Type::Vector(lane, lanes), Some((axis, wanted)))
                if ty == lane.into() && lanes == wanted && axis <= layout.shape.len() =>
            {
                layout.shape.insert(axis, lanes.into());
                layout.strides.insert(axis, item_bytes as isize);
                layout.item_bytes = item_bytes;
            }
            _ => {
                return Err(wrong_type(format!(
                    "`{name}` has the dtype {dtype}, but the kernel takes {ty}"
                )));
            }
        }
        if is_written && !is_writable {
            return Err(wrong_value(format!("`{name}` is read-only, but the kernel writes to it")));
        }
        let on_host = matches!(place, Place::Host(_));
        if on_host
            && variant.kernel.settings.options.no_numpy
            && variant.device.info().kind != DeviceKind::Cpu
        {
            return Err(wrong_type(format!(
                "`{name}` is a host array, which the option `no_numpy` forbids"
            )));
        }
        let given_rank = layout.shape.len();
        array.given = Some(Given { layout, place, may_repack, holds_vectors: dtype != ty });
        match variable.rank() {
            Some(rank) if rank != given_rank && array.is_checked() => Err(wrong_value(format!(
                "`{name}` has {given_rank} axes, but the kernel takes {rank}"
            ))),
            _ => Ok(array),
        }
    }

    /// What the array's lengths say about sizes.
    pub(super) fn shape_equations(&self) -> impl Iterator<Item = Equation<'a>> {
        let lengths = self
            .variable
            .shape
            .axes()
            .unwrap_or_default()
            .iter()
            .zip(self.ranked().map_or(&[][..], |it| &it.shape));
        lengths.filter_map(|(expr, &length)| Some((expr.as_ref()?, length as i64)))
    }

    /// What its strides and its offset say. A stride along which it never steps says nothing.
    pub(super) fn layout_equations(&self) -> impl Iterator<Item = Equation<'a>> {
        let items = |bytes: isize| (bytes / self.item_bytes.max(1) as isize) as i64;
        let steps = self
            .ranked()
            .filter(|layout| !layout.is_empty())
            .into_iter()
            .flat_map(|it| it.shape.iter().zip(&it.strides));
        let strides = self.axes.unwrap_or_default().iter().zip(steps).filter_map(
            move |(axis, (&length, &stride))| match axis {
                AxisLayout::Stride(expr) if length > 1 => Some((expr, items(stride))),
                _ => None,
            },
        );
        strides.chain(self.offset().map(|offset| (offset, items(self.buffer_offset()))))
    }

    /// Gives each stride that is still open the value that keeps the array dense.
    pub(super) fn choose_strides(&self, sizes: &mut Sizes) {
        let (Some(axes), Some(shape)) = (self.axes, self.shape(sizes)) else { return };
        let mut strides: SmallVec<[_; 4]> = axes.iter().zip(shape).collect();
        if self.variable.order == Order::C {
            strides.reverse();
        }
        strides.sort_by_key(
            |(axis, _)| matches!(axis, AxisLayout::Stride(expr) if sizes.evaluate(expr).is_none()),
        );
        let mut covered = 1;
        for (axis, length) in strides {
            let reach = match axis {
                AxisLayout::Stride(expr) if sizes.settle((expr, covered)) => {
                    sizes.evaluate(expr).unwrap_or(0).saturating_mul(length as i64)
                }
                AxisLayout::Vector(lanes) => lanes.next_power_of_two().into(),
                _ => 0,
            };
            covered = covered.max(reach.saturating_abs());
        }
    }

    /// Checks the array's shape and strides, or chooses them if the call left it out.
    pub(super) fn plan(self, sizes: &Sizes) -> Result<PlannedArray> {
        let Parameter { name, ty, is_written, .. } = *self.parameter;
        let wanted = self.wanted_layout(sizes);
        let (layout, repacked) = match &self.given {
            Some(given) => (given.layout.clone(), self.compare(given, wanted, sizes)?),
            None => (wanted.ok_or_else(|| self.cannot_allocate())?, None),
        };
        let kernel_extent = self.padded_extent(repacked.as_ref().unwrap_or(&layout));
        if kernel_extent.start == isize::MIN || kernel_extent.end == isize::MAX {
            return Err(wrong_value(format!(
                "`{name}` would have the shape {}, which no memory can hold",
                tuple(&layout.shape)
            )));
        }
        let origin = self.origin(sizes)?;
        let reach =
            (origin as i128 + kernel_extent.end as i128).max(-(kernel_extent.start as i128));
        check_indexable(
            name,
            reach / self.item_bytes.max(1) as i128,
            self.variant.program.index_type,
        )?;
        if is_written && self.given.is_some() && layout.may_overlap_itself() {
            return Err(wrong_value(format!(
                "elements of `{name}` share memory, but the kernel writes to it"
            )));
        }

        let is_missing = self.given.is_none();
        let is_unpadded = kernel_extent == layout.extent();
        let extent = if repacked.is_some() { layout.extent() } else { kernel_extent.clone() };
        let is_copied = self.variant.device.info().kind != DeviceKind::Cpu
            && matches!(self.given, Some(Given { place: Place::Host(_), .. }));
        let could_be_overwritten = is_written
            && (is_missing || is_copied && self.is_checked())
            && is_unpadded
            && layout.is_dense();
        Ok(PlannedArray {
            name,
            slot: self.slot,
            dtype: ty,
            is_missing,
            is_plain: is_unpadded
                && layout.agrees_with(&Layout::dense(&layout.shape, self.item_bytes)),
            is_output: self.variable.is_output(),
            is_written,
            is_overwritten: could_be_overwritten && self.variant.overwrites(name),
            repacked: repacked.map(|layout| (layout, kernel_extent)),
            layout,
            extent,
            origin,
            alignment: self.alignment(),
            cell: self.cell,
        })
    }

    /// Refuses an array that is not laid out as `wanted`, or returns the layout that it must be copied to.
    fn compare(
        &self,
        given: &Given,
        wanted: Option<Layout>,
        sizes: &Sizes,
    ) -> Result<Option<Layout>> {
        let (name, layout) = (self.parameter.name, &given.layout);
        if !self.is_checked() {
            return Ok(None);
        }
        if let Some(shape) = self.shape(sizes).filter(|shape| *shape != layout.shape) {
            let message = format!(
                "`{name}` has the shape {}, but the kernel takes {}",
                tuple(&layout.shape),
                tuple(&shape)
            );
            let lengths = self.variable.shape.axes().unwrap_or_default().iter().flatten();
            let known = sizes.describe(
                lengths.clone().fold(Default::default(), |all, it| it.names().union(&all)).iter(),
            );
            let error = wrong_value(message);
            return Err(if known.is_empty() {
                error
            } else {
                error.note(format!("that is ({}) with {known}", listed(lengths)))
            });
        }
        let Some(wanted) = wanted else {
            let is_flat = layout.is_dense() && layout.extent().start == 0;
            return if is_flat {
                Ok(None)
            } else {
                Err(wrong_value(format!(
                    "`{name}` has no declared strides, so it must be contiguous"
                )))
            };
        };
        // A whole vector is stored with its padding, which in a host array is not ours to write.
        let is_padded = !given.holds_vectors && self.padded_extent(&wanted) != wanted.extent();
        let on_host = matches!(given.place, Place::Host(_));
        if on_host && (is_padded || given.may_repack && !layout.agrees_with(&wanted)) {
            return Ok(Some(wanted));
        }
        if layout.agrees_with(&wanted) && !(is_padded && given.may_repack) {
            return Ok(None);
        }
        let message = format!(
            "strides mismatch: `{name}` has the strides {}, but the kernel takes {}",
            tuple(&layout.strides),
            tuple(&wanted.strides)
        );
        Err(wrong_value(message)
            .help("pass a copy in that order, or declare the argument's strides as `auto`"))
    }

    fn wanted_layout(&self, sizes: &Sizes) -> Option<Layout> {
        let stride = |axis: &AxisLayout| match axis {
            AxisLayout::Stride(expr) => Some(
                sizes
                    .evaluate(expr)
                    .map_or(isize::MAX, |it| it as isize)
                    .saturating_mul(self.item_bytes as isize),
            ),
            AxisLayout::Vector(_) => Some(self.item_bytes as isize),
            AxisLayout::Auto | AxisLayout::Separate => None,
        };
        Some(Layout {
            shape: self.shape(sizes)?,
            strides: self.axes?.iter().map(stride).collect::<Option<_>>()?,
            item_bytes: self.item_bytes,
        })
    }

    /// The declared lengths, and the caller's where none is declared.
    fn shape(&self, sizes: &Sizes) -> Option<SmallVec<[usize; 4]>> {
        let length = |axis| match self.variable.stored_length(axis) {
            Some(length) => sizes.evaluate(length).map(|length| length.max(0) as usize),
            None => self.ranked().map(|layout| layout.shape[axis]),
        };
        (0..self.variable.rank()?).map(length).collect()
    }

    /// The extent, with the padding of the last vector.
    fn padded_extent(&self, layout: &Layout) -> Range<isize> {
        let lanes = self.vector_axis().filter(|_| !layout.is_empty()).map_or(1, |(_, lanes)| lanes);
        let Range { start, end } = layout.extent();
        start
            ..end.saturating_add(
                isize::from(lanes.next_power_of_two() - lanes) * self.item_bytes as isize,
            )
    }

    /// An array with a shape must start at the declared offset in its buffer. One without is a bare
    /// buffer, into which the offset leads.
    fn origin(&self, sizes: &Sizes) -> Result<isize> {
        let offset = self.offset().and_then(|offset| sizes.evaluate(offset)).unwrap_or(0);
        let declared = (offset as isize).saturating_mul(self.item_bytes as isize);
        let has_shape = self.variable.shape.axes().is_some();
        if offset == 0 || declared == self.buffer_offset() || (has_shape && self.given.is_none()) {
            return Ok(declared);
        } else if !has_shape {
            return Ok(0);
        }
        let name = self.variable.name;
        Err(wrong_value(format!("`{name}` has the offset {offset}, but the array that is passed does not start there"))
            .help("declare it with `shape=None` to pass a whole buffer, or with `offset=auto` to pass a slice"))
    }

    fn alignment(&self) -> usize {
        let whole_vectors = self.variant.device.info().kind != DeviceKind::Cpu;
        let lanes = self
            .vector_axis()
            .filter(|_| whole_vectors)
            .map_or(1, |(_, lanes)| lanes.next_power_of_two());
        let natural = alignment_of(self.parameter.ty, whole_vectors) * usize::from(lanes);
        natural.max(self.variable.alignment.unwrap_or(1) as usize).next_power_of_two()
    }

    fn cannot_allocate(&self) -> Diagnostic {
        let message = format!(
            "`{}` cannot be allocated, because its shape is not known",
            self.parameter.name
        );
        Diagnostic::error(message).help("pass it, or declare its shape")
    }

    /// Copies and the safe interface rest on the checks, so an array that may be repacked is always checked.
    fn is_checked(&self) -> bool {
        !self.variant.kernel.settings.options.skip_arg_checks
            || self.given.as_ref().is_some_and(|given| given.may_repack)
    }

    /// The caller's layout, if it has the kernel's number of axes.
    fn ranked(&self) -> Option<&Layout> {
        self.given
            .as_ref()
            .map(|given| &given.layout)
            .filter(|layout| Some(layout.shape.len()) == self.variable.rank())
    }

    fn offset(&self) -> Option<&'a Expr> {
        if let Offset::At(offset) = &self.variable.offset { Some(offset) } else { None }
    }

    fn buffer_offset(&self) -> isize {
        match self.given {
            Some(Given { place: Place::Device(Address::Object { offset, .. }), .. }) => {
                offset as isize
            }
            _ => 0,
        }
    }

    fn vector_axis(&self) -> Option<(usize, u8)> {
        let lanes = |(axis, step): (usize, &AxisLayout)| {
            if let AxisLayout::Vector(lanes) = step { Some((axis, *lanes)) } else { None }
        };
        self.axes?.iter().enumerate().find_map(lanes)
    }
}

/// C code loads vectors from any address that suits their lanes; GPUs load them whole.
fn alignment_of(ty: Type, whole_vectors: bool) -> usize {
    match ty {
        Type::Vector(lane, _) if !whole_vectors => lane.size(),
        Type::Struct(layout) => {
            let widest = layout
                .fields
                .iter()
                .map(|field| alignment_of(field.ty, whole_vectors))
                .max()
                .unwrap_or(1);
            1 << (widest | layout.size).trailing_zeros()
        }
        _ => ty.size().unwrap_or(1),
    }
}

/// As Python prints a shape.
fn tuple(items: &[impl std::fmt::Display]) -> String {
    format!("({}{})", listed(items), if items.len() == 1 { "," } else { "" })
}
