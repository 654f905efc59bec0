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
    /// The terms that only a portal link has. `None` for a console link.
    pub portal: Option<PortalTerms>,
    pub read_only: bool,
    /// Whether the link is for the platform's staff, and not for a customer.
    pub is_for_staff: bool,
    pub actor: Option<String>,
    pub expires_at: Time,
    /// The hash of the key or the admin token that the link was made with, directly or through a
    /// console link.
    pub maker: Hash,
    /// The marks by which a revocation finds the link: first that of the console link that it was
    /// made from, if any, and then its own.
    pub marks: Vec<Mark>,
}

#[derive(Serialize, Deserialize)]
pub struct PortalTerms {
    pub tenant: String,
    /// The tenant's number, which keeps the link from opening a later tenant with the same id.
    pub no: i32,
    /// The locale, the theme and the pages are stored as the numbers of the API's enums.
    pub locale: i32,
    pub theme: i32,
    pub pages: Vec<i32>,
}
