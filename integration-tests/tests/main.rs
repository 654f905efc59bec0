//! The one test binary.

mod api;
mod audit;
mod catalog;
mod commands;
mod console;
mod database_access;
mod dev;
mod docs;
mod faults;
mod histories;
mod incidents;
mod isolation;
mod launcher;
mod maintenance;
mod observability;
mod outbox;
mod overload;
mod plans;
mod portal;
mod receivers;
mod replicas;
mod servers;
mod simulate;
mod tls;
mod upgrades;
mod use_cases;
