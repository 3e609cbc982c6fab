//! Entry points that stand in for any function whose arguments are integers and pointers.
//!
//! They need no header, so one build serves every MPI. An entry point passes its number to its
//! family's dispatcher, which saves the argument registers and calls a Rust handler.

use std::ptr::NonNull;

/// `MPI_Rget_accumulate` has 13 parameters. Words past the real arguments are the caller's own
/// frame: they are read, passed on and ignored.
const MOST_ARGUMENTS: usize = 14;

#[cfg(target_arch = "x86_64")]
mod frame {
    /// Six saved registers, the return address, then the arguments on the stack.
    pub const IN_REGISTERS: usize = 6;
    pub const RETURN_ADDRESS: isize = 6;
    pub const GAP: usize = 1;
}

#[cfg(target_arch = "aarch64")]
mod frame {
    /// The return address, eight saved registers, then the arguments on the stack.
    pub const IN_REGISTERS: usize = 8;
    pub const RETURN_ADDRESS: isize = -1;
    pub const GAP: usize = 0;
}

/// A call in progress: it points to the first saved register. Only a dispatcher makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call(NonNull<usize>);

#[derive(Clone, Copy)]
pub struct Arguments(pub [usize; MOST_ARGUMENTS]);

impl Call {
    #[inline(always)]
    pub fn return_address(self) -> usize {
        // SAFETY: the dispatcher's frame is alive, and has this layout.
        unsafe { self.0.offset(frame::RETURN_ADDRESS).read() }
    }

    #[inline(always)]
    pub fn arguments(self) -> Arguments {
        Arguments(std::array::from_fn(|index| {
            let gap = if index < frame::IN_REGISTERS { 0 } else { frame::GAP };
            // SAFETY: as above, and the stack holds the callers' frames beyond the last argument.
            unsafe { self.0.add(index + gap).read_volatile() }
        }))
    }

    /// Lends all the arguments of a variadic call as one array.
    ///
    /// # Safety
    /// `work` must not unwind, since on x86-64 the array lies over the return address meanwhile.
    pub unsafe fn with_all_arguments<T>(self, work: impl FnOnce(*const usize) -> T) -> T {
        let return_address = self.return_address();
        // SAFETY: the words that move are the dispatcher's own, and the one overwritten is put back.
        unsafe {
            let first = self.0.add(frame::GAP);
            self.0.copy_to(first, frame::IN_REGISTERS);
            let result = work(first.as_ptr());
            self.0.offset(frame::RETURN_ADDRESS).write_volatile(return_address);
            result
        }
    }
}

impl Arguments {
    /// # Safety
    /// `function` must accept these arguments.
    #[inline(always)]
    pub unsafe fn pass_to(self, function: usize) -> usize {
        type W = usize;
        type Any = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = self.0;
        // SAFETY: in both ABIs each such argument takes one word, and the caller pops those left over.
        unsafe {
            std::mem::transmute::<usize, Any>(function)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
        }
    }
}

/// Defines `$name`, which calls `unsafe extern "C-unwind" fn $handler(Call, number: usize) -> usize`.
macro_rules! dispatcher {
    ($name:ident => $handler:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 56",
                ".cfi_adjust_cfa_offset 56",
                "mov [rsp + 8], rdi",
                "mov [rsp + 16], rsi",
                "mov [rsp + 24], rdx",
                "mov [rsp + 32], rcx",
                "mov [rsp + 40], r8",
                "mov [rsp + 48], r9",
                "lea rdi, [rsp + 8]",
                "mov esi, r11d",
                "call {handler}",
                "add rsp, 56",
                ".cfi_adjust_cfa_offset -56",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-80]!",
                ".cfi_def_cfa_offset 80",
                ".cfi_offset x29, -80",
                ".cfi_offset x30, -72",
                "mov x29, sp",
                "stp x0, x1, [sp, #16]",
                "stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]",
                "stp x6, x7, [sp, #64]",
                "add x0, sp, #16",
                "mov x1, x9",
                "bl {handler}",
                "ldp x29, x30, [sp], #80",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            );
        }
    };
}
pub(crate) use dispatcher;

/// Exports `$symbol`, which enters `$dispatcher` with `$number`.
macro_rules! entry_point {
    ($symbol:expr, $number:expr, $dispatcher:path) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!("mov r11d, {}", "jmp {}", const $number, sym $dispatcher);
                #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!("mov x9, #{}", "b {}", const $number, sym $dispatcher);
            }
        };
    };
}
pub(crate) use entry_point;
