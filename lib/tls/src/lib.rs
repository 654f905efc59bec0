//! The client's side of TLS, the same on every link: to receivers, to a control plane and to
//! PostgreSQL.

mod explain;
mod mend;
mod pem;
mod trust;

pub use explain::{NO_SHARED_PROTOCOL, explain, is_bad_certificate};
pub use mend::{mend, pem_text, read_pem};
pub use pem::{Identity, PemError, check_key, expiry};
pub use trust::Trust;
