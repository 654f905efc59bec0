//! Every bound on a request, a queue, a batch or a wait.

mod calls;
mod catalog;
mod console;
mod input;
mod portal;
mod pull;
mod rules;
mod scheduler;
mod storage;
mod tenants;

pub use calls::*;
pub use catalog::*;
pub use console::*;
pub use input::*;
pub use portal::*;
pub use pull::*;
pub use rules::*;
pub use scheduler::*;
pub use storage::*;
pub use tenants::*;
