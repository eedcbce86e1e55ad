//! The global array in which a temporary waits, and the statements that copy it.

use std::collections::BTreeMap;

use warpwright_ir::{
    AddressSpace, Diagnostic, Expr, FreshNames, Kernel, LoopTag, Name, NameSet, Result, Shape,
    Space, Statement, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};
use warpwright_prepare::launches::{Stay, SubKernel};

/// Room for each group's or lane's copy of a temporary.
pub struct Slot<'a> {
    /// The temporary.
    pub variable: &'a Variable,
    name: Name,
    /// The temporary's shape.
    lengths: Vec<Aff>,
    /// The axes of groups and lanes on which it is used. Each is as long as the longest in its list.
    grid: BTreeMap<LoopTag, Vec<Aff>>,
}

/// To the slot, or from it.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Save,
    Reload,
}

impl Direction {
    /// What the names of statements and loops call it.
    pub fn word(self) -> &'static str {
        if self == Direction::Save { "save" } else { "reload" }
    }
}

impl<'a> Slot<'a> {
    /// The slot `name` for `variable`, whose users must all run on the same axes.
    pub fn new(
        space: &Space<'_>,
        name: Name,
        variable: &'a Variable,
        stays: &[Stay<'_>],
    ) -> Result<Slot<'a>> {
        let refusal =
            |why: &str| Diagnostic::error(format!("`{}` cannot be saved: {why}", variable.name));
        if stays[0].reloads && variable.as_temporary().is_some_and(|own| own.initializer.is_some())
        {
            return Err(
                refusal("the first reload would overwrite its initializer").help("make it global")
            );
        }
        let lengths =
            variable.shape.lengths().and_then(|all| all.iter().map(Expr::to_aff).collect());
        let lengths = lengths.ok_or_else(|| refusal("its shape is not known, or not affine"))?;
        let axes_of = |user: &Statement| -> BTreeMap<LoopTag, Name> {
            let tagged =
                user.within.iter().filter_map(|name| Some((space.kernel().loop_tag(name)?, name)));
            tagged.filter(|(tag, _)| tag.is_hardware()).collect()
        };
        let (mut grid, first) = (BTreeMap::new(), stays[0].users[0]);
        for user in stays.iter().flat_map(|stay| &stay.users) {
            if !axes_of(user).keys().eq(axes_of(first).keys()) {
                let why =
                    format!("statement `{}` uses it on other axes of groups and lanes", first.id);
                return Err(user.blame(refusal(&why)));
            }
            for (tag, name) in axes_of(user) {
                add_length(grid.entry(tag).or_default(), &space.extent(name)?.length);
            }
        }
        Ok(Slot { variable, name, lengths, grid })
    }

    /// The array: an axis for each that tells copies apart, then those of the temporary.
    pub fn declaration(&self) -> Variable {
        let longest = |(_, lengths): (_, &Vec<Aff>)| match &lengths[..] {
            [only] => Expr::from_aff(only),
            _ => Expr::call("max", lengths.iter().map(Expr::from_aff)),
        };
        let copies = self.grid.iter().filter(|(tag, _)| self.has_copies(**tag)).map(longest);
        let shape = Shape::of(copies.chain(self.lengths.iter().map(Expr::from_aff)));
        Variable::temporary(self.name, self.variable.dtype, shape, Some(AddressSpace::Global))
    }

    /// Declares loops for it in `kernel`, and returns the statement `id` that copies all elements.
    /// The lanes of a group share the work on a local array.
    pub fn copy(
        &self,
        kernel: &mut Kernel,
        names: &mut FreshNames,
        subkernel: &SubKernel<'_>,
        direction: Direction,
        id: Name,
    ) -> Statement {
        let variable = self.variable;
        let mut within: NameSet = subkernel.host_loops.iter().copied().collect();
        let mut add_loop = |role: String, tag, lengths: &[Aff]| {
            let name = names.fresh(&format!(
                "{}_{}_{role}_{}",
                variable.name,
                direction.word(),
                subkernel.name
            ));
            let range =
                |length| Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, length)]);
            kernel
                .domains
                .push(Domain { dims: vec![name], set: Set::from_parts(lengths.iter().map(range)) });
            kernel.edit_loop(name, |entry| entry.tag = tag);
            within.insert(name);
            Expr::Var(name)
        };
        let is_spread =
            !self.lengths.is_empty() && self.grid.keys().any(|&tag| !self.has_copies(tag));
        let (mut in_slot, mut own) = (Vec::new(), Vec::new());
        for (position, (&tag, lengths)) in self.grid.iter().enumerate() {
            if self.has_copies(tag) {
                in_slot.push(add_loop(format!("hw_dim_{position}"), Some(tag), lengths));
            } else if !is_spread {
                add_loop(format!("hw_dim_{position}"), Some(tag), &[Aff::constant(1)]);
            }
        }
        for (axis, length) in self.lengths.iter().enumerate() {
            let tag = is_spread.then_some(LoopTag::AutoLane);
            let index = add_loop(format!("axis_{axis}"), tag, std::slice::from_ref(length));
            own.push(index.clone() + variable.base_index(axis).cloned().unwrap_or(0.into()));
            in_slot.push(index);
        }
        let (own, saved) =
            (Expr::subscript(variable.name, own), Expr::subscript(self.name, in_slot));
        let (assignee, value) =
            if direction == Direction::Save { (saved, own) } else { (own, saved) };
        Statement { within, ..Statement::assign(id, assignee, value) }
    }

    /// Whether each place on the axis `tag` has its own copy of the temporary.
    fn has_copies(&self, tag: LoopTag) -> bool {
        matches!(tag, LoopTag::Group(_)) || self.variable.space != Some(AddressSpace::Local)
    }
}

/// Adds `length` to `lengths`, and keeps only those that may be the longest.
fn add_length(lengths: &mut Vec<Aff>, length: &Aff) {
    let lead = |other: &Aff| (other - length).as_constant();
    lengths.retain(|other| lead(other).is_none_or(|lead| lead >= 0));
    if lengths.iter().all(|other| lead(other).is_none()) {
        lengths.push(length.clone());
    }
}
