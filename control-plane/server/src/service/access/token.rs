//! Bearer tokens, and the hashes that stand for them.
//!
//! Only SHA-256 hashes are compared or looked up, so the time that either takes reveals nothing
//! about a token. A key has 256 random bits, so it needs no slow hash.

use aws_lc_rs::digest::{SHA256, digest};

/// The prefix of every key.
pub const KEY_PREFIX: &str = "sk_live_";

/// The SHA-256 of a token.
pub type Hash = [u8; 32];

/// Hashes a token. The token itself is never stored.
pub fn hash(token: &str) -> Hash {
    digest(&SHA256, token.as_bytes())
        .as_ref()
        .try_into()
        .expect("SHA-256 has 32 bytes")
}

/// Bytes that nobody can guess, for a key or a secret.
pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
