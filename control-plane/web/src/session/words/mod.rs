//! The portal's two languages. Every text is written as a pair, so neither can lack one.

/// A sentence in the language, from a pair of format strings.
macro_rules! say {
    ($language:expr, $english:literal, $portuguese:literal $(,)?) => {
        $language.t(format!($english), format!($portuguese))
    };
}

mod audit;
mod causes;
mod events;
mod faults;
mod language;
mod pauses;
mod policy;
mod refusals;
mod states;

pub use causes::Cause;
pub use language::Language;
pub use policy::Topic;
pub use states::Badge;
