//! The client's side of TLS, the same on every link: to receivers, to a control plane and to PostgreSQL.

mod explain;
mod pem;
mod trust;

pub use explain::explain;
pub use pem::{Identity, PemError, check_key, expiry};
pub use trust::Trust;
