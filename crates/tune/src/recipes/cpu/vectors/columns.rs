//! Rows that the lanes of a vector read again and again, copied so that they lie side by side.

use warpwright_ir::{AddressSpace, Name, Target};
use warpwright_transform::options::{Names, OneOrMany};
use warpwright_transform::{AddPrefetch, TagArrayAxes};

use super::launch::Launch;
use crate::recipes::cpu::cache_bytes;
use crate::{AccessForm, Steps};

/// A copy pays if each element is read this often.
const FEWEST_READS: i64 = 4;

/// An array of which each lane reads its own row.
pub(super) struct Rows<'r> {
    access: &'r AccessForm,
    /// The loops along a row.
    along: Vec<Name>,
    /// How often each element is read.
    pub reads: i64,
}

impl<'r> Launch<'r> {
    /// The rows that `access` reads in the iterations of `lane`, if they should be copied.
    pub fn rows(&self, access: &'r AccessForm, lane: Name) -> Option<Rows<'r>> {
        let (form, machine, phase) = (&self.request.form, &self.request.machine, self.phase);
        if self.style.is_plain || !phase.parallel.contains(&lane) || !access.is_strided(lane) {
            return None;
        }
        let is_inner = |name: &Name| !phase.host.contains(name) && !phase.parallel.contains(name);
        let inner = access.loops().filter(is_inner);
        let (repeating, along): (Vec<Name>, Vec<Name>) =
            inner.partition(|&name| access.is_invariant(name));
        // Only the CPU's own threads have scratch memory for arrays of any size.
        let fits = |&name: &Name| {
            let found = form.loop_form(name);
            found.is_rectangular && (found.is_fixed || machine.target == Target::C)
        };
        let is_same = |other: &AccessForm| {
            other.indices == access.indices && !other.is_write && !other.is_conditional
        };
        let (reads, length) = (form.points(repeating), form.points(along.iter().copied()));
        let pays = reads >= FEWEST_READS
            && length <= cache_bytes(machine, 0) / (self.lanes * self.bytes)
            && along.iter().all(fits)
            && access.is_regular()
            && access.axis_of(lane).is_some()
            && self.accesses().filter(|other| other.array == access.array).all(is_same);
        pays.then_some(Rows { access, along, reads })
    }

    /// Copies all such rows of the loop `lane`, of which `inner` is the part within the loops
    /// `outer`. Returns their arrays.
    pub fn copy_rows(
        &self,
        lane: Name,
        inner: Name,
        outer: &Names,
        steps: &mut Steps,
    ) -> Vec<Name> {
        let mut arrays = Vec::new();
        for rows in self.accesses().filter_map(|access| self.rows(access, lane)) {
            if !arrays.contains(&rows.access.array) {
                arrays.push(rows.access.array);
                rows.copy(lane, inner, outer, steps);
            }
        }
        arrays
    }
}

impl Rows<'_> {
    fn copy(&self, lane: Name, inner: Name, outer: &Names, steps: &mut Steps) {
        let AccessForm { array, indices, .. } = self.access;
        let tile = steps.fresh(&format!("{array}_columns"));
        steps.push(AddPrefetch {
            temporary_name: Some(tile),
            temporary_address_space: Some(AddressSpace::Private),
            fetch_outer_inames: Some(outer.clone()),
            ..AddPrefetch::new(array, Names([&[inner], &self.along[..]].concat()))
        });
        // The tile has the axes that move. That of the lanes becomes the densest.
        let mut level = 0;
        let tags = indices.iter().filter_map(|index| match index.mentions(lane) {
            true => Some("N0".to_owned()),
            false => self.along.iter().any(|&name| index.mentions(name)).then(|| {
                level += 1;
                format!("N{level}")
            }),
        });
        let dim_tags = OneOrMany(tags.collect());
        steps.push(TagArrayAxes { ary_names: Names(vec![tile]), dim_tags });
    }
}
