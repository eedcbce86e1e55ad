//! An array that stays on a device between calls.

use std::sync::Arc;

use warpwright_ir::{HostArray, Result, Type};

use super::wrong_value;
use crate::device::{Address, Buffer, Device, Queue};

/// A dense array in C order, in the memory of one device.
pub struct DeviceArray {
    device: Arc<dyn Device>,
    buffer: Buffer,
    dtype: Type,
    shape: Vec<usize>,
}

impl DeviceArray {
    /// Copies `array` to `device`.
    pub fn from_host(device: &Arc<dyn Device>, array: &HostArray) -> Result<Self> {
        check_length(array.dtype, &array.shape, array.bytes.len())?;
        let queue = &mut Queue::default();
        let buffer = device.allocate(queue, array.bytes.len())?;
        // SAFETY: the buffer has the array's size.
        unsafe { device.upload(queue, buffer.address(), &array.bytes) }?;
        Ok(Self { device: device.clone(), buffer, dtype: array.dtype, shape: array.shape.clone() })
    }

    /// Waits for the calls so far, and copies it to the host.
    pub fn to_host(&self) -> Result<HostArray> {
        let mut bytes = vec![0; self.buffer.bytes()];
        // SAFETY: the bytes have the buffer's size.
        unsafe { self.device.download(&mut Queue::default(), &mut bytes, self.buffer.address()) }?;
        Ok(HostArray { dtype: self.dtype, shape: self.shape.clone(), bytes })
    }

    /// Its elements' type.
    pub fn dtype(&self) -> Type {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its address, if `device` can use it.
    pub fn address_on(&self, device: &Arc<dyn Device>) -> Option<Address> {
        let on_host =
            |device: &Arc<dyn Device>| device.info().kind == crate::device::DeviceKind::Cpu;
        (Arc::ptr_eq(device, &self.device) || on_host(device) && on_host(&self.device))
            .then(|| self.buffer.address())
    }
}

/// The size of a dense array, if it can exist.
pub(super) fn dense_bytes(dtype: Type, shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(dtype.size()?, |bytes, &length| {
        bytes.checked_mul(length).filter(|_| length <= isize::MAX as usize)
    })
}

pub(super) fn check_length(dtype: Type, shape: &[usize], bytes: usize) -> Result<()> {
    if dense_bytes(dtype, shape) == Some(bytes) {
        return Ok(());
    }
    Err(wrong_value(format!("{bytes} bytes are not an array of {dtype} with the shape {shape:?}")))
}
