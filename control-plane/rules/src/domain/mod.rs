//! The nouns: plain data, with no I/O and no decisions.
//!
//! Types that derive `Serialize` are stored as JSON. Their field names are part of the storage
//! format, and a new field needs a default.

mod attempt;
mod credentials;
mod delivery;
mod dispatcher;
mod event;
mod filter;
mod ids;
mod job;
mod locale;
mod notification;
mod options;
mod policy;
mod queue;
mod recall;
mod retention;
mod schedule;
mod subscription;
mod template;
mod tenant;
mod time;
mod usage;
mod webhook;

pub use attempt::*;
pub use credentials::*;
pub use delivery::*;
pub use dispatcher::*;
pub use event::*;
pub use filter::*;
pub use ids::*;
pub use job::*;
pub use locale::*;
pub use notification::*;
pub use options::*;
pub use policy::*;
pub use queue::*;
pub use recall::*;
pub use retention::*;
pub use schedule::*;
pub use subscription::*;
pub use template::*;
pub use tenant::*;
pub use time::*;
pub use usage::*;
pub use webhook::*;

/// Lets stored JSON leave out what is at its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
