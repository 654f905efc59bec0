//! The long-running commands, and what they share: logs, traces, the ops server and signals.

mod control_plane;
mod database;
mod dispatcher;
mod metrics;
mod ops;
mod process;
mod shared;
mod signals;
mod telemetry;

pub use control_plane::{ControlPlaneCommand, ControlPlaneFlags, start_replica};
pub use database::{ForkCommand, MigrateCommand, ReencryptCommand};
pub use dispatcher::{DispatcherCommand, DispatcherFlags};
pub use process::Process;
pub use shared::SharedFlags;
pub use signals::Signals;
pub use telemetry::TelemetryFlags;
