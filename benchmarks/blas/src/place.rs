//! A device with one queue, and both libraries on it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use warpwright_blas::{Argument, Blas, Call, Queue, Routine, Slot};
use warpwright_runtime::device::Buffer;
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::{Device, DeviceKind};

use crate::foreign::Library;
use crate::interfaces::Interface;
use crate::{Options, Result};

/// Enough for clBLAS's scratch at the default sizes.
const SCRATCH_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Side {
    Ours,
    Peer,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Ours, Side::Peer];
}

/// Makes a call so many times, without waiting for it.
pub type Repeat<'a> = Box<dyn FnMut(u64) + 'a>;

pub struct Place {
    blas: Blas,
    /// The `cl_command_queue` or the `CUstream`.
    queue: usize,
    /// The C library of each side. Without ours, or for a routine that it lacks, the crate is called.
    libraries: [Option<(Library, Interface)>; 2],
    cuda: Option<Library>,
    _scratch: Option<Buffer>,
}

impl Place {
    pub fn open(options: &Options) -> Result<Place> {
        let blas = Blas::open(&options.device)?;
        let mut place = Place { blas, queue: 0, libraries: [None; 2], cuda: None, _scratch: None };
        let number = options.device.split_once(':').map_or(Ok(0), |(_, number)| number.parse())?;
        let (libs, peer) = (options.libs.as_deref(), options.peer.clone());
        match place.device().info().kind {
            DeviceKind::Cpu => place.load_on_cpu(libs, peer.map_or_else(find_openblas, Ok)?),
            DeviceKind::OpenCl => {
                place.load_on_opencl(number, libs, peer.unwrap_or("libclblast.so.1".into()))
            }
            DeviceKind::Cuda => {
                place.load_on_cuda(number, peer.unwrap_or("libcublas.so.13".into()))
            }
        }?;
        Ok(place)
    }

    fn load_on_cpu(&mut self, libs: Option<&Path>, peer: PathBuf) -> Result {
        let ours = libs.map(|libs| Library::open(libs.join("libblas.so.3"))).transpose()?;
        let peer = Library::open(peer)?;
        let prefix = if peer.function("scipy_sgemm_").is_some() { "scipy_" } else { "" };
        self.libraries = [
            ours.map(|ours| (ours, Interface::Fortran { prefix: "" })),
            Some((peer, Interface::Fortran { prefix })),
        ];
        Ok(())
    }

    fn load_on_opencl(&mut self, number: usize, libs: Option<&Path>, peer: PathBuf) -> Result {
        let (context, device) = OpenCl::open(number)?.place();
        // SAFETY: the device belongs to the context.
        let queue = unsafe { cl3::command_queue::create_command_queue(context, device, 0) };
        let queue = queue.map_err(|status| format!("clCreateCommandQueue gave {status}"))? as usize;
        self.queue = queue;
        self.libraries[1] = Some((Library::open(peer)?, Interface::Clblast { queue }));
        if let Some(libs) = libs {
            let ours = Library::open(libs.join("libclBLAS.so.2"))?;
            // SAFETY: it takes no arguments.
            unsafe { ours.call("clblasSetup", &[]) }?;
            let bytes = SCRATCH_BYTES.min(self.device().info().limits.allocation_bytes as usize);
            let buffer = self._scratch.insert(self.device().allocate(&mut self.queue(), bytes)?);
            let scratch = buffer.address().handle();
            self.libraries[0] = Some((ours, Interface::Clblas { queue, scratch }));
        }
        Ok(())
    }

    fn load_on_cuda(&mut self, number: usize, peer: PathBuf) -> Result {
        let (cuda, cublas) = (Library::open("libcuda.so.1")?, Library::open(peer)?);
        let (mut context, mut handle) = (0, 0);
        // SAFETY: these are the functions' arguments.
        unsafe {
            cuda.call("cuDevicePrimaryCtxRetain", &[&raw mut context as usize, number])?;
            cuda.call("cuCtxSetCurrent", &[context])?;
            cuda.call("cuStreamCreate", &[&raw mut self.queue as usize, 1])?;
            cublas.call("cublasCreate_v2", &[&raw mut handle as usize])?;
            cublas.call("cublasSetStream_v2", &[handle, self.queue])?;
        }
        (self.cuda, self.libraries[1]) = (Some(cuda), Some((cublas, Interface::Cublas { handle })));
        Ok(())
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        self.blas.device()
    }

    pub fn queue(&self) -> Queue {
        // SAFETY: the handle is null or the device's, and is never released.
        unsafe { Queue::foreign(self.queue as _) }
    }

    pub fn finish(&self) -> Result {
        Ok(self.device().finish(&mut self.queue())?)
    }

    pub fn peer_name(&self) -> &'static str {
        match self.device().info().kind {
            DeviceKind::Cpu => "OpenBLAS",
            DeviceKind::OpenCl => "CLBlast",
            DeviceKind::Cuda => "cuBLAS",
        }
    }

    /// Whether all results of `call` end up in memory, in netlib's form. CLBlast counts places from 0.
    pub fn has_comparable_results(&self, side: Side, call: &Call) -> bool {
        !self.libraries[side as usize].is_some_and(|(_, interface)| {
            interface.returns_result(call)
                || matches!((interface, call.routine), (Interface::Clblast { .. }, Routine::Iamax))
        })
    }

    /// Makes `call` once, and returns the way to repeat it. There is none if the peer lacks or refuses it.
    pub fn start(&self, side: Side, call: &Call) -> Result<Option<Repeat<'_>>> {
        // OpenBLAS 0.3.31 takes the strides of a complex batch wrongly.
        let is_on_cpu = self.device().info().kind == DeviceKind::Cpu;
        if side == Side::Peer && is_on_cpu && call.batch > 1 && call.precision.is_complex() {
            return self.start_one_by_one(call);
        }
        let found = self.libraries[side as usize].and_then(|(library, interface)| {
            Some((library, interface, interface.invocation(library, call)?))
        });
        let Some((library, interface, invocation)) = found else {
            return (side == Side::Ours).then(|| self.start_in_crate(*call)).transpose();
        };
        // SAFETY: the invocation follows the library's interface, and the operands have the call's sizes.
        unsafe {
            if let Interface::Cublas { handle } = interface {
                let on_device =
                    call.routine.position(Argument::Alpha).is_none() || call.writes(Slot::Result);
                library.call("cublasSetPointerMode_v2", &[handle, on_device.into()])?;
            }
            match (invocation.repeat(1), interface, side) {
                (0, ..) | (_, Interface::Fortran { .. }, _) => {
                    Ok(Some(Box::new(move |count| _ = invocation.repeat(count))))
                }
                (_, _, Side::Peer) => Ok(None),
                (status, ..) => Err(format!("{call} failed with status {status}").into()),
            }
        }
    }

    fn start_one_by_one(&self, batch: &Call) -> Result<Option<Repeat<'_>>> {
        let product = |place: i64| {
            let mut call = Call { routine: Routine::Gemm, batch: 1, ..*batch };
            for operand in [&mut call.a, &mut call.b, &mut call.c] {
                let elements = (place * operand.batch_stride) as isize;
                operand.address =
                    operand.address.shifted(elements * batch.precision.bytes() as isize);
            }
            self.start(Side::Peer, &call)
        };
        let products: Option<Vec<_>> = (0..batch.batch).map(product).collect::<Result<_>>()?;
        Ok(products.map(|mut all| -> Repeat {
            Box::new(move |count| (0..count).for_each(|_| all.iter_mut().for_each(|it| it(1))))
        }))
    }

    fn start_in_crate(&self, call: Call) -> Result<Repeat<'_>> {
        // SAFETY: the operands have the call's sizes.
        let run = move || unsafe { self.blas.enqueue(&call, &mut self.queue()) };
        run()?;
        Ok(Box::new(move |count| (0..count).for_each(|_| run().expect("it has run before"))))
    }

    /// The seconds from the start of `work` to the end of all that it has queued.
    pub fn time(&self, work: &mut dyn FnMut(), replay: bool) -> Result<f64> {
        if let Some(cuda) = self.cuda.filter(|_| replay) {
            return self.time_as_graph(cuda, work);
        }
        self.finish()?;
        let start = Instant::now();
        work();
        self.finish()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn time_as_graph(&self, cuda: Library, work: &mut dyn FnMut()) -> Result<f64> {
        const RELAXED: usize = 2;
        let (mut graph, mut executable) = (0, 0);
        // SAFETY: these are the functions' arguments.
        unsafe {
            cuda.call("cuStreamBeginCapture_v2", &[self.queue, RELAXED])?;
            work();
            cuda.call("cuStreamEndCapture", &[self.queue, &raw mut graph as usize])?;
            cuda.call("cuGraphInstantiateWithFlags", &[&raw mut executable as usize, graph, 0])?;
            let launch = || cuda.call("cuGraphLaunch", &[executable, self.queue]);
            launch()?;
            let seconds = self.time(&mut || launch().expect("it has run before"), false)?;
            cuda.call("cuGraphExecDestroy", &[executable])?;
            cuda.call("cuGraphDestroy", &[graph])?;
            Ok(seconds)
        }
    }
}

fn find_openblas() -> Result<PathBuf> {
    let script = "import scipy_openblas32 as it; print(it.get_lib_dir(), end='')";
    let found = Command::new("python3").args(["-c", script]).output()?;
    if !found.status.success() {
        return Err("install scipy-openblas32 with pip, or name an OpenBLAS with --peer".into());
    }
    Ok(Path::new(&String::from_utf8(found.stdout)?).join("libscipy_openblas.so"))
}
