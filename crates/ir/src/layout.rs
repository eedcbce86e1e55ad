//! How an array's axes lie in memory.

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, ErrorKind, Expr, Order, Result, Variable};

/// What the user says of one axis.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AxisTag {
    /// `c`, `f`, `N0`, …: dense. Level 0 is contiguous, and each level steps over the one below.
    Nested {
        /// Its rank among the dense axes.
        level: u32,
        /// The next level's stride is rounded up to a multiple of this.
        pad_to: Option<Expr>,
    },
    /// `stride:…`: this many elements apart (whole vectors, if another axis is `vec`).
    Stride(Expr),
    /// `stride:auto`: as in the caller's array. Preparing adds an argument for it.
    AutoStride,
    /// `sep`: one array for each index. Preparing splits the array.
    Separate,
    /// `vec`: the lanes of a short vector.
    Vector,
}

/// Where one axis steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AxisLayout {
    /// By this many elements of the array's type.
    Stride(Expr),
    /// By one element, among this many lanes; three lanes take the room of four.
    Vector(u8),
    /// As the caller's array does.
    Auto,
    /// To another array.
    Separate,
}

impl AxisTag {
    /// The tags of a dense array with `rank` axes.
    pub fn dense(rank: usize, order: Order) -> Vec<AxisTag> {
        let level = |axis| if order == Order::F { axis } else { rank - 1 - axis };
        (0..rank).map(|axis| AxisTag::Nested { level: level(axis) as u32, pad_to: None }).collect()
    }

    pub(crate) fn expr(&self) -> Option<&Expr> {
        match self {
            AxisTag::Nested { pad_to, .. } => pad_to.as_ref(),
            AxisTag::Stride(stride) => Some(stride),
            _ => None,
        }
    }

    pub(crate) fn expr_mut(&mut self) -> Option<&mut Expr> {
        match self {
            AxisTag::Nested { pad_to, .. } => pad_to.as_mut(),
            AxisTag::Stride(stride) => Some(stride),
            _ => None,
        }
    }
}

impl Variable {
    /// Refuses a swizzle that would move elements out of the array, or that others would not know of.
    pub fn check_swizzle(&self) -> Result<()> {
        let Some(temporary) = self.as_temporary() else { return Ok(()) };
        let Some(swizzle) = temporary.swizzle else { return Ok(()) };
        let span = swizzle.unit * swizzle.phases;
        let reason = if temporary.initializer.is_some() || temporary.base_storage.is_some() {
            "it has an initializer or shares its storage".into()
        } else if self.storage_size()?.as_int().is_none_or(|size| size % span != 0) {
            format!("its size is not a constant multiple of {span}")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("`{}` cannot be swizzled, because {reason}", self.name))
            .help("pad it with `add_padding` instead"))
    }

    /// The tag of each axis, given or implied by the order. An array of unknown rank has one axis.
    pub fn axis_tags(&self) -> Vec<AxisTag> {
        self.axes.clone().unwrap_or_else(|| AxisTag::dense(self.rank().unwrap_or(1), self.order))
    }

    /// The allocated length of `axis`, if known.
    pub fn stored_length(&self, axis: usize) -> Option<&Expr> {
        match self.as_temporary().and_then(|temporary| temporary.storage_shape.as_ref()) {
            Some(lengths) => lengths.get(axis),
            None => self.shape.axes()?.get(axis)?.as_ref(),
        }
    }

    /// Where each axis steps.
    pub fn layout(&self) -> Result<Vec<AxisLayout>> {
        let tags = self.axis_tags();
        let mut layout = vec![AxisLayout::Auto; tags.len()];
        let mut unit = 1;
        if let Some(axis) = tags.iter().position(|tag| *tag == AxisTag::Vector) {
            let lanes = self.vector_lanes(axis, &tags)?;
            layout[axis] = AxisLayout::Vector(lanes);
            unit = i64::from(lanes.next_power_of_two());
        }
        let mut nested = Vec::new();
        for (axis, tag) in tags.iter().enumerate() {
            match tag {
                AxisTag::Nested { level, pad_to } => nested.push((*level, axis, pad_to)),
                AxisTag::Stride(stride) => {
                    layout[axis] = AxisLayout::Stride(Expr::Int(unit) * stride.clone())
                }
                AxisTag::Separate => layout[axis] = AxisLayout::Separate,
                AxisTag::AutoStride | AxisTag::Vector => {}
            }
        }
        nested.sort_by_key(|&(level, ..)| level);
        let mut stride = Expr::Int(1);
        for (rank, &(_, axis, pad_to)) in nested.iter().enumerate() {
            layout[axis] = AxisLayout::Stride(Expr::Int(unit) * stride.clone());
            if rank + 1 < nested.len() {
                stride = stride
                    * self.stored_length(axis).ok_or_else(|| self.unknown_length(axis))?.clone();
                if let Some(multiple) = pad_to {
                    if multiple.as_int().is_some_and(|multiple| multiple < 1) {
                        let message =
                            format!("`{}` cannot be padded to a multiple of {multiple}", self.name);
                        return Err(Diagnostic::new(ErrorKind::Value, message));
                    }
                    let rounded_up = stride + multiple.clone() - Expr::Int(1);
                    stride = rounded_up.floor_div(multiple.clone()) * multiple.clone();
                }
            }
        }
        Ok(layout)
    }

    /// How many elements lie from the first to the last, both included, if no stride is negative.
    pub fn storage_size(&self) -> Result<Expr> {
        let layout = self.layout()?;
        let length =
            |axis| self.stored_length(axis).cloned().ok_or_else(|| self.unknown_length(axis));
        let (mut size, mut outermost) = (Expr::Int(1), None);
        for (axis, (step, tag)) in layout.iter().zip(self.axis_tags()).enumerate() {
            match (step, tag) {
                (AxisLayout::Vector(lanes), _) => {
                    size = size + Expr::Int(i64::from(lanes.next_power_of_two()) - 1)
                }
                (AxisLayout::Stride(stride), AxisTag::Nested { level, .. }) => {
                    if outermost.as_ref().is_none_or(|(highest, _)| level >= *highest) {
                        outermost = Some((level, stride.clone() * length(axis)?));
                    }
                }
                (AxisLayout::Stride(stride), _) => {
                    size = size + stride.clone() * (length(axis)? - Expr::Int(1))
                }
                (AxisLayout::Auto | AxisLayout::Separate, _) => {
                    return Err(self.unknown_length(axis));
                }
            }
        }
        let lanes = layout.iter().find_map(|step| {
            if let AxisLayout::Vector(lanes) = step { Some(*lanes) } else { None }
        });
        let unit = Expr::Int(lanes.map_or(1, |lanes| lanes.next_power_of_two().into()));
        Ok(outermost.map_or(size.clone(), |(_, dense)| dense + (size - unit)))
    }

    /// The position of `self[indices]` from the array's start, in elements or in whole vectors.
    pub fn position(&self, indices: &[Expr], in_vectors: bool) -> Result<Expr> {
        self.check_rank(indices.len())?;
        let (mut position, mut unit) = (Expr::Int(0), 1);
        for (axis, (index, step)) in indices.iter().zip(self.layout()?).enumerate() {
            let index = index.clone() - self.base_index(axis).cloned().unwrap_or(Expr::Int(0));
            match step {
                AxisLayout::Stride(stride) => position = position + stride * index,
                AxisLayout::Vector(lanes) if in_vectors => unit = lanes.next_power_of_two().into(),
                AxisLayout::Vector(_) => position = position + index,
                AxisLayout::Auto | AxisLayout::Separate => return Err(self.unknown_length(axis)),
            }
        }
        Ok(position.floor_div(Expr::Int(unit)))
    }

    /// Refuses an access with `given` indices, unless the variable has that many axes.
    pub fn check_rank(&self, given: usize) -> Result<()> {
        let name = self.name;
        let error = match self.rank() {
            Some(rank) if rank == given => return Ok(()),
            None if given <= 1 => return Ok(()),
            Some(rank) => Diagnostic::error(format!(
                "`{name}` has {rank} axes, but is used with {given} indices"
            )),
            None => Diagnostic::error(format!(
                "`{name}` is used with {given} indices, but its shape is not known"
            ))
            .help("give its `shape`, or its `strides`"),
        };
        Err(error.with_kind(ErrorKind::Index))
    }

    fn vector_lanes(&self, axis: usize, tags: &[AxisTag]) -> Result<u8> {
        if tags[axis + 1..].contains(&AxisTag::Vector) {
            return Err(Diagnostic::error(format!("`{}` has more than one `vec` axis", self.name)));
        }
        match self.stored_length(axis).and_then(Expr::as_int) {
            Some(lanes @ 1..=128) => Ok(lanes as u8),
            _ => {
                let message = format!(
                    "the `vec` axis of `{}` needs a constant length of at most 128",
                    self.name
                );
                Err(Diagnostic::new(ErrorKind::NotStatic, message)
                    .help("split the axis with `split_array_axis`"))
            }
        }
    }

    fn unknown_length(&self, axis: usize) -> Diagnostic {
        Diagnostic::error(format!(
            "the layout of `{}` needs the length of axis {axis}, which is not known",
            self.name
        ))
        .help("give its `shape`, or its `strides`")
    }
}
