//! numpy's `.npy` files, for arrays of numbers.

use std::fs;
use std::path::Path;

use warpwright_ir::{Diagnostic, HostArray, Result, Scalar};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads an array of numbers, into C's order.
pub fn read(path: &Path) -> Result<HostArray> {
    read_with(path, decode)
}

/// The size of each record in a structured array, and all their bytes. Other arrays give `None`.
pub fn read_records(path: &Path) -> Result<Option<(usize, Vec<u8>)>> {
    read_with(path, |file| {
        let (header, data) = split(file).ok_or("it is not a .npy file")?;
        if !after(header, "descr").is_some_and(|rest| rest.starts_with('[')) {
            return Ok(None);
        }
        if header.contains("'>") || header.contains("'|O") || is_fortran(header) {
            return Err("records must be little-endian numbers, in C's order".into());
        }
        let shape = after(header, "shape").and_then(lengths).ok_or("its header has no shape")?;
        let count = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length));
        if count == 0 || !data.len().is_multiple_of(count) {
            return Err(format!("{} bytes are not {count} records", data.len()));
        }
        Ok(Some((data.len() / count, data.to_vec())))
    })
}

fn read_with<T>(path: &Path, decode: fn(&[u8]) -> Result<T, String>) -> Result<T> {
    let array = fs::read(path).map_err(|error| error.to_string()).and_then(|bytes| decode(&bytes));
    array.map_err(|reason| Diagnostic::error(format!("cannot read `{}`: {reason}", path.display())))
}

/// Writes an array of numbers.
pub fn write(path: &Path, array: &HostArray) -> Result<()> {
    let written =
        encode(array).and_then(|bytes| fs::write(path, bytes).map_err(|error| error.to_string()));
    written
        .map_err(|reason| Diagnostic::error(format!("cannot write `{}`: {reason}", path.display())))
}

fn decode(file: &[u8]) -> Result<HostArray, String> {
    let (header, data) = split(file).ok_or("it is not a .npy file")?;
    let descriptor =
        after(header, "descr").and_then(|rest| rest.strip_prefix('\'')?.split('\'').next());
    let (order, code) = descriptor
        .and_then(|text| text.split_at_checked(1))
        .ok_or("its elements are not plain numbers")?;
    let dtype = Scalar::ALL.into_iter().find(|&scalar| type_code(scalar) == code);
    let dtype = dtype.ok_or_else(|| format!("kernels have no type `{code}`"))?;
    let shape = after(header, "shape").and_then(lengths).ok_or("its header has no shape")?;
    if shape.iter().try_fold(dtype.size(), |size, &length| size.checked_mul(length))
        != Some(data.len())
    {
        return Err(format!("{} bytes are not a {dtype} array of shape {shape:?}", data.len()));
    }
    let mut bytes =
        if is_fortran(header) { in_c_order(data, &shape, dtype.size()) } else { data.to_vec() };
    if order == ">" {
        bytes.chunks_exact_mut(dtype.precision().unwrap_or(dtype).size()).for_each(<[u8]>::reverse);
    }
    Ok(HostArray { dtype: dtype.into(), shape, bytes })
}

/// The header's text and the elements.
fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match file.strip_prefix(MAGIC)? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// The header's text from the value of `key` on.
fn after<'h>(header: &'h str, key: &str) -> Option<&'h str> {
    Some(header.rsplit_once(&format!("'{key}':"))?.1.trim_start())
}

fn is_fortran(header: &str) -> bool {
    after(header, "fortran_order").is_some_and(|rest| rest.starts_with("True"))
}

fn lengths(tuple: &str) -> Option<Vec<usize>> {
    let members = tuple.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    members.filter(|member| !member.is_empty()).map(|member| member.parse().ok()).collect()
}

fn in_c_order(data: &[u8], shape: &[usize], size: usize) -> Vec<u8> {
    let element = |position: usize| {
        let step = |(rest, source): (usize, usize), &length: &usize| {
            (rest / length, source * length + rest % length)
        };
        &data[shape.iter().rev().fold((position, 0), step).1 * size..][..size]
    };
    (0..data.len() / size).flat_map(element).copied().collect()
}

fn encode(array: &HostArray) -> Result<Vec<u8>, String> {
    let dtype =
        array.dtype.as_scalar().ok_or_else(|| format!("{} is not a plain number", array.dtype))?;
    let shape: String = array.shape.iter().map(|length| format!("{length}, ")).collect();
    let header =
        format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({shape})}}", type_code(dtype));
    // The elements start on a multiple of 64 bytes, after 10 of prefix and a line end.
    let header =
        format!("{header:width$}\n", width = (header.len() + 11).next_multiple_of(64) - 11);
    Ok([MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &array.bytes]
        .concat())
}

/// numpy saves the `bfloat16` of ml_dtypes as two bytes of no type.
fn type_code(scalar: Scalar) -> String {
    let kind = if scalar == Scalar::BFloat16 { "V" } else { &scalar.name()[..1] };
    format!("{kind}{}", scalar.size())
}

#[cfg(test)]
mod tests {
    use warpwright_ir::Constant;

    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_comes_back_as_it_was_written() {
        for dtype in Scalar::ALL {
            let array =
                HostArray::from_fn(dtype, &[2, 3], |position| Constant::Int(position as i64));
            assert_eq!(decode(&encode(&array).unwrap()), Ok(array));
        }
    }

    #[test]
    fn big_endian_columns_become_little_endian_rows() {
        let header = "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }";
        let array = decode(&file(header, &[0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5]));
        assert_eq!(
            array,
            Ok(HostArray::from_fn(Scalar::UInt16, &[2, 3], |position| Constant::Int(
                position as i64
            )))
        );
    }

    #[test]
    fn a_cut_file_is_refused() {
        let error =
            decode(&file("{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }", &[0; 8]));
        assert_eq!(error, Err("8 bytes are not a float32 array of shape [3]".into()));
    }
}
