//! Learns the layout of a user's type from an OpenCL driver, where there is no clang.
//!
//! C lets a flat list initialize the members of nested structs and arrays one after another, and
//! converts each value to its member's type. The bytes that result from lists of 1, of -1 and of
//! -1.0 show where each number lies, how wide it is, and whether it is a float or has a sign.

use crate::{Element, Field, Number};

/// The kernel in [`text`]. Its one parameter points to [`result_bytes`] of global memory, and it
/// runs as one work-item.
pub const KERNEL: &str = "ww_probe";

const VALUES: [&str; 3] = ["1", "-1", "-1.0f"];
const HEADER: usize = size_of::<u64>();

/// Code to append to the user's, for a type of up to `capacity` bytes.
///
/// The loop is unrolled so that the compiler reads the bytes itself: in the tables that NVIDIA's
/// writes out, a vector of three lacks its padding.
pub fn text(type_name: &str, capacity: usize) -> String {
    let (mut text, mut copies) = (String::new(), String::new());
    text += &format!("\ntypedef struct {{ {type_name} value; }} ww_probed;\n");
    for (position, value) in VALUES.iter().enumerate() {
        let list = vec![*value; capacity.max(16)].join(",");
        text += &format!("__constant ww_probed ww_probe_{position} = {{{list}}};\n");
        copies += &format!(
            "    ww_out[{} + ww_at] = ((__constant uchar *)&ww_probe_{position})[ww_at];\n",
            HEADER + position * capacity
        );
    }
    format!(
        "{text}__kernel void {KERNEL}(__global uchar *ww_out) {{\n  \
         *(__global ulong *)ww_out = sizeof(ww_probed);\n  \
         if (sizeof(ww_probed) > {capacity}) return;\n#pragma unroll\n  \
         for (size_t ww_at = 0; ww_at < sizeof(ww_probed); ++ww_at) {{\n{copies}  }}\n}}\n"
    )
}

/// How much the kernel writes.
pub fn result_bytes(capacity: usize) -> usize {
    HEADER + VALUES.len() * capacity
}

/// The layout that the kernel's result shows, or else the capacity that the type needs.
pub fn decode(result: &[u8]) -> Result<Element, usize> {
    let (size, images) = result.split_first_chunk::<HEADER>().ok_or(1usize)?;
    let (bytes, capacity) = (u64::from_le_bytes(*size) as usize, images.len() / VALUES.len());
    if bytes > capacity {
        return Err(bytes);
    }
    let [one, minus_one, negative] = [0, 1, 2].map(|image| &images[image * capacity..][..bytes]);
    let (mut fields, mut offset) = (Vec::<Field>::new(), 0);
    while offset < bytes {
        let Some(number) = number_at(&one[offset..], &minus_one[offset..], negative[offset]) else {
            offset += 1;
            continue;
        };
        match fields.last_mut() {
            Some(last)
                if last.number == number && last.offset + last.count * number.bytes() == offset =>
            {
                last.count += 1;
            }
            _ => fields.push(Field { path: String::new(), offset, number, count: 1 }),
        }
        offset += number.bytes();
    }
    Ok(Element { bytes, fields })
}

/// The number that starts here, unless this is padding.
fn number_at(one: &[u8], minus_one: &[u8], negative: u8) -> Option<Number> {
    match (one, minus_one) {
        ([1, ..], [1, ..]) => Some(Number::Bool),
        ([1, rest @ ..], [0xff, wide @ ..]) => {
            let bytes = 1 + rest.iter().zip(wide).take_while(|pair| *pair == (&0, &0xff)).count();
            // A negative float saturates to zero in an unsigned type.
            let number = if negative == 0 { Number::Unsigned } else { Number::Signed };
            Some(number(1 << bytes.min(8).ilog2()))
        }
        _ if one.starts_with(&1f64.to_le_bytes()) => Some(Number::Float(8)),
        _ if one.starts_with(&1f32.to_le_bytes()) => Some(Number::Float(4)),
        ([0, 0x3c, ..], _) => Some(Number::Float(2)),
        _ => None,
    }
}
