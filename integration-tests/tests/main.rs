//! The one test binary.

mod api;
mod commands;
mod dev;
mod faults;
mod launcher;
mod maintenance;
mod observability;
mod outbox;
mod overload;
mod portal;
mod receivers;
mod servers;
mod tls;
mod use_cases;
