//! The value of one parameter, where a launch can point to it.

use std::ptr;

use warpwright_ir::{Constant, Result, Scalar};
use warpwright_lower::Parameter;

use super::{wrong_type, wrong_value};
use crate::device::Address;

/// Room for a number or a handle. Cells are written in place, since a launch reads them at once.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub(super) struct Cell {
    bytes: [u8; 16],
    /// The address of a value that is held elsewhere, or zero.
    elsewhere: usize,
    /// Whether it holds a pointer, and not a `cl_mem` or a number.
    pub(super) is_pointer: bool,
}

impl Cell {
    /// Holds `value` as the parameter's type, unless that would change it by more than rounding.
    #[inline]
    pub(super) fn set_argument(&mut self, parameter: &Parameter, value: Constant) -> Result<()> {
        let Parameter { name, ty, .. } = *parameter;
        let wrong_kind = || wrong_type(format!("`{name}` is {value}, but the kernel takes {ty}"));
        let scalar = ty.as_scalar().ok_or_else(wrong_kind)?;
        match (scalar.limits(), value.as_integer()) {
            (Some((least, most)), Some(whole)) if !(least..=most).contains(&whole) => {
                return Err(wrong_value(format!(
                    "`{name}` is {whole}, which does not fit its type {ty}"
                )));
            }
            (Some(_), None) => return Err(wrong_kind()),
            _ if matches!(value, Constant::Complex(..)) && !scalar.is_complex() => {
                return Err(wrong_kind());
            }
            _ => self.set_number(scalar, value),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set_number(&mut self, scalar: Scalar, value: Constant) {
        value.write_bytes(scalar, &mut self.bytes[..scalar.size()]);
    }

    #[inline]
    pub(super) fn set_memory(&mut self, address: Address) {
        if let Some(word) = self.bytes.first_chunk_mut() {
            *word = address.handle().to_ne_bytes();
        }
        self.is_pointer = matches!(address, Address::Pointer(_));
    }

    /// The pointer or the `cl_mem` that it holds.
    pub(super) fn memory(&self) -> usize {
        self.bytes.first_chunk().map_or(0, |word| usize::from_ne_bytes(*word))
    }

    /// Stands for a struct or a vector at `address`.
    pub(super) fn refer_to(&mut self, address: usize) {
        self.elsewhere = address;
    }

    /// The address of the value.
    #[inline]
    pub(super) fn address(&self) -> usize {
        if self.elsewhere == 0 { ptr::from_ref(&self.bytes) as usize } else { self.elsewhere }
    }
}
