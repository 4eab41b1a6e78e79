//! Large allocations that fail with an error, where the allocator would abort the process or the
//! operating system would kill it later.

use bytemuck::Zeroable;

use crate::runtime::error::{Error, Result};

/// Requests below this are not worth the system calls that a check takes.
const UNCHECKED_BYTES: f64 = (64 << 20) as f64;

/// Refuses a job whose `bytes` cannot be had now. `what` completes "… needs 3 GB of memory".
///
/// The size is a float so that callers can multiply dimensions without overflow.
pub fn ensure(bytes: f64, what: &str) -> Result<()> {
    if bytes < UNCHECKED_BYTES {
        return Ok(());
    }
    let free = available();
    // The reservation touches no page; it meets address-space limits, which `available` does not see.
    if free.is_some_and(|free| bytes > free)
        || Vec::<u8>::new().try_reserve_exact(bytes as usize).is_err()
    {
        return Err(refusal(bytes, what, free.filter(|&free| bytes > free)));
    }
    Ok(())
}

/// A zeroed `rows × columns` buffer whose pages are first touched by whoever fills them.
pub fn zeros<T: Zeroable>(rows: usize, columns: usize, what: &str) -> Result<Vec<T>> {
    let bytes = rows as f64 * columns as f64 * size_of::<T>() as f64;
    ensure(bytes, what)?;
    let mut buffer = rows
        .checked_mul(columns)
        .and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok())
        .ok_or_else(|| refusal(bytes, what, None))?;
    prefer_huge_pages(&mut buffer);
    Ok(buffer)
}

fn refusal(bytes: f64, what: &str, free: Option<f64>) -> Error {
    let have = match free {
        Some(free) => format!("only {:.1} GB is free", free / 1e9),
        None => "the system will not grant that".to_owned(),
    };
    Error::Invalid(format!(
        "{what} needs {:.1} GB of memory, and {have}; ask for less at a time",
        bytes / 1e9
    ))
}

/// Bytes that the machine and the process's control group can still give, where Linux tells.
fn available() -> Option<f64> {
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let field = |path: &str, name: &str| -> Option<f64> {
        let text = read(path)?;
        let line = text.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse().ok()
    };
    let machine = field("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024.0);
    let group = |limit: &str, stat: &str, used: &str| Some(field(limit, "")? - field(stat, used)?);
    let v2 = group("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon ");
    let v1 = group(
        "/sys/fs/cgroup/memory/memory.limit_in_bytes",
        "/sys/fs/cgroup/memory/memory.stat",
        "total_rss ",
    );
    [machine, v2, v1].into_iter().flatten().reduce(f64::min)
}

/// Page faults on 4 kB pages cost more than most kernels do, so ask for 2 MB ones, as numpy does.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages<T>(buffer: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes = size_of_val(buffer);
    if bytes >= 2 * HUGE_PAGE {
        let start = buffer.as_mut_ptr().cast::<u8>();
        let skip = start.align_offset(HUGE_PAGE);
        let whole = (bytes - skip) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside `buffer`, and MADV_HUGEPAGE changes no byte of it.
        unsafe { libc::madvise(start.add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages<T>(_buffer: &mut [T]) {}
