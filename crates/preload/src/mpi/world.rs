//! Asks MPI for the rank. `MPI_COMM_WORLD` differs between libraries and a wrong handle kills the
//! job, so only a library that identifies itself is asked.

use std::ffi::{CStr, c_int};

use perfsuite_collector::environment::Placement;

use crate::linking::objects::{self, Object};
use crate::linking::{Arguments, symbol};

const STANDARD_ABI_WORLD: usize = 0x101;
const MPICH_WORLD: usize = 0x4400_0000;

/// How the version strings of the libraries with MPICH's ABI begin.
const MPICH_FAMILY: [&str; 4] = ["MPICH", "MVAPICH", "Intel(R) MPI", "MPI VERSION    : CRAY MPICH"];

/// Twice the largest `MPI_MAX_LIBRARY_VERSION_STRING`, which is MPICH's.
const VERSION_BYTES: usize = 16 * 1024;

/// `init` is the library's `PMPI_Init`, which has succeeded.
pub fn placement(init: usize) -> Option<Placement> {
    let library = objects::containing(init)?;
    let world = world_handle(&library)?;
    let ask = |function| {
        let mut answer: c_int = -1;
        // SAFETY: both functions take a communicator and a place for an int.
        unsafe { call(&library, function, world, (&raw mut answer).expose_provenance())? };
        u32::try_from(answer).ok()
    };
    Some(Placement {
        rank: Some(ask(c"PMPI_Comm_rank")?),
        world_size: Some(ask(c"PMPI_Comm_size")?),
    })
}

fn world_handle(library: &Object) -> Option<usize> {
    let (mut major, mut minor, mut length): (c_int, c_int, c_int) = (0, 0, 0);
    let mut version = vec![0_u8; VERSION_BYTES];
    let place = |number: &mut c_int| std::ptr::from_mut(number).expose_provenance();
    // SAFETY: one takes places for two ints, the other for a string of the longest length and an int.
    unsafe {
        call(library, c"PMPI_Abi_get_version", place(&mut major), place(&mut minor));
        call(
            library,
            c"PMPI_Get_library_version",
            version.as_mut_ptr().expose_provenance(),
            place(&mut length),
        )?;
    }
    if major >= 1 {
        return Some(STANDARD_ABI_WORLD);
    }
    // An executable that names the object has its own copy, which is the one in use.
    let name = c"ompi_mpi_comm_world";
    match symbol(libc::RTLD_DEFAULT, name).or_else(|| library.symbol(name)) {
        Some(world) => version.starts_with(b"Open MPI").then_some(world),
        None => MPICH_FAMILY
            .iter()
            .any(|name| version.starts_with(name.as_bytes()))
            .then_some(MPICH_WORLD),
    }
}

/// `None` if the function is missing or fails.
///
/// # Safety
/// It must take these two arguments.
unsafe fn call(library: &Object, function: &CStr, first: usize, second: usize) -> Option<()> {
    let mut arguments = Arguments(Default::default());
    arguments.0[..2].copy_from_slice(&[first, second]);
    // SAFETY: the caller vouches for the arguments.
    (unsafe { arguments.pass_to(library.symbol(function)?) } as c_int == 0).then_some(())
}
