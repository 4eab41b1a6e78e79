//! Loops over the rows of ballots and other files.
