//! Each use case, once: authorization, parsing, the call.
//!
//! [`Service`] has a method for each RPC, which takes and returns the API's messages. gRPC, REST and the portal are
//! adapters over it. A method authorizes first, so that a caller who may not act learns nothing from its answer.

mod audit;
mod authentication;
mod by_hand;
mod by_hand_limit;
mod caller;
mod catalog;
mod console_links;
mod data;
mod deliveries;
mod delivery_view;
mod erasures;
mod error;
mod failures;
mod fault;
mod fleet;
mod forwarding;
mod header;
mod history;
mod input;
mod key_cache;
mod keys;
mod lookup;
mod notifications;
mod output;
mod page;
mod policies;
pub mod policy_message;
mod portal_links;
mod publish;
mod pull;
pub mod replays;
mod setup;
mod tenants;
mod trace;
mod usage;
mod webhook;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use malote_addresses::Allowed;

pub use self::caller::{Caller, Scope};
pub use self::catalog::{TypeSummary, UnknownType};
pub use self::console_links::ConsoleLink;
pub use self::error::{Code, Error};
pub use self::failures::{Failure, Failures};
pub use self::fault::{Fault, Flaw};
pub use self::input::tenant_id;
pub use self::output::timestamp;
pub use self::portal_links::{Look, PortalAccess, PortalLink};
pub use self::setup::{SetupError, reencrypt};
pub use self::webhook::{MASK, Room, rate_limit, repeated_key, signing_warnings};
use crate::keyring::Keyring;
use crate::scheduler::Scheduler;
use crate::store::{self, Database};

/// What the operator has chosen.
pub struct Settings {
    pub admin_tokens: Vec<String>,
    /// Where browsers reach the HTTP listener.
    pub public_url: String,
    /// The policy of a tenant that is given none.
    pub default_policy: String,
    pub retention: Duration,
    pub audit_retention: Duration,
    /// Where webhooks may point.
    pub allowed: Allowed,
}

/// The use cases. Clones share everything.
#[derive(Clone)]
pub struct Service {
    settings: Arc<Settings>,
    /// What is done for one tenant goes through [`Database::for_tenant`], so that it takes only its share.
    database: Database,
    scheduler: Scheduler,
    keyring: Keyring,
    known_callers: Arc<authentication::KnownCallers>,
    sends_by_hand: Arc<by_hand_limit::ByHandLimit>,
    catalog: Arc<catalog::Cache>,
    pulled: Arc<pull::Known>,
}

impl Service {
    /// A service on a migrated database. [`Service::check_setup`] tells whether the settings suit it.
    pub fn new(
        settings: Settings,
        database: Database,
        scheduler: Scheduler,
        keyring: Keyring,
    ) -> Result<Self, store::Error> {
        Ok(Self {
            known_callers: Arc::new(authentication::KnownCallers::new(&settings.admin_tokens, &database)?),
            sends_by_hand: Arc::default(),
            catalog: Arc::default(),
            pulled: Arc::default(),
            settings: Arc::new(settings),
            database,
            scheduler,
            keyring,
        })
    }
}
