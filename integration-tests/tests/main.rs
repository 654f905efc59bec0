//! The one test binary.

mod api;
mod dev;
mod faults;
mod launcher;
mod maintenance;
mod observability;
mod overload;
mod portal;
mod servers;
mod use_cases;
