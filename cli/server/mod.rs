//! The long-running commands, and what they share: logs, traces, the ops server and signals.

mod ops;
mod process;
mod signals;
mod telemetry;

pub use process::Process;
pub use signals::Signals;
pub use telemetry::TelemetryFlags;
