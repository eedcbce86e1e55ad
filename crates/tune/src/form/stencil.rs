//! Arrays that are read at several offsets from one point.

use indexmap::IndexMap;
use warpwright_ir::Name;
use warpwright_poly::Aff;

use super::{AccessForm, Form};

/// The reads of one array whose indices differ only by constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stencil {
    /// The array.
    pub array: Name,
    /// For each axis, the loop that is its index but for a constant, if there is one.
    pub loops: Vec<Option<Name>>,
    /// For each distinct read, the constant on each axis. There are at least two.
    pub offsets: Vec<Vec<i64>>,
}

impl Stencil {
    /// How far apart its outermost reads lie along the loop `name`.
    pub fn span(&self, name: Name) -> i64 {
        let Some(axis) = self.loops.iter().position(|&it| it == Some(name)) else { return 0 };
        let along = || self.offsets.iter().map(|offset| offset[axis]);
        along().max().unwrap_or(0) - along().min().unwrap_or(0)
    }
}

pub(super) fn find(form: &Form) -> Vec<Stencil> {
    let parts = |access: &AccessForm| -> Option<(Vec<_>, Vec<i64>)> {
        let indices = access.indices.iter().map(|index| index.to_aff());
        // A constant index picks a part of the array, which shares nothing with the other parts.
        let offset = |aff: &Aff| if aff.as_constant().is_some() { 0 } else { aff.constant_term() };
        indices.map(|aff| aff.map(|aff| (&aff - offset(&aff), offset(&aff)))).collect()
    };
    let mut families = IndexMap::<_, Vec<Vec<i64>>>::new();
    for access in form.accesses().filter(|access| !access.is_write) {
        if let Some((moving, offset)) = parts(access) {
            families.entry((access.array, moving)).or_default().push(offset);
        }
    }
    let stencils = families.into_iter().filter_map(|((array, moving), mut offsets)| {
        offsets.sort_unstable();
        offsets.dedup();
        let as_loop = |aff: &Aff| aff.as_var().filter(|it| form.loops.contains_key(it));
        let loops: Vec<Option<Name>> = moving.iter().map(as_loop).collect();
        let stencil = Stencil { array, loops, offsets };
        stencil.loops.iter().flatten().any(|&name| stencil.span(name) > 0).then_some(stencil)
    });
    stencils.collect()
}
