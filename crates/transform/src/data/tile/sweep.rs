//! The loops inside which a tile is filled, and those that one filling covers.

use warpwright_ir::{AddressSpace, Diagnostic, Kernel, LoopTag, Name, NameSet, Result, Space};
use warpwright_poly::Conj;

use super::uses::{Use, is_wildcard, loops_in};

/// Where a tile lives. Every loop that is not `outer` is swept.
#[derive(Clone)]
pub struct Sweep {
    /// The loops around the statements that fill or drain the tile.
    pub within: NameSet,
    /// Those of them on which its contents may depend.
    pub outer: NameSet,
    /// The loops that are around every use, and that the user did not ask to sweep.
    eligible: NameSet,
    /// Whether the user chose `within`.
    is_given: bool,
}

impl Sweep {
    /// The sweep over `swept`, inside the loops `given` or else inside those that the indices need.
    pub fn new(
        space: &Space<'_>,
        uses: &[Use],
        swept: &[Name],
        given: Option<&[Name]>,
    ) -> Result<Sweep> {
        let kernel = space.kernel();
        for &name in swept.iter().chain(given.unwrap_or_default()) {
            kernel.find_loop(name)?;
        }
        let mut eligible = common_loops(uses).unwrap_or_default();
        eligible.retain(|name| !swept.contains(&name));
        let within = match given {
            Some(given) => given.iter().copied().collect(),
            None => {
                let named = uses.iter().flat_map(|used| loops_in(kernel, &used.indices).to_vec());
                with_bounding_loops(kernel, named.collect(), &eligible).intersection(&eligible)
            }
        };
        let outer = within.intersection(&eligible);
        Ok(Sweep { within, outer, eligible, is_given: given.is_some() })
    }

    /// Moves the tile into those of `loops` that it may enter, unless the user chose its place.
    pub fn enter(&mut self, loops: &NameSet) {
        if !self.is_given {
            self.within.extend(&loops.intersection(&self.eligible));
            self.outer = self.within.clone();
        }
    }

    /// Whether `name` has one value from the filling of the tile to its last use.
    pub fn is_fixed(&self, kernel: &Kernel, name: Name) -> bool {
        self.outer.contains(name) || !(kernel.is_loop(name) || is_wildcard(name))
    }

    /// What is known wherever a statement in these loops and in `more` runs.
    pub fn context(&self, space: &Space<'_>, more: &[Name]) -> Result<Conj> {
        let loops = self.within.iter().chain(more.iter().copied()).collect();
        let points = space.points(&loops)?.intersect(&space.kernel().assumptions);
        Ok(points.as_conj().cloned().map_or_else(|| points.hull(), Ok)?)
    }

    /// Refuses to sweep a hardware loop around `used` if each of its iterations has its own copy of
    /// one of `sources`, filled in another loop on that axis. A tile would hold only one of them.
    pub fn check_copies(&self, kernel: &Kernel, used: &Use, sources: &NameSet) -> Result<()> {
        for swept in used.loops.difference(&self.within).iter() {
            let Some(tag) = kernel.loop_tag(swept).filter(|tag| tag.is_hardware()) else {
                continue;
            };
            let has_copies = |name: Name| match kernel.temporaries.get(name).map(|own| own.space) {
                None | Some(Some(AddressSpace::Global)) => false,
                Some(Some(AddressSpace::Private)) => true,
                Some(_) => matches!(tag, LoopTag::Group(_)),
            };
            let is_beside = |name: Name| name != swept && kernel.loop_tag(name) == Some(tag);
            for name in sources.iter().filter(|&name| has_copies(name)) {
                let writers = kernel.statements.iter().filter(|s| s.written().any(|to| to == name));
                if writers.flat_map(|writer| &writer.within).any(is_beside) {
                    let message = format!(
                        "each iteration of `{swept}` has its own `{name}`, so one tile cannot serve them all"
                    );
                    return Err(Diagnostic::error(message)
                        .help(format!("make `{swept}` an outer loop of the tile")));
                }
            }
        }
        Ok(())
    }

    /// Refuses loops that are not around `used`, if they may be empty where it is reached.
    pub fn check_reaches(&self, space: &Space<'_>, used: &Use) -> Result<()> {
        let foreign = self.within.difference(&used.loops);
        if foreign.is_empty() {
            return Ok(());
        }
        let filled = space.points(&self.within)?.project_out(&foreign)?;
        if space.points(&used.loops)?.intersect(&space.kernel().assumptions).is_subset(&filled)? {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "the outer loops {foreign} may be empty where statement `{}` needs the values",
            used.statement
        ))
        .help("name only loops that are around that statement, or `assume` that they run"))
    }
}

/// The loops that are around all of `uses`, if there are any uses.
pub fn common_loops<'u>(uses: impl IntoIterator<Item = &'u Use>) -> Option<NameSet> {
    let mut uses = uses.into_iter();
    let first = uses.next()?.loops.clone();
    Some(uses.fold(first, |common, used| common.intersection(&used.loops)))
}

/// `loops`, and the `eligible` loops that bound them: those in a constraint with a swept one, and
/// those under which their domains nest.
fn with_bounding_loops(kernel: &Kernel, mut loops: NameSet, eligible: &NameSet) -> NameSet {
    let mut pending = loops.to_vec();
    while let Some(name) = pending.pop() {
        let Some(home) = kernel.domains.home(name) else { continue };
        let constraints = kernel.domains[home].set.parts().iter().flat_map(Conj::constraints);
        for constraint in constraints.filter(|constraint| constraint.mentions(name)) {
            constraint.for_each_var(&mut |other| {
                let bounds = !eligible.contains(name) || kernel.domains.home(other) != Some(home);
                if bounds && eligible.contains(other) && loops.insert(other) {
                    pending.push(other);
                }
            });
        }
    }
    loops
}
