//! Large allocations that fail with an error, where the allocator would abort the process or the
//! operating system would kill it later.

use std::fs::read_to_string;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};

use bytemuck::Zeroable;

use crate::runtime::error::{Error, Result};
use crate::runtime::parallel;

/// Requests below this are not worth the system calls that a check takes.
const UNCHECKED_BYTES: f64 = (64 << 20) as f64;

/// Refuses a job whose `bytes` cannot be had now. `what` completes "… needs 3 GB of memory".
///
/// The size is a float so that callers can multiply dimensions without overflow.
pub fn ensure(bytes: f64, what: &str) -> Result<()> {
    if bytes < UNCHECKED_BYTES {
        return Ok(());
    }
    let free = available(Path::new("/"));
    // The reservation touches no page; it meets the limits that `available` does not see.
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

/// A buffer that parallel tasks write, each the next piece of its own length; and what they return.
///
/// Each task zeroes its own piece. `zeros` does that on one thread, if the allocator reuses memory.
pub fn filled<I: Send, T: Zeroable + Send, R: Send>(
    tasks: impl IntoIterator<Item = (I, usize)>,
    what: &str,
    work: impl Fn(I, &mut [T]) -> Result<R> + Sync,
) -> Result<(Vec<T>, Vec<R>)> {
    let mut buffer = Vec::new();
    extend(&mut buffer, tasks, what, work).map(|results| (buffer, results))
}

/// Does the same at the end of a `buffer`.
pub fn extend<I: Send, T: Zeroable + Send, R: Send>(
    buffer: &mut Vec<T>,
    tasks: impl IntoIterator<Item = (I, usize)>,
    what: &str,
    work: impl Fn(I, &mut [T]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (tasks, lengths): (Vec<I>, Vec<usize>) = tasks.into_iter().unzip();
    let len = buffer.len() + lengths.iter().sum::<usize>();
    if buffer.capacity() < len {
        reserve(buffer, len, what)?;
    }
    let pieces = parallel::split(buffer.spare_capacity_mut(), lengths);
    let results = parallel::map(tasks.into_iter().zip(pieces), |(task, piece)| {
        piece.fill_with(MaybeUninit::zeroed);
        // SAFETY: the piece is all zeros, and those are a value of a `Zeroable` type.
        work(task, unsafe { &mut *(std::ptr::from_mut(piece) as *mut [T]) })
    })?;
    // SAFETY: `map` has run every task, and their pieces reach from the old end to `len`.
    unsafe { buffer.set_len(len) };
    Ok(results)
}

/// Gives a buffer room for `len` values in all.
pub fn reserve<T>(buffer: &mut Vec<T>, len: usize, what: &str) -> Result<()> {
    let bytes = len as f64 * size_of::<T>() as f64;
    ensure(bytes, what)?;
    let more = len.saturating_sub(buffer.len());
    buffer.try_reserve(more).map_err(|_| refusal(bytes, what, None))?;
    prefer_huge_pages(buffer.spare_capacity_mut());
    Ok(())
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

/// Bytes that the machine, the process's limits and its control groups can still give, where Linux
/// tells.
///
/// `root` is the directory that holds `proc` and `sys`. A limit binds all the groups below it, so
/// each group from the process's own up to the top counts. In a container, whose own group is
/// mounted as the top, the lower directories are absent.
fn available(root: &Path) -> Option<f64> {
    let field = |path: PathBuf, name: &str| -> Option<f64> {
        let text = read_to_string(path).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse().ok()
    };
    let mut free = vec![field(root.join("proc/meminfo"), "MemAvailable:").map(|kib| kib * 1024.0)];
    free.extend([("Max address space", "VmSize:"), ("Max data size", "VmData:")].map(
        |(limit, used)| {
            let used = field(root.join("proc/self/status"), used)? * 1024.0;
            Some((field(root.join("proc/self/limits"), limit)? - used).max(0.0))
        },
    ));
    for line in read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let (mount, limit, used) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max", "anon "),
            _ if controllers.split(',').any(|controller| controller == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ")
            }
            _ => continue,
        };
        free.extend(Path::new(group.trim_start_matches('/')).ancestors().map(|group| {
            let folder = root.join(mount).join(group);
            Some(field(folder.join(limit), "")? - field(folder.join("memory.stat"), used)?)
        }));
    }
    free.into_iter().flatten().reduce(f64::min)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// What is available on a machine with 8,192 bytes free, given the files under `sys/fs/cgroup`.
    fn available_in(membership: &str, groups: &[(&str, &str)]) -> Option<f64> {
        let (process, thread) = (std::process::id(), std::thread::current().id());
        let root = std::env::temp_dir().join(format!("rankmix-{process}-{thread:?}"));
        let write = |path: PathBuf, text: &str| {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        write(root.join("proc/meminfo"), "MemTotal: 16 kB\nMemAvailable: 8 kB\n");
        write(root.join("proc/self/cgroup"), membership);
        groups.iter().for_each(|(path, text)| write(root.join("sys/fs/cgroup").join(path), text));
        let free = available(&root);
        std::fs::remove_dir_all(root).unwrap();
        free
    }

    #[test]
    fn the_tightest_of_the_own_group_and_those_above_it_binds() {
        let groups = [
            ("jobs/memory.max", "5000"),
            ("jobs/memory.stat", "anon_thp 7\nanon 1000"),
            ("jobs/small/memory.max", "900"),
            ("jobs/small/memory.stat", "anon 200"),
            ("jobs/open/memory.max", "max"),
            ("jobs/open/memory.stat", "anon 200"),
        ];
        assert_eq!(available_in("0::/jobs/small\n", &groups), Some(700.0));
        assert_eq!(available_in("0::/jobs/open\n", &groups), Some(4000.0));
        assert_eq!(available_in("0::/elsewhere\n", &groups), Some(8192.0));
    }

    #[test]
    fn the_limit_on_the_address_space_binds_less_what_is_mapped() {
        let status = ("../../../proc/self/status", "VmSize:\t 2 kB\nVmData:\t 1 kB\n");
        let limits =
            "Max data size  unlimited  unlimited  bytes\nMax address space  5000  9000  bytes\n";
        let files = [status, ("../../../proc/self/limits", limits)];
        assert_eq!(available_in("", &files), Some(2952.0));
    }

    #[test]
    fn version_1_is_read_also_where_a_container_sees_its_group_as_the_top() {
        let membership = "5:cpu,cpuacct:/other\n4:memory:/job:7\n0::/\n";
        for folder in ["memory/job:7", "memory"] {
            let limit = format!("{folder}/memory.limit_in_bytes");
            let stat = format!("{folder}/memory.stat");
            let groups = [(&*limit, "3000"), (&*stat, "rss 1\ntotal_rss 500")];
            assert_eq!(available_in(membership, &groups), Some(2500.0));
        }
    }
}
