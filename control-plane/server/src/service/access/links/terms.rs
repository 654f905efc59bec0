//! The terms of a link, which are sealed to make its token.

use malote_rules::domain::Time;
use malote_store::links::Mark;
use serde::{Deserialize, Serialize};

use crate::service::access::token::Hash;

/// What a link opens.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Portal,
    Console,
}

/// What a link's token holds.
#[derive(Serialize, Deserialize)]
pub struct Terms {
    /// `None` for the console.
    pub portal: Option<PortalTerms>,
    pub read_only: bool,
    /// Whether the platform's staff use it, and not a customer.
    pub is_for_staff: bool,
    pub actor: Option<String>,
    pub expires_at: Time,
    /// The hash of the key or the admin token that it goes back to.
    pub maker: Hash,
    /// That of the link that it was made from, if any, and then its own.
    pub marks: Vec<Mark>,
}

#[derive(Serialize, Deserialize)]
pub struct PortalTerms {
    pub tenant: String,
    /// Keeps the link from opening a later tenant with the same id.
    pub no: i32,
    /// The choices, by their numbers in the API.
    pub locale: i32,
    pub theme: i32,
    pub pages: Vec<i32>,
}
