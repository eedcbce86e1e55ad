//! Arguments and temporaries.

use serde::{Deserialize, Serialize};

use crate::{AxisTag, Diagnostic, ErrorKind, Expr, HostArray, Name, Result, Shared, Tags, Type};

/// An argument or a temporary. A scalar has the shape `()`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// Its name.
    pub name: Name,
    /// Its elements' type; `None` until given or inferred.
    pub dtype: Option<Type>,
    /// What sort of variable it is.
    pub role: Role,
    /// The length of each axis.
    pub shape: Shape,
    /// How each axis lies in memory; `None` is dense, in `order`. See [`Variable::layout`].
    pub axes: Option<Vec<AxisTag>>,
    /// The order of a dense array.
    pub order: Order,
    /// The user's names for the axes.
    pub axis_names: Option<Vec<Name>>,
    /// Where element zero lies in the buffer.
    pub offset: Offset,
    /// Where it lives; `None` until inferred.
    pub space: Option<AddressSpace>,
    /// The alignment of its start, in bytes.
    pub alignment: Option<u32>,
    /// Whether atomic statements may update it.
    pub for_atomic: bool,
    /// The user's labels.
    pub tags: Tags,
}

/// The sorts of variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A scalar that the caller passes by value.
    Value {
        /// A typical value, for ranking strides.
        approximately: Option<i64>,
    },
    /// An array that the caller passes or receives.
    Array {
        /// How the device reaches it.
        kind: ArrayKind,
        /// Whether the caller must pass it; `None` until inferred.
        is_input: Option<bool>,
        /// Whether a call returns it; `None` until inferred.
        is_output: Option<bool>,
        /// If it stands for one slice along `sep` axes: the caller's array, and the index on each.
        part_of: Option<(Name, Vec<i64>)>,
    },
    /// The kernel's own.
    Temporary(Temporary),
}

/// How a device reaches an array argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArrayKind {
    /// Through a pointer.
    Buffer,
    /// Through a pointer to constant memory.
    Constant,
    /// As an image.
    Image,
}

/// What only a temporary has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Temporary {
    /// The lowest index of each axis, which accesses subtract; `None` is zero, or not inferred yet.
    pub base_indices: Option<Vec<Expr>>,
    /// The allocated length of each axis, where it is more than the shape.
    pub storage_shape: Option<Vec<Expr>>,
    /// Temporaries that name the same storage share its memory.
    pub base_storage: Option<Name>,
    /// Its values before any statement runs.
    pub initializer: Option<Shared<HostArray>>,
    /// Whether no statement may write it.
    pub read_only: bool,
    /// How its positions are permuted in memory.
    pub swizzle: Option<Swizzle>,
    /// How many copies a GPU keeps, so that it can fill those of later iterations ahead of time.
    pub stages: Option<u8>,
}

/// The element at position `p` is stored at `p ^ (p // period % phases)*unit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Swizzle {
    /// How many elements stay together; a power of two.
    pub unit: i64,
    /// How many orders there are; a power of two.
    pub phases: i64,
    /// How many elements share an order; a multiple of `unit*phases`.
    pub period: i64,
}

impl Swizzle {
    /// The one that bulk copies and `wgmma` know, for elements of this size: rows of 128 bytes, in
    /// units of 16.
    pub fn of_hardware(element_bytes: usize) -> Swizzle {
        let size = element_bytes as i64;
        Swizzle { unit: 16 / size, phases: 8, period: 128 / size }
    }
}

/// What is known of an array's shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Nothing, so nothing is checked.
    Unknown,
    /// To be inferred from the accesses.
    Auto,
    /// The number of axes, and those lengths that are known.
    Known(Vec<Option<Expr>>),
}

/// Which axis of a dense array is contiguous.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// The last.
    #[default]
    C,
    /// The first.
    F,
}

/// Where an array starts in its buffer, in elements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offset {
    /// Here.
    At(Expr),
    /// Wherever the caller's array does. Preparing adds an argument for it.
    Auto,
}

/// Who shares a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AddressSpace {
    /// Each lane has its own.
    Private,
    /// Each group has its own.
    Local,
    /// There is one.
    Global,
}

impl Shape {
    /// The shape with these lengths.
    pub fn of(lengths: impl IntoIterator<Item = Expr>) -> Shape {
        Shape::Known(lengths.into_iter().map(Some).collect())
    }

    /// The axes, if their number is known.
    pub fn axes(&self) -> Option<&[Option<Expr>]> {
        if let Shape::Known(axes) = self { Some(axes) } else { None }
    }

    /// The lengths, if all are known.
    pub fn lengths(&self) -> Option<Vec<Expr>> {
        self.axes()?.iter().cloned().collect()
    }
}

impl Variable {
    /// A scalar argument, passed by value.
    pub fn value(name: Name, dtype: Option<Type>) -> Variable {
        Variable::new(
            name,
            dtype,
            Role::Value { approximately: None },
            Shape::of([]),
            Some(AddressSpace::Private),
        )
    }

    /// A dense array argument in global memory.
    pub fn array(name: Name, dtype: Option<Type>, shape: Shape) -> Variable {
        let role =
            Role::Array { kind: ArrayKind::Buffer, is_input: None, is_output: None, part_of: None };
        Variable::new(name, dtype, role, shape, Some(AddressSpace::Global))
    }

    /// A dense temporary.
    pub fn temporary(
        name: Name,
        dtype: Option<Type>,
        shape: Shape,
        space: Option<AddressSpace>,
    ) -> Variable {
        Variable::new(name, dtype, Role::Temporary(Temporary::default()), shape, space)
    }

    fn new(
        name: Name,
        dtype: Option<Type>,
        role: Role,
        shape: Shape,
        space: Option<AddressSpace>,
    ) -> Variable {
        Variable {
            name,
            dtype,
            role,
            shape,
            axes: None,
            order: Order::C,
            axis_names: None,
            offset: Offset::At(Expr::Int(0)),
            space,
            alignment: None,
            for_atomic: false,
            tags: Tags::default(),
        }
    }

    /// Its type, or an error that says how to give it.
    pub fn require_type(&self) -> Result<Type> {
        self.dtype.ok_or_else(|| {
            Diagnostic::new(
                ErrorKind::TypeInference,
                format!("the type of `{}` is not known", self.name),
            )
            .help(format!("give it with `add_dtypes(knl, {{\"{}\": …}})`", self.name))
        })
    }

    /// Whether it is passed by value.
    pub fn is_value(&self) -> bool {
        matches!(self.role, Role::Value { .. })
    }

    /// Whether the caller must pass it.
    pub fn is_input(&self) -> bool {
        matches!(self.role, Role::Value { .. } | Role::Array { is_input: Some(true), .. })
    }

    /// Whether a call returns it.
    pub fn is_output(&self) -> bool {
        matches!(self.role, Role::Array { is_output: Some(true), .. })
    }

    /// What it has as a temporary.
    pub fn as_temporary(&self) -> Option<&Temporary> {
        if let Role::Temporary(temporary) = &self.role { Some(temporary) } else { None }
    }

    /// What it has as a temporary, to change.
    pub fn as_temporary_mut(&mut self) -> Option<&mut Temporary> {
        if let Role::Temporary(temporary) = &mut self.role { Some(temporary) } else { None }
    }

    /// The storage that it shares with other temporaries, if it does.
    pub fn base_storage(&self) -> Option<Name> {
        self.as_temporary()?.base_storage
    }

    /// The number of axes, if known.
    pub fn rank(&self) -> Option<usize> {
        self.shape.axes().map(<[_]>::len).or(self.axes.as_ref().map(Vec::len))
    }

    /// The lowest index of `axis`, unless it is zero.
    pub fn base_index(&self, axis: usize) -> Option<&Expr> {
        self.as_temporary()?.base_indices.as_ref()?.get(axis).filter(|base| **base != Expr::Int(0))
    }

    /// The expressions in its shape, strides, offset and base indices, to change.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let lengths =
            if let Shape::Known(axes) = &mut self.shape { &mut axes[..] } else { &mut [] };
        let strides = self.axes.iter_mut().flatten().filter_map(AxisTag::expr_mut);
        let offset = if let Offset::At(offset) = &mut self.offset { Some(offset) } else { None };
        let temporary =
            if let Role::Temporary(temporary) = &mut self.role { Some(temporary) } else { None };
        let stored = temporary
            .into_iter()
            .flat_map(|t| t.base_indices.iter_mut().chain(&mut t.storage_shape));
        lengths.iter_mut().flatten().chain(strides).chain(offset).chain(stored.flatten())
    }

    /// The expressions in its shape, strides, offset and base indices.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let lengths = self.shape.axes().unwrap_or_default().iter().flatten();
        let strides = self.axes.iter().flatten().filter_map(AxisTag::expr);
        let offset = if let Offset::At(offset) = &self.offset { Some(offset) } else { None };
        let stored = self
            .as_temporary()
            .into_iter()
            .flat_map(|t| t.base_indices.iter().chain(&t.storage_shape));
        lengths.chain(strides).chain(offset).chain(stored.flatten())
    }
}
