//! The flags that configure the pages.

use url::Url;

use super::brand::{Brand, BrandConfig};

/// How the portal looks, and where it may be shown.
pub struct Settings {
    /// The origins that may show the portal in a frame.
    pub(crate) frame_origins: Vec<String>,
    pub(crate) brand: Brand,
}

impl Settings {
    /// Checks the operator's flags, and reads the logo. The error says what is wrong with which
    /// flag.
    pub fn load(frame_origins: &[String], brand: &BrandConfig) -> Result<Self, String> {
        let frame_origins = frame_origins
            .iter()
            .map(|text| frame_origin(text))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            frame_origins,
            brand: Brand::load(brand)?,
        })
    }
}

/// Checks an origin, and writes it in the form that a content security policy takes.
fn frame_origin(text: &str) -> Result<String, String> {
    let origin = Url::parse(text).ok().and_then(|url| {
        let origin = url.origin().ascii_serialization();
        let is_plain = origin
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ":/.-*".contains(c));
        (matches!(url.scheme(), "http" | "https")
            && is_plain
            && url.as_str() == format!("{origin}/"))
        .then_some(origin)
    });
    origin.ok_or_else(|| {
        format!(
            "--portal-frame-origin takes origins with no path, such as https://app.example.com, \
             not {text:?}"
        )
    })
}
