//! The text of a reference, which is a URI such as `money.json#/$defs/line%20item`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The characters of a JSON pointer that are percent-encoded in a fragment.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'$')
    .remove(b'~')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');

/// A reference, split at its `#` and percent-decoded.
#[derive(Debug, PartialEq, Eq)]
pub struct Reference {
    /// The file or the `$id` that it names. Empty for the document that the reference is in.
    pub document: String,
    /// The part of that document that it names.
    pub fragment: Fragment,
}

/// What follows the `#` of a reference.
#[derive(Debug, PartialEq, Eq)]
pub enum Fragment {
    /// A JSON pointer. The empty pointer means the whole document.
    Pointer(String),
    /// The name that a subschema has given itself with `$anchor`.
    Anchor(String),
}

impl Reference {
    /// Decodes the value of a `$ref`. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(text: &str) -> Self {
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (document, fragment) = text.split_once('#').unwrap_or((text, ""));
        let fragment = decode(fragment);
        Self {
            document: decode(document),
            fragment: if fragment.is_empty() || fragment.starts_with('/') {
                Fragment::Pointer(fragment)
            } else {
                Fragment::Anchor(fragment)
            },
        }
    }

    /// The JSON pointer of a reference that points into its own document.
    pub fn local_pointer(&self) -> Option<&str> {
        match &self.fragment {
            Fragment::Pointer(pointer) if self.document.is_empty() => Some(pointer),
            _ => None,
        }
    }
}

/// Encodes a JSON pointer, to go after the `#` of a reference.
pub fn encode_fragment(pointer: &str) -> String {
    utf8_percent_encode(pointer, ENCODED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_names_a_document_and_a_pointer_or_an_anchor() {
        let pointer = |text: &str| Fragment::Pointer(text.into());
        for (text, document, fragment) in [
            ("#", "", pointer("")),
            ("#/$defs/line%20item", "", pointer("/$defs/line item")),
            ("#person", "", Fragment::Anchor("person".into())),
            ("my%20parts.json", "my parts.json", pointer("")),
            ("money.json#/Money", "money.json", pointer("/Money")),
        ] {
            let document = document.to_owned();
            assert_eq!(Reference::decode(text), Reference { document, fragment });
        }
    }

    #[test]
    fn an_encoded_pointer_decodes_to_itself() {
        let pointer = "/$defs/a~1b/100% é#";
        let reference = format!("#{}", encode_fragment(pointer));
        assert_eq!(reference, "#/$defs/a~1b/100%25%20%C3%A9%23");
        assert_eq!(Reference::decode(&reference).local_pointer(), Some(pointer));
    }
}
