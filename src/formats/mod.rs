//! Loops over the rows of ballots and other files.
//!
//! Text is cut into cells and each distinct cell is stored once, so that Python interprets a few
//! spellings and never a row. `ballots` then applies that interpretation to every row.

pub mod ballots;
pub mod cells;
pub mod delimited;
pub mod file;
pub mod lists;
pub mod texts;
