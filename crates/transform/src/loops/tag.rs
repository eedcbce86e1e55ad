//! `tag_inames` and `untag_inames`: how loops run.

use serde::{Deserialize, Serialize};
use warpwright_ir::matching::Glob;
use warpwright_ir::{Diagnostic, Kernel, LoopTag, Name, Result, Tag};

use crate::options::{ByName, LoopLabel, LoopLabels, Names};

/// The options of [`tag_inames`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TagInames {
    /// The tags for each loop. The names may be globs.
    pub iname_to_tag: ByName<LoopLabels>,
    /// Whether a new tag replaces one that conflicts with it.
    #[serde(default)]
    pub force: bool,
    /// Whether names that are no loops are passed over.
    #[serde(default)]
    pub ignore_nonexistent: bool,
}

impl TagInames {
    /// Gives each loop its tag.
    pub fn new<N: Into<Names>>(tags: impl IntoIterator<Item = (N, LoopTag)>) -> TagInames {
        TagInames { iname_to_tag: tags.into_iter().collect(), ..TagInames::default() }
    }
}

/// Adds tags to loops. A loop runs in one way only, so a second such tag is refused.
pub fn tag_inames(kernel: &Kernel, step: &TagInames) -> Result<Kernel> {
    let mut result = kernel.clone();
    for (name, labels) in step.iname_to_tag.iter() {
        let glob = Glob::new(*name);
        if !glob.is_plain() {
            for name in kernel.domains.loops().filter(|&name| glob.matches(name)) {
                tag_loop(&mut result, name, labels, step.force)?;
            }
        } else if kernel.is_loop(*name) || !step.ignore_nonexistent {
            kernel.find_loop(*name)?;
            tag_loop(&mut result, *name, labels, step.force)?;
        }
    }
    Ok(result)
}

/// Adds `labels` to the loop `name`. `for` yields to any other tag, and `l.auto` to a chosen axis.
pub(crate) fn tag_loop(
    kernel: &mut Kernel,
    name: Name,
    labels: &[LoopLabel],
    force: bool,
) -> Result<()> {
    for label in labels {
        let new = match label {
            LoopLabel::Run(new) => *new,
            LoopLabel::User(object) => {
                kernel.edit_loop(name, |entry| entry.tags.insert(Tag::Foreign(object.clone())));
                continue;
            }
        };
        match (kernel.loop_tag(name), new) {
            // `l.auto` only asks for a choice, which any tag makes.
            (None | Some(LoopTag::Sequential | LoopTag::AutoLane), _) => {}
            (Some(old), _) if force || old == new => {}
            (Some(_), LoopTag::Sequential) => continue,
            (Some(old), _) => {
                return Err(Diagnostic::error(format!(
                    "`{name}` is tagged {old}, so it cannot also be tagged {new}"
                ))
                .help("remove the old tag with `untag_inames`, or pass `force=True`"));
            }
        }
        kernel.edit_loop(name, |entry| entry.tag = Some(new));
    }
    Ok(())
}

/// The options of [`untag_inames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UntagInames {
    /// The loop.
    pub iname_to_untag: Name,
    /// The tags to remove, if the loop has them; by default, whichever says how it runs.
    pub tags: Option<LoopLabels>,
}

/// Removes tags from a loop.
pub fn untag_inames(kernel: &Kernel, step: &UntagInames) -> Result<Kernel> {
    kernel.find_loop(step.iname_to_untag)?;
    let mut result = kernel.clone();
    result.edit_loop(step.iname_to_untag, |entry| {
        let Some(unwanted) = &step.tags else { return entry.tag = None };
        entry.tag.take_if(|tag| unwanted.contains(&LoopLabel::Run(*tag)));
        let stays = |tag: &&Tag| {
            !matches!(tag, Tag::Foreign(object) if unwanted.contains(&LoopLabel::User(object.clone())))
        };
        entry.tags = entry.tags.iter().filter(stays).cloned().collect();
    });
    Ok(result)
}
