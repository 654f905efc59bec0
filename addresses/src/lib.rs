//! Which URLs and addresses Malote may send to.
//!
//! The control plane checks a URL when it is saved, to tell its owner early. The dispatcher's check of each address
//! that it connects to is the one that protects the operator's network, since a name can change what it points to.

mod allowed;
mod credentials;
mod parse;
mod ranges;
mod refusal;

pub use allowed::{Allowed, is_localhost};
pub use credentials::{Credentials, mask, unmask};
pub use ipnet::IpNet;
pub use parse::{MAX_URL_BYTES, parse_url};
pub use refusal::Refusal;
pub use url::Url;
