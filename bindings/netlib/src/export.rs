//! The macros that make functions of signatures. An argument's name decides its type and its field.

/// Exports each routine in each of its precisions, through each of the interfaces in brackets.
macro_rules! export {
    (@one [$($interface:ident)*] $routine:ident $signature:tt $name:ident $element:ty) => {
        const _: () = {
            type T = $element;
            #[allow(dead_code)]
            type R = <T as Element>::Real;
            $($interface!($routine $name $signature);)*
        };
    };
    ($interfaces:tt $($routine:ident $signature:tt { $($name:ident: $element:ty),* })*) => {
        $($(export!(@one $interfaces $routine $signature $name $element);)*)*
    };
}

/// The lengths of strings, which Fortran passes last, are never read.
macro_rules! fortran {
    ($routine:ident $name:ident ($($argument:ident)* $(-> $result:ty)?)) => {
        function!(
            concat!(stringify!($name), "_"), fortran, errors::in_fortran, $routine $name
            ($($argument)*) $(Fortran to_fortran $result)?
        );
    };
}

macro_rules! cblas {
    ($routine:ident $name:ident ($($argument:ident)* $(-> $result:ty)?)) => {
        function!(
            concat!("cblas_", stringify!($name)), cblas, errors::in_cblas, $routine $name
            ($($argument)*) $(Cblas to_cblas $result)?
        );
    };
}

macro_rules! cblas_with_order {
    ($routine:ident $name:ident ($($argument:ident)*)) => {
        cblas!($routine $name (order $($argument)*));
    };
}

/// One function. It tries the short way, and leaves all else to another, whose stack frame that is spared.
/// `$report` takes its failure.
macro_rules! function {
    (
        $symbol:expr, $interface:ident, $report:path, $routine:ident $name:ident
        ($($argument:ident)*) $($returned:ident $convert:ident $result:ty)?
    ) => {
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn $interface(
            $($argument: parameter_type!($interface $argument)),*
        ) $(-> <$result as Returned>::$returned)? {
            #[inline(never)]
            unsafe extern "C" fn in_general(
                $($argument: parameter_type!($interface $argument)),*
            ) $(-> <$result as Returned>::$returned)? {
                let (outcome, result) = attempt!(device::run, $routine ($($argument)*) $($convert $result)?);
                if let Err(failure) = outcome {
                    $report(stringify!($name), Routine::$routine, failure);
                }
                result
            }

            if Routine::$routine.level() == 1 && let (Ok(true), result) =
                attempt!(device::run_at_once, $routine ($($argument)*) $($convert $result)?)
            {
                return result;
            }
            // SAFETY: the caller passes what netlib asks for.
            unsafe { in_general($($argument),*) }
        }
    };
}

/// What `$run` makes of the call with these arguments, and the function's result.
macro_rules! attempt {
    ($run:path, $routine:ident ($($argument:ident)*) $($convert:ident $result:ty)?) => {{
        let mut call = Call::new(Routine::$routine, T::PRECISION);
        $(
            let mut result = Apart(<$result>::default());
            call.result = Operand::at(&raw mut result.0, 1);
        )?
        // SAFETY: the caller passes what netlib asks for.
        #[allow(unused_labels)]
        let outcome = 'call: { unsafe {
            $(store!(call, $argument, $argument, 'call);)*
            $run(&call).map_err(errors::Failure::Call)
        } };
        (outcome, { $(<$result>::$convert(result.0))? })
    }};
}

#[rustfmt::skip]
macro_rules! parameter_type {
    (fortran option) => { ByAddress<Letter> };
    (cblas option) => { Code };
    (fortran value $type:ty) => { ByAddress<$type> };
    (cblas value $type:ty) => { $type };
    (fortran factor) => { ByAddress<T> };
    (cblas factor) => { <T as Element>::CblasFactor };

    ($interface:ident order) => { parameter_type!($interface option) };
    ($interface:ident transa) => { parameter_type!($interface option) };
    ($interface:ident transb) => { parameter_type!($interface option) };
    ($interface:ident side) => { parameter_type!($interface option) };
    ($interface:ident uplo) => { parameter_type!($interface option) };
    ($interface:ident diag) => { parameter_type!($interface option) };
    ($interface:ident alpha) => { parameter_type!($interface factor) };
    ($interface:ident beta) => { parameter_type!($interface factor) };
    ($interface:ident real_alpha) => { parameter_type!($interface value R) };
    ($interface:ident real_beta) => { parameter_type!($interface value R) };
    ($interface:ident y1) => { parameter_type!($interface value R) };
    ($interface:ident a) => { *mut T };
    ($interface:ident b) => { *mut T };
    ($interface:ident c) => { *mut T };
    ($interface:ident x) => { *mut T };
    ($interface:ident y) => { *mut T };
    ($interface:ident result) => { *mut T };
    ($interface:ident $size:ident) => { parameter_type!($interface value std::ffi::c_int) };
}

/// Puts an argument into `$call`. An option without a meaning leaves the block `$exit`.
#[rustfmt::skip]
macro_rules! store {
    (@option $place:expr, $name:ident, $value:ident, $exit:lifetime) => {
        $place = match $value.read() {
            Some(option) => option,
            None => break $exit Err(errors::Failure::Option(stringify!($name))),
        }
    };
    (@array $operand:expr, $value:expr) => { $operand = Operand::at($value, 1) };

    ($call:ident, order, $value:ident, $exit:lifetime) => { store!(@option $call.order, order, $value, $exit) };
    ($call:ident, transa, $value:ident, $exit:lifetime) => { store!(@option $call.transa, transa, $value, $exit) };
    ($call:ident, transb, $value:ident, $exit:lifetime) => { store!(@option $call.transb, transb, $value, $exit) };
    ($call:ident, side, $value:ident, $exit:lifetime) => { store!(@option $call.side, side, $value, $exit) };
    ($call:ident, uplo, $value:ident, $exit:lifetime) => { store!(@option $call.uplo, uplo, $value, $exit) };
    ($call:ident, diag, $value:ident, $exit:lifetime) => { store!(@option $call.diag, diag, $value, $exit) };
    ($call:ident, $name:ident, $value:ident, $exit:lifetime) => { store!($call, $name, $value) };

    ($call:ident, a, $value:ident) => { store!(@array $call.a, $value) };
    ($call:ident, b, $value:ident) => { store!(@array $call.b, $value) };
    ($call:ident, c, $value:ident) => { store!(@array $call.c, $value) };
    ($call:ident, x, $value:ident) => { store!(@array $call.x, $value) };
    ($call:ident, y, $value:ident) => { store!(@array $call.y, $value) };
    ($call:ident, result, $value:ident) => { store!(@array $call.result, $value) };
    ($call:ident, y1, $value:ident) => { let y1: R = $value.read(); store!(@array $call.y, &raw const y1) };
    ($call:ident, lda, $value:ident) => { $call.a.stride = $value.read() };
    ($call:ident, ldb, $value:ident) => { $call.b.stride = $value.read() };
    ($call:ident, ldc, $value:ident) => { $call.c.stride = $value.read() };
    ($call:ident, incx, $value:ident) => { $call.x.stride = $value.read() };
    ($call:ident, incy, $value:ident) => { $call.y.stride = $value.read() };
    ($call:ident, stridea, $value:ident) => { $call.a.batch_stride = $value.read() };
    ($call:ident, strideb, $value:ident) => { $call.b.batch_stride = $value.read() };
    ($call:ident, stridec, $value:ident) => { $call.c.batch_stride = $value.read() };
    ($call:ident, alpha, $value:ident) => { $call.alpha = T::widen($value.read()) };
    ($call:ident, beta, $value:ident) => { $call.beta = T::widen($value.read()) };
    ($call:ident, real_alpha, $value:ident) => { $call.alpha = R::widen($value.read()) };
    ($call:ident, real_beta, $value:ident) => { $call.beta = R::widen($value.read()) };
    ($call:ident, $size:ident, $value:ident) => { $call.$size = $value.read() };
}
