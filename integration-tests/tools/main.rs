//! The checks that need more than Rust and PostgreSQL. `cargo test` leaves them out, and a `just`
//! task runs each.

mod api;
mod citus;
mod clock;
mod full_disk;
mod presets;
mod upgrade;
