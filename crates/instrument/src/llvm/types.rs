//! LLVM's types, and their layout on `spir64`.

use std::rc::Rc;

use crate::Space;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Type {
    #[default]
    Void,
    /// An integer of this many bits.
    Int(u64),
    /// A float of this many bits.
    Float(u64),
    /// What it points to is left out, as newer versions of LLVM do.
    Pointer(Space),
    Vector(u64, Rc<Type>),
    Array(u64, Rc<Type>),
    Struct(Rc<Struct>),
    Event,
    /// An image or a sampler.
    Opaque,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Struct {
    /// The offset and type of each member.
    members: Vec<(u64, Type)>,
    size: u64,
    align: u64,
}

impl Type {
    pub fn structure(types: Vec<Type>, is_packed: bool) -> Type {
        let (mut members, mut end, mut align) = (Vec::new(), 0u64, 1);
        for ty in types {
            let needed = if is_packed { 1 } else { ty.align() };
            let offset = end.next_multiple_of(needed);
            (end, align) = (offset + ty.size(), align.max(needed));
            members.push((offset, ty));
        }
        Type::Struct(Rc::new(Struct { members, size: end.next_multiple_of(align), align }))
    }

    /// The distance between two of these in an array.
    pub fn size(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Int(bits) | Type::Float(bits) => bits.div_ceil(8).next_power_of_two(),
            Type::Pointer(_) | Type::Event | Type::Opaque => 8,
            Type::Vector(lanes, lane) => lanes.next_power_of_two() * lane.size(),
            Type::Array(length, element) => length.saturating_mul(element.size()),
            Type::Struct(layout) => layout.size,
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Type::Array(_, element) => element.align(),
            Type::Struct(layout) => layout.align,
            other => other.size().max(1),
        }
    }

    /// The offset and type of a member of a struct, an array or a vector.
    pub fn member(&self, position: u64) -> Option<(u64, &Type)> {
        match self {
            Type::Struct(layout) => layout.members.get(position as usize).map(|it| (it.0, &it.1)),
            Type::Array(_, element) | Type::Vector(_, element) => {
                Some((position.wrapping_mul(element.size()), element))
            }
            _ => None,
        }
    }

    /// The number of a vector's lanes.
    pub fn lanes(&self) -> Option<u64> {
        if let Type::Vector(lanes, _) = self { Some(*lanes) } else { None }
    }

    /// The type of a vector's lanes, or else this type.
    pub fn lane(&self) -> &Type {
        if let Type::Vector(_, lane) = self { lane } else { self }
    }

    /// A scalar or vector of this shape, with lanes of another type.
    pub fn with_lane(&self, lane: Type) -> Type {
        match self.lanes() {
            Some(lanes) => Type::Vector(lanes, Rc::new(lane)),
            None => lane,
        }
    }
}
