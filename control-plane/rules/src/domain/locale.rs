//! The languages that tenants are addressed in.

/// A tenant's language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locale {
    #[default]
    En,
    PtBr,
}

impl Locale {
    /// The locale's language tag.
    pub fn tag(self) -> &'static str {
        self.pick("en", "pt-BR")
    }

    /// The locale with this tag. An unknown tag, as a newer release may store, reads as English.
    pub fn from_tag(tag: &str) -> Self {
        if tag == Self::PtBr.tag() {
            Self::PtBr
        } else {
            Self::En
        }
    }

    /// Picks the wording in this language.
    pub fn pick<T>(self, english: T, portuguese: T) -> T {
        match self {
            Self::En => english,
            Self::PtBr => portuguese,
        }
    }
}
