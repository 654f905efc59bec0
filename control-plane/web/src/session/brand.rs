//! What makes the portal a platform's own: its name, its logo and its colour.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use malote_rules::domain::TEXT_BYTES;

/// The size of the largest logo that is accepted.
const PORTAL_LOGO_BYTES: usize = 1 << 20;

/// The branding as the operator's flags give it.
#[derive(Clone, Default)]
pub struct BrandConfig {
    pub name: Option<String>,
    /// A PNG, JPEG, GIF, WebP or SVG file.
    pub logo: Option<PathBuf>,
    /// `#rgb` or `#rrggbb`.
    pub accent: Option<String>,
}

/// The branding, with the logo read and every value checked.
pub struct Brand {
    pub(crate) name: Option<String>,
    pub(crate) logo: Option<Logo>,
    accent: Option<Colour>,
}

/// A picture, with the content type that was detected from its bytes.
#[derive(Clone)]
pub struct Logo {
    pub content_type: &'static str,
    pub bytes: Bytes,
}

impl Brand {
    /// Reads the logo and checks the rest. The error names the flag at fault.
    pub fn load(config: &BrandConfig) -> Result<Self, String> {
        let given = |text: &Option<String>| {
            text.as_deref()
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(String::from)
        };
        let name = given(&config.name);
        if name.as_ref().is_some_and(|name| name.len() > TEXT_BYTES) {
            return Err(format!("--portal-name takes up to {TEXT_BYTES} bytes"));
        }
        let accent = given(&config.accent).map(|text| {
            Colour::parse(&text).ok_or_else(|| {
                format!("--portal-accent takes a colour such as #0f766e, not {text:?}")
            })
        });
        let logo = config.logo.as_deref().map(|path| {
            Logo::read(path).map_err(|problem| {
                format!("cannot use {} as --portal-logo: {problem}", path.display())
            })
        });
        Ok(Self {
            name,
            logo: logo.transpose()?,
            accent: accent.transpose()?,
        })
    }

    /// The CSS to append to the style sheet. Buttons get the exact accent colour, and text gets the
    /// nearest shade of it that is legible.
    pub(crate) fn style(&self) -> String {
        let Some(accent) = self.accent else {
            return String::new();
        };
        let light = accent.legible_on(LIGHT_PAGE, BLACK);
        let dark = accent.legible_on(DARK_SURFACE, WHITE);
        let on_solid = if accent.contrast(WHITE) >= LEGIBLE {
            WHITE
        } else {
            BLACK
        };
        format!(
            "\n:root {{ --solid: {accent}; --on-solid: {on_solid}; --accent: light-dark({light}, {dark}); }}\n"
        )
    }
}

impl Logo {
    fn read(path: &Path) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
        if bytes.len() > PORTAL_LOGO_BYTES {
            return Err(format!("it has over {PORTAL_LOGO_BYTES} bytes"));
        }
        let content_type = match &bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, rest @ ..] if rest.starts_with(b"WEBP") => {
                "image/webp"
            }
            _ if str::from_utf8(&bytes).is_ok_and(is_svg) => "image/svg+xml",
            _ => return Err("it is not a PNG, JPEG, GIF, WebP or SVG picture".into()),
        };
        Ok(Self {
            content_type,
            bytes: bytes.into(),
        })
    }
}

/// Whether the first element, past any declarations and comments, is `svg`.
fn is_svg(text: &str) -> bool {
    text.split('<')
        .skip(1)
        .find(|tag| !tag.starts_with(['?', '!']))
        .is_some_and(|tag| tag.starts_with("svg"))
}

/// The contrast that WCAG asks of text.
const LEGIBLE: f64 = 4.5;
const WHITE: Colour = Colour([255; 3]);
const BLACK: Colour = Colour([0; 3]);
/// For the light and the dark theme, the background in the style sheet on which text has the least
/// contrast.
const LIGHT_PAGE: Colour = Colour([0xf0, 0xf1, 0xf4]);
const DARK_SURFACE: Colour = Colour([0x22, 0x25, 0x2d]);

/// Red, green and blue.
#[derive(Clone, Copy)]
struct Colour([u8; 3]);

impl Colour {
    fn parse(text: &str) -> Option<Self> {
        let digits = text
            .strip_prefix('#')
            .unwrap_or(text)
            .chars()
            .map(|digit| Some(digit.to_digit(16)? as u8));
        match digits.collect::<Option<Vec<_>>>()?[..] {
            [r, g, b] => Some(Self([r, g, b].map(|digit| digit * 17))),
            [r1, r2, g1, g2, b1, b2] => Some(Self([r1 * 16 + r2, g1 * 16 + g2, b1 * 16 + b2])),
            _ => None,
        }
    }

    /// WCAG's contrast ratio, from 1 to 21.
    fn contrast(self, other: Self) -> f64 {
        let [a, b] = [self, other].map(|colour| {
            let linear = |share: f64| {
                if share <= 0.04045 {
                    share / 12.92
                } else {
                    ((share + 0.055) / 1.055).powf(2.4)
                }
            };
            let [red, green, blue] = colour.0.map(|channel| linear(f64::from(channel) / 255.0));
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        });
        a.max(b) / a.min(b)
    }

    /// Mixes this colour with just enough of `toward`, which is black or white, to be legible on
    /// `background`.
    fn legible_on(self, background: Self, toward: Self) -> Self {
        let mixed = |share: u32| {
            Self([0, 1, 2].map(|at| {
                ((u32::from(self.0[at]) * (100 - share) + u32::from(toward.0[at]) * share) / 100)
                    as u8
            }))
        };
        (0..100)
            .map(mixed)
            .find(|shade| shade.contrast(background) >= LEGIBLE)
            .unwrap_or(toward)
    }
}

impl std::fmt::Display for Colour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn style(accent: &str) -> Result<String, String> {
        Brand::load(&BrandConfig {
            accent: Some(accent.into()),
            ..BrandConfig::default()
        })
        .map(|brand| brand.style())
    }

    #[test]
    fn a_pale_accent_gets_dark_text_and_a_darker_shade_for_links() {
        assert!(
            style("#fd0")
                .unwrap()
                .contains("--solid: #ffdd00; --on-solid: #000000; --accent: light-dark(#7")
        );
        assert!(
            style("#0f766e")
                .unwrap()
                .contains("--on-solid: #ffffff; --accent: light-dark(#0f766e, #4")
        );
    }

    #[test]
    fn only_a_colour_gets_into_the_style_sheet() {
        for accent in ["red", "#12345", "#fff; } body { display: none", "#ééé"] {
            assert!(
                style(accent).unwrap_err().contains("--portal-accent"),
                "{accent}"
            );
        }
    }
}
