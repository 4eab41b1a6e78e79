//! Chooses vector instructions at run time, so that one wheel runs on every CPU.
//!
//! Kernels are plain loops that the compiler vectorises. `dispatch` compiles one copy for each
//! instruction set; this only works if the closure and what it calls are `#[inline(always)]`.
//! Rust never fuses or reorders float operations, so every copy gives the same bits.
//! `RANKMIX_SIMD=avx2` or `off` caps the choice.

#[cfg(all(target_arch = "x86_64", not(target_feature = "avx2")))]
pub use x86::dispatch;

/// Other targets have their vector unit in the baseline, and so has a build for one's own CPU,
/// which therefore compiles each kernel once.
#[cfg(any(not(target_arch = "x86_64"), target_feature = "avx2"))]
#[inline(always)]
pub fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

/// Asks for memory that is about to be written, where the access pattern hides that from the CPU.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    values.chunks((64 / size_of::<T>()).max(1)).for_each(|line| prefetch_at(line.as_ptr(), 0));
}

/// Asks for one value of a table. The pointer is not followed, so the table may be borrowed.
#[inline(always)]
pub fn prefetch_at<T>(table: *const T, index: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch is only a hint, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(table.wrapping_add(index).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (table, index);
}

#[cfg(all(target_arch = "x86_64", not(target_feature = "avx2")))]
mod x86 {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

    const UNKNOWN: u8 = 0;
    const BASELINE: u8 = 1;
    const AVX2: u8 = 2;
    const AVX512: u8 = 3;

    macro_rules! detected {
        ($($feature:tt),+) => { $(std::is_x86_feature_detected!($feature))&&+ };
    }

    /// An atomic and not a `OnceLock`, which a fork could leave locked for ever.
    static LEVEL: AtomicU8 = AtomicU8::new(UNKNOWN);

    #[inline(always)]
    fn level() -> u8 {
        if LEVEL.load(Relaxed) == UNKNOWN {
            detect();
        }
        LEVEL.load(Relaxed)
    }

    #[cold]
    fn detect() {
        let avx2 = detected!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
        let avx512 = detected!("avx512f", "avx512bw", "avx512dq", "avx512vl");
        let level = match std::env::var("RANKMIX_SIMD").as_deref() {
            _ if !avx2 => BASELINE,
            Ok("off") => BASELINE,
            Ok("avx2") => AVX2,
            _ if avx512 => AVX512,
            _ => AVX2,
        };
        LEVEL.store(level, Relaxed);
    }

    #[inline(always)]
    pub fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
        match level() {
            // SAFETY: `level` found on this CPU every feature that the function enables.
            AVX512 => unsafe { with_avx512(kernel) },
            // SAFETY: as above.
            AVX2 => unsafe { with_avx2(kernel) },
            _ => kernel(),
        }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    fn with_avx512<T>(kernel: impl FnOnce() -> T) -> T {
        kernel()
    }
}
