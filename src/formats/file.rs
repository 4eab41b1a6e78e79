//! Loading a large file on all threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::texts::{self, BLOCK};
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel;

/// Fills `output` from the start of a file.
pub fn read(path: &Path, output: &mut [u8]) -> Result<()> {
    parallel::fill(output, 8 * BLOCK, |start, part| {
        let mut read = || -> io::Result<()> {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(start as u64))?;
            file.read_exact(part)
        };
        read().map_err(|error| Error::Invalid(format!("cannot read it ({error}); try again")))
    })
}

/// Tells whether data holds no zero byte, and whether it is UTF-8 with no byte-order mark.
pub fn check(data: &[u8]) -> Result<(bool, bool)> {
    let blocks = parallel::map(texts::pieces(data, 0, BLOCK, b'\n'), |block| {
        let bytes = &data[block];
        let (low, high) = bytes.iter().fold((1, 0), |(low, high), &b| (b.min(low), b.max(high)));
        let is_plain = |text: &str| high < 0xEF || !text.contains('\u{feff}');
        Ok((low > 0, high.is_ascii() || str::from_utf8(bytes).is_ok_and(is_plain)))
    })?;
    Ok((blocks.iter().all(|block| block.0), blocks.iter().all(|block| block.1)))
}
