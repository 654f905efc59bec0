//! The one test binary.

mod launcher;
