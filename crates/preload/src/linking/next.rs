//! The C library's functions behind our hooks, or the next preloaded library's.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use perfsuite_collector::os::KeepErrno;
use perfsuite_collector::os::message::say;

/// Declares the next definitions of functions that every C library has.
macro_rules! next {
    ($($pointer:ident: fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        pub(super) static $pointer: $crate::linking::Next<
            unsafe extern "C-unwind" fn($($parameter),*) -> $result,
        > = $crate::linking::Next::new(concat!(stringify!($name), "\0"));
    )*};
}
pub(crate) use next;

pub struct Next<F> {
    name: &'static CStr,
    address: AtomicUsize,
    signature: PhantomData<F>,
}

impl<F: Copy> Next<F> {
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("not a C string") };
        assert!(size_of::<F>() == size_of::<usize>());
        Self { name, address: AtomicUsize::new(0), signature: PhantomData }
    }

    /// Async-signal-safe from the second call on.
    #[inline]
    pub fn get(&self) -> F {
        let mut address = self.address.load(Relaxed);
        if address == 0 {
            address = symbol(libc::RTLD_NEXT, self.name).unwrap_or_else(|| undefined(self.name));
            self.address.store(address, Relaxed);
        }
        // SAFETY: `next!` makes `F` the type of a pointer to the function of this name.
        unsafe { std::mem::transmute_copy(&address) }
    }
}

/// Ends the program as the loader would have, had our symbol not satisfied it.
#[cold]
pub fn undefined(name: &CStr) -> ! {
    say(format_args!("symbol lookup error: undefined symbol: {}", name.to_string_lossy()));
    loop {
        // SAFETY: the call takes any status.
        unsafe { libc::syscall(libc::SYS_exit_group, 127) };
    }
}

/// `dlsym`, leaving no error for the program's next `dlerror` to find.
pub fn symbol(library: *mut c_void, name: &CStr) -> Option<usize> {
    let _errno = KeepErrno::new();
    // SAFETY: the name is a string, and the handle is a pseudo-handle or an open library's.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        if address.is_null() {
            clear_error();
        }
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

pub fn clear_error() {
    // SAFETY: it has no precondition. The first call reports the error and the second frees it.
    unsafe { [libc::dlerror(), libc::dlerror()] };
}
