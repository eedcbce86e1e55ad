//! The descriptions of arrays from which a kernel copies whole boxes.

use std::any::Any;
use std::ptr;

use cudarc::driver::sys::{
    self as cu, CUtensorMapDataType as DataType, CUtensorMapSwizzle as Swizzle,
};
use warpwright_ir::{Expr, Name};
use warpwright_lower::TileMap;

use super::Cuda;
use super::context::check;
use crate::device::{Device, DeviceError, DeviceResult};

/// A `CUtensorMap`, which a launch passes by value.
#[repr(C, align(128))]
pub struct EncodedMap([u8; 128]);

impl EncodedMap {
    /// The map for the array at `pointer`, whose sizes have these values. An array without elements
    /// gets one that no kernel uses.
    pub fn new(
        device: &dyn Device,
        map: &TileMap,
        pointer: usize,
        value_of: &impl Fn(Name) -> Option<i64>,
    ) -> DeviceResult<EncodedMap> {
        let Some(cuda) = (device as &dyn Any).downcast_ref::<Cuda>() else {
            return Err(DeviceError::Unavailable("only CUDA has tile maps".into()));
        };
        let number = |expr: &Expr| {
            let missing =
                || DeviceError::Unavailable(format!("`{}` has no size {expr}", map.array));
            Ok(expr.evaluate(value_of).ok_or_else(missing)?.max(0) as u64)
        };
        let axes = || map.axes.iter();
        let lengths: Vec<u64> = axes().map(|it| number(&it.length)).collect::<DeviceResult<_>>()?;
        let strides = axes().skip(1).map(|it| Ok(number(&it.stride)? * map.element_bytes as u64));
        let strides: Vec<u64> = strides.chain([Ok(0)]).collect::<DeviceResult<_>>()?;
        let boxes: Vec<u32> = axes().map(|axis| axis.box_length).collect();
        let mut encoded = EncodedMap([0; 128]);
        if lengths.contains(&0) {
            return Ok(encoded);
        }
        if lengths[0] + u64::from(boxes[0]) > i32::MAX as u64 {
            let message = format!("the rows of `{}` are too long for bulk copies", map.array);
            return Err(DeviceError::Limit(message));
        }
        let data_type = match map.element_bytes {
            1 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            4 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
            _ => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT64,
        };
        let _current = cuda.context.enter()?;
        // SAFETY: the map is aligned, each list has an entry for each axis, and the array is not read.
        let status = unsafe {
            cu::cuTensorMapEncodeTiled(
                ptr::from_mut(&mut encoded).cast(),
                data_type,
                lengths.len() as u32,
                pointer as _,
                lengths.as_ptr(),
                strides.as_ptr(),
                boxes.as_ptr(),
                vec![1; lengths.len()].as_ptr(),
                cu::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                if map.is_swizzled {
                    Swizzle::CU_TENSOR_MAP_SWIZZLE_128B
                } else {
                    Swizzle::CU_TENSOR_MAP_SWIZZLE_NONE
                },
                cu::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                cu::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        check("cuTensorMapEncodeTiled", status).map(|()| encoded)
    }
}
