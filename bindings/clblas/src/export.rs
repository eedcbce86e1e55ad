//! The macros that make functions of signatures. An argument's name decides its type and its field.

/// Exports each routine in each of its precisions.
macro_rules! export {
    (@one $routine:ident ($($argument:ident)*) $name:ident $element:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($argument: parameter_type!($argument, $element),)*
            queue_count: cl_uint,
            queues: *const cl_command_queue,
            wait_count: cl_uint,
            wait_list: *const cl_event,
            events: *mut cl_event,
        ) -> Status {
            let describe = |call: &mut Call| {
                $(store!(call, $argument, $argument);)*
                Ok(())
            };
            let wait = WaitList(wait_count, wait_list);
            let call = Call::new(Routine::$routine, <$element>::PRECISION);
            // SAFETY: the caller passes what clBLAS asks for.
            unsafe { calls::run(call, &describe, Queues { count: queue_count, queues, wait, events }) }
        }
    };
    ($($routine:ident $signature:tt { $($name:ident: $element:ty),* })*) => {
        $($(export!(@one $routine $signature $name $element);)*)*
    };
}

#[rustfmt::skip]
macro_rules! parameter_type {
    (order, $element:ty) => { Code };
    (transa, $element:ty) => { Code };
    (transb, $element:ty) => { Code };
    (side, $element:ty) => { Code };
    (uplo, $element:ty) => { Code };
    (diag, $element:ty) => { Code };
    (alpha, $element:ty) => { $element };
    (beta, $element:ty) => { $element };
    (real_alpha, $element:ty) => { <$element as Element>::Real };
    (real_beta, $element:ty) => { <$element as Element>::Real };
    (a, $element:ty) => { cl_mem };
    (b, $element:ty) => { cl_mem };
    (c, $element:ty) => { cl_mem };
    (x, $element:ty) => { cl_mem };
    (y, $element:ty) => { cl_mem };
    (result, $element:ty) => { cl_mem };
    (scratch, $element:ty) => { cl_mem };
    (incx, $element:ty) => { c_int };
    (incy, $element:ty) => { c_int };
    ($size:ident, $element:ty) => { usize };
}

/// Puts an argument into `$call`.
#[rustfmt::skip]
macro_rules! store {
    (@buffer $operand:expr, $value:ident) => {
        $operand.address = Address::Object { handle: $value as usize, offset: 0 }
    };

    ($call:ident, order, $value:ident) => { $call.order = $value.order()? };
    ($call:ident, transa, $value:ident) => { $call.transa = $value.transpose()? };
    ($call:ident, transb, $value:ident) => { $call.transb = $value.transpose()? };
    ($call:ident, side, $value:ident) => { $call.side = $value.side()? };
    ($call:ident, uplo, $value:ident) => { $call.uplo = $value.uplo()? };
    ($call:ident, diag, $value:ident) => { $call.diag = $value.diag()? };
    ($call:ident, alpha, $value:ident) => { $call.alpha = $value.widen() };
    ($call:ident, beta, $value:ident) => { $call.beta = $value.widen() };
    ($call:ident, real_alpha, $value:ident) => { $call.alpha = $value.widen() };
    ($call:ident, real_beta, $value:ident) => { $call.beta = $value.widen() };
    ($call:ident, a, $value:ident) => { store!(@buffer $call.a, $value) };
    ($call:ident, b, $value:ident) => { store!(@buffer $call.b, $value) };
    ($call:ident, c, $value:ident) => { store!(@buffer $call.c, $value) };
    ($call:ident, x, $value:ident) => { store!(@buffer $call.x, $value) };
    ($call:ident, y, $value:ident) => { store!(@buffer $call.y, $value) };
    ($call:ident, result, $value:ident) => { store!(@buffer $call.result, $value) };
    ($call:ident, scratch, $value:ident) => { _ = $value };
    ($call:ident, offa, $value:ident) => { $call.a.offset = $value as u64 };
    ($call:ident, offb, $value:ident) => { $call.b.offset = $value as u64 };
    ($call:ident, offc, $value:ident) => { $call.c.offset = $value as u64 };
    ($call:ident, offx, $value:ident) => { $call.x.offset = $value as u64 };
    ($call:ident, offy, $value:ident) => { $call.y.offset = $value as u64 };
    ($call:ident, offresult, $value:ident) => { $call.result.offset = $value as u64 };
    ($call:ident, lda, $value:ident) => { $call.a.stride = size($value) };
    ($call:ident, ldb, $value:ident) => { $call.b.stride = size($value) };
    ($call:ident, ldc, $value:ident) => { $call.c.stride = size($value) };
    ($call:ident, incx, $value:ident) => { $call.x.stride = $value.into() };
    ($call:ident, incy, $value:ident) => { $call.y.stride = $value.into() };
    ($call:ident, $size:ident, $value:ident) => { $call.$size = size($value) };
}
