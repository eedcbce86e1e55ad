//! Checks the sizes of a launch, and settles those of a group.

use warpwright_instrument::Signature;
use warpwright_ir::Result;
use warpwright_runtime::device::opencl::NdRange;

use super::{Invocation, wrong_value};

/// The most work-items in a group that we choose. Few kernels assume a smaller group.
const CHOSEN_GROUP: usize = 64;

/// The most work-items in a launch.
const MOST_ITEMS: usize = 1 << 40;

/// If `uses_groups`, the driver must not choose: it could choose one size for the kernel that is
/// timed, and another for the one that is counted.
pub(super) fn settle(
    call: &Invocation,
    signature: &Signature,
    uses_groups: bool,
) -> Result<NdRange> {
    let global = call.gsize.clone();
    let mut range = NdRange { global, local: call.lsize.clone() };
    let (axes, gsize) = (range.global.len(), shown(&range.global));
    if !(1..=3).contains(&axes) || !(1..=MOST_ITEMS).contains(&range.items()) {
        return Err(wrong_value(format!(
            "gsize must be one to three positive sizes, of at most 2^40 work-items, not `{gsize}`"
        )));
    }
    if let Some(required) = signature.required_group.map(|sizes| sizes.map(|size| size as usize)) {
        let local = range.local.get_or_insert_with(|| required[..axes].to_vec());
        if !local.iter().chain(&[1; 3]).take(3).eq(&required) {
            let (kernel, required) = (&signature.kernel, shown(&required));
            return Err(wrong_value(format!("`{kernel}` requires groups of {required}"))
                .help("leave lsize out, and give gsize as many axes as those groups have"));
        }
    }
    if uses_groups && range.local.is_none() {
        range.local = Some(chosen_group(&range.global));
    }
    let divides = |local: &[usize]| {
        local.len() == axes
            && range.global.iter().zip(local).all(|(all, &it)| all.is_multiple_of(it))
    };
    match range.local.as_deref().filter(|local| !divides(local)) {
        Some(local) => Err(wrong_value(format!(
            "lsize {} must divide gsize {gsize}, along each of the same axes",
            shown(local)
        ))),
        None => Ok(range),
    }
}

/// As near to a square or a cube as the sizes allow.
fn chosen_group(global: &[usize]) -> Vec<usize> {
    let side = (1..=CHOSEN_GROUP).rfind(|side| side.pow(global.len() as u32) <= CHOSEN_GROUP);
    let divisor = |all: &usize| (1..=side.unwrap_or(1)).rfind(|&it| all.is_multiple_of(it));
    global.iter().map(|all| divisor(all).unwrap_or(1)).collect()
}

/// `64 x 32`
pub(super) fn shown(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

/// `64 x 32 work-items in groups of 8 x 8`
pub(super) fn describe(range: &NdRange) -> String {
    let groups = match &range.local {
        Some(local) => format!("of {}", shown(local)),
        None => "that the driver chooses".into(),
    };
    format!("{} work-items in groups {groups}", shown(&range.global))
}
