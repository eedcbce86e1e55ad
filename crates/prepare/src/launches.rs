//! Which sub-kernels must load a temporary, and which must save it.

use std::collections::BTreeMap;

use warpwright_ir::{
    AddressSpace, Expr, Item, Kernel, Name, NameMap, NameSet, Result, Scope, Space, Statement,
};

/// One launch of a linearized kernel.
pub struct SubKernel<'k> {
    /// Its name.
    pub name: Name,
    /// The host's loops around it, outermost first.
    pub host_loops: Vec<Name>,
    /// Its statements, in order.
    pub statements: Vec<&'k Statement>,
    /// How many global barriers come before it.
    pub barriers_before: usize,
}

/// What one sub-kernel does with one temporary.
pub struct Stay<'k> {
    /// The sub-kernel's position.
    pub subkernel: usize,
    /// Its statements that use the temporary's memory, in order.
    pub users: Vec<&'k Statement>,
    /// Whether it needs the values that earlier launches left.
    pub reloads: bool,
    /// Whether later launches need the values that it leaves.
    pub saves: bool,
}

/// The sub-kernels of `items`, in order.
pub fn subkernels<'k>(kernel: &'k Kernel, items: &[Item]) -> Vec<SubKernel<'k>> {
    let positions = kernel.statement_positions();
    let (mut found, mut open, mut barriers_before) = (Vec::<SubKernel<'_>>::new(), Vec::new(), 0);
    for item in items {
        match item {
            Item::Call(name) => found.push(SubKernel {
                name: *name,
                host_loops: open.clone(),
                statements: Vec::new(),
                barriers_before,
            }),
            Item::Enter(name) => open.push(*name),
            Item::Leave(_) => _ = open.pop(),
            Item::Run(id) => found
                .last_mut()
                .into_iter()
                .for_each(|last| last.statements.push(&kernel.statements[positions[id]])),
            Item::Barrier(barrier) => barriers_before += usize::from(barrier.sync == Scope::Global),
            Item::Return(_) => {}
        }
    }
    found
}

/// The stays of each private or local temporary whose values outlive a launch.
pub fn outliving<'k>(
    space: &Space<'k>,
    subkernels: &[SubKernel<'k>],
) -> Result<BTreeMap<Name, Vec<Stay<'k>>>> {
    let kernel = space.kernel();
    let memory_of = |name| {
        let variable =
            kernel.temporaries.get(name).filter(|v| v.space != Some(AddressSpace::Global))?;
        Some(variable.base_storage().unwrap_or(name))
    };
    let mut users = NameMap::<BTreeMap<usize, Vec<&Statement>>>::default();
    for (position, subkernel) in subkernels.iter().enumerate() {
        for &statement in &subkernel.statements {
            let used: NameSet = statement
                .written()
                .chain(&needed_by(space, statement))
                .filter_map(memory_of)
                .collect();
            used.iter().for_each(|memory| {
                users.entry(memory).or_default().entry(position).or_default().push(statement)
            });
        }
    }
    let mut outliving = BTreeMap::new();
    for name in kernel.temporaries.names() {
        let Some(users) = memory_of(name).and_then(|memory| users.get(&memory)) else { continue };
        let stay = |(&subkernel, users): (_, &Vec<_>)| Stay {
            subkernel,
            users: users.clone(),
            reloads: false,
            saves: false,
        };
        let mut stays: Vec<Stay<'_>> = users.iter().map(stay).collect();
        let writes =
            |user: &Statement| user.written().any(|other| memory_of(other) == memory_of(name));
        Life { space, subkernels, name, writes: &writes }.mark(&mut stays)?;
        if stays.iter().any(|stay| stay.saves) {
            outliving.insert(name, stays);
        }
    }
    Ok(outliving)
}

/// The names that `statement` reads, and those that bound its loops.
fn needed_by(space: &Space, statement: &Statement) -> NameSet {
    let mut names = statement.read();
    for bounds in statement.within.iter().filter_map(|name| space.bounding_names(name).ok()) {
        names.extend(&bounds);
    }
    names
}

/// The life of one temporary.
struct Life<'a> {
    space: &'a Space<'a>,
    subkernels: &'a [SubKernel<'a>],
    name: Name,
    /// Whether a statement writes its memory.
    writes: &'a dyn Fn(&Statement) -> bool,
}

impl Life<'_> {
    /// A stay needs old values if it may read them, or if it keeps some of them for a later one.
    fn mark(&self, stays: &mut [Stay<'_>]) -> Result<()> {
        let is_alone = stays.len() == 1;
        let sets_anew =
            stays.iter().map(|stay| self.sets_anew(stay, is_alone)).collect::<Result<Vec<_>>>()?;
        let writes: Vec<bool> =
            stays.iter().map(|stay| stay.users.iter().any(|user| (self.writes)(user))).collect();
        let reads = |at: usize| {
            !sets_anew[at]
                && stays[at]
                    .users
                    .iter()
                    .any(|user| needed_by(self.space, user).contains(self.name))
        };
        let outermost = |at: usize| self.subkernels[stays[at].subkernel].host_loops.first();
        // Each stay can follow those up to this one: the last in the same outermost loop.
        let mut horizon: Vec<usize> = (0..stays.len()).collect();
        for at in (1..stays.len())
            .rev()
            .filter(|&at| outermost(at).is_some() && outermost(at) == outermost(at - 1))
        {
            horizon[at - 1] = horizon[at];
        }
        let follows = |later: usize, earlier: usize| {
            earlier < later || outermost(later).is_some() && earlier <= horizon[later]
        };
        let (first_writer, last_reader) =
            (writes.iter().position(|&w| w), (0..stays.len()).rfind(|&at| reads(at)));
        let marks = |at: usize| {
            let saves = writes[at] && last_reader.is_some_and(|reader| follows(reader, at));
            let has_past = first_writer.is_some_and(|writer| follows(at, writer));
            (has_past && (reads(at) || saves && !sets_anew[at]), saves)
        };
        let marks: Vec<(bool, bool)> = (0..stays.len()).map(marks).collect();
        stays.iter_mut().zip(marks).for_each(|(stay, marks)| (stay.reloads, stay.saves) = marks);
        Ok(())
    }

    /// Whether each launch writes all that it reads before reading it: a scalar at once, or the
    /// same elements each time of an array that no other sub-kernel uses.
    fn sets_anew(&self, stay: &Stay<'_>, is_alone: bool) -> Result<bool> {
        let (kernel, first) = (self.space.kernel(), stay.users[0]);
        let host_loops = &self.subkernels[stay.subkernel].host_loops;
        if !first.written().any(|name| name == self.name) || first.read().contains(self.name) {
            return Ok(false);
        }
        let is_launched = |name| host_loops.contains(&name) || kernel.is_on_hardware(name);
        let is_whole = first.assignees().contains(&self.name.into()) && first.predicates.is_empty();
        if is_whole
            && stay.users.iter().all(|user| first.within.is_subset(&user.within))
            && is_alone
        {
            return Ok(true);
        } else if !is_alone {
            return Ok(is_whole && first.within.iter().all(is_launched));
        }
        let is_steady = |name| self.space.is_affine_name(name) && !host_loops.contains(&name);
        for writer in stay.users.iter().filter(|user| (self.writes)(user)) {
            let places = writer.assignees().iter().flat_map(Expr::args).chain(&writer.predicates);
            if writer.stores_to_member()
                || !places.flat_map(|expr| expr.names().to_vec()).all(is_steady)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
