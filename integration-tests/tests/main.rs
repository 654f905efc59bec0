//! The one test binary.

mod api;
mod dev;
mod faults;
mod launcher;
mod observability;
mod overload;
mod servers;
mod use_cases;
