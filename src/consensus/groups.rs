//! A consensus for each of many groups.
