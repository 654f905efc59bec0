//! Keeping secrets out of a receiver's answer, which often repeats the request's URL or headers.
//!
//! A secret is looked for whole, and word by word. A word has only characters that JSON, HTML and
//! URLs write as they are, so it is found however the rest was escaped.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use crate::credentials::MASK;
use crate::parse_url;

/// Shorter text is too common to mask, even if it is all of a secret.
const SHORTEST_SECRET: usize = 4;
/// A shorter word of a secret, such as `Bearer`, gives nothing away. A shorter secret counts only
/// where it stands alone.
const SHORTEST_WORD: usize = 8;
/// Stands for a URL's first part, and the characters after it for the others. Unicode leaves them
/// to private use.
const FIRST_MARK: char = '\u{f0000}';

/// The parts of a URL's path and query, any of which may be a token.
pub struct UrlParts {
    path: String,
    /// A stored mark names a part by its index here, so every release must find the same parts.
    parts: Vec<String>,
}

/// Where a text has a secret, and the mark for it if it is a part of the URL.
struct Span {
    start: usize,
    end: usize,
    mark: Option<char>,
}

impl UrlParts {
    /// The parts of this URL. Text that is not a URL has none.
    pub fn of(url: &str) -> Self {
        Self::of_target(&parse_url(url).map(|url| url.target()).unwrap_or_default())
    }

    /// The parts of a path with its query, as a request line has them.
    pub fn of_target(target: &str) -> Self {
        let decoded = percent_decode_str(target).decode_utf8_lossy();
        let steps = [target, &decoded]
            .into_iter()
            .flat_map(|it| it.split(['/', '?', '&', '=']));
        let parts = parts(steps).into_iter().map(String::from).collect();
        Self {
            path: target.split('?').next().unwrap_or_default().into(),
            parts,
        }
    }

    /// An answer's text as it may be stored: with `***` for each of these secrets, and a mark for
    /// each part of the URL. If the text was cut short, the start of one at its end is masked too.
    pub fn clean<'a>(
        &self,
        text: &str,
        secrets: impl IntoIterator<Item = &'a str>,
        is_cut: bool,
    ) -> String {
        let secrets = parts(secrets);
        let of_url = self
            .parts
            .iter()
            .zip(FIRST_MARK..)
            .map(|(part, mark)| (part.as_str(), Some(mark)));
        let mut spans = vec![];
        for (part, mark) in of_url.chain(secrets.into_iter().map(|secret| (secret, None))) {
            spans.extend(places(text, part).map(|start| Span {
                start,
                end: start + part.len(),
                mark,
            }));
            let cut = is_cut.then(|| start_at_end(text, part)).flatten();
            spans.extend(cut.map(|start| Span {
                start,
                end: text.len(),
                mark: None,
            }));
        }
        replace(text, spans)
    }

    /// Puts the URL's parts back in place of the marks in a stored text. A receiver can send marks
    /// too, so the result is limited to about `most` bytes.
    pub fn put_back(&self, stored: &str, most: usize) -> String {
        let mut text = String::new();
        for character in stored.chars() {
            match self.marked_by(character) {
                Some(part) if text.len() + part.len() <= most => text.push_str(part),
                Some(_) => text.push_str(MASK),
                None => text.push(character),
            }
        }
        text
    }

    /// Puts `***` in place of the marks in a stored text, for the path and for each part.
    pub fn mask(&self, stored: &str) -> String {
        let masked_path = self.clean(&self.path, [], false);
        let text = if self.path.len() > 1 {
            stored.replace(&masked_path, &format!("/{MASK}"))
        } else {
            stored.into()
        };
        text.replace(|character| self.marked_by(character).is_some(), MASK)
    }

    fn marked_by(&self, mark: char) -> Option<&String> {
        self.parts
            .get(u32::from(mark).checked_sub(FIRST_MARK.into())? as usize)
    }
}

/// The words of a text that look like tokens, and not like a language or the names of fields.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let capitals = |word: &str| word.bytes().filter(u8::is_ascii_uppercase).count();
    words(text).filter(move |word| {
        word.len() >= 20 || capitals(word) >= 3 || word.contains(char::is_numeric)
    })
}

/// The texts to look for: each secret as a whole, and its words.
fn parts<'a>(secrets: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let parts = secrets
        .into_iter()
        .flat_map(|secret| words(secret).chain([secret]));
    parts.filter(|part| part.len() >= SHORTEST_SECRET).collect()
}

fn words(secret: &str) -> impl Iterator<Item = &str> {
    let ends_word =
        |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '_' | '-');
    secret
        .split(ends_word)
        .filter(|word| word.len() >= SHORTEST_WORD)
}

/// Where a text has a part. The end of an escape such as `%2F` is no letter.
fn places(text: &str, part: &str) -> impl Iterator<Item = usize> {
    let stands_alone = |start: usize| {
        let before = &text.as_bytes()[..start];
        let after = text.as_bytes().get(start + part.len());
        let follows_letter = before.last().is_some_and(u8::is_ascii_alphanumeric)
            && !matches!(before, [.., b'%', _, _]);
        !follows_letter && !after.is_some_and(u8::is_ascii_alphanumeric)
    };
    let starts = text.match_indices(part).map(|(start, _)| start);
    starts.filter(move |start| part.len() >= SHORTEST_WORD || stands_alone(*start))
}

/// Where the start of a part begins, if a text ends in it.
fn start_at_end(text: &str, part: &str) -> Option<usize> {
    let mut starts = (SHORTEST_SECRET..part.len().min(text.len() + 1))
        .rev()
        .filter_map(|end| part.get(..end));
    starts
        .find(|start| text.ends_with(start))
        .map(|start| text.len() - start.len())
}

/// Replaces all spans at once, since replacing one could keep another from being found. Those that
/// overlap are masked together, unless one holds the other.
fn replace(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_by_key(|span| (span.start, Reverse(span.end), span.mark));
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps && next.end > kept.end {
            kept.end = next.end;
            kept.mark = None;
        }
        overlaps
    });
    let mut cleaned = String::new();
    let mut copied = 0;
    for Span { start, end, mark } in spans {
        cleaned.push_str(&text[copied..start]);
        cleaned.push_str(&mark.map_or(MASK.into(), String::from));
        copied = end;
    }
    cleaned + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str, secrets: &[&str], is_cut: bool) -> String {
        UrlParts::of("").clean(text, secrets.iter().copied(), is_cut)
    }

    #[test]
    fn a_secret_is_masked_whole_or_by_its_words_however_the_rest_is_escaped() {
        for (secret, said, stored) in [
            (
                "Bearer abcd1234efgh",
                "no Bearer token like abcd1234efgh",
                "no Bearer token like ***",
            ),
            (
                "Bearer abcd1234efgh",
                "got 'Bearer abcd1234efgh'",
                "got '***'",
            ),
            (
                "aaaaBBBB/ccccDDDD+e=",
                r"aaaaBBBB\/ccccDDDD\u002be=",
                r"***\/***\u002be=",
            ),
            (
                "aaaaBBBB/ccccDDDD+e=",
                "aaaaBBBB%2FccccDDDD%2Be%3D",
                "***%2F***%2Be%3D",
            ),
            ("p@é!", "p@é! is wrong", "*** is wrong"),
            (
                "live",
                "no delivery to live, or key%3Dlive",
                "no delivery to ***, or key%3D***",
            ),
            ("1", "error 1", "error 1"),
        ] {
            assert_eq!(masked(said, &[secret], false), stored);
        }
        assert_eq!(
            masked("0123456789abcdef", &["0123456789", "6789abcdef"], false),
            "***"
        );
    }

    #[test]
    fn a_secret_that_the_end_of_an_excerpt_cuts_is_masked_as_far_as_it_came() {
        assert_eq!(
            masked("key: abcd12", &["Bearer abcd1234efgh"], true),
            "key: ***"
        );
        assert_eq!(masked("é: senh", &["senhé"], true), "é: ***");
        assert_eq!(masked("key: a", &["abcd1234efgh"], true), "key: a");
    }

    #[test]
    fn of_a_template_only_what_looks_like_a_token_is_secret() {
        let template = r#"{"routing_key":"e93facc0","type":"AdaptiveCard","allowed_mentions":"{{data.customer}}"}"#;
        assert_eq!(Vec::from_iter(tokens(template)), ["e93facc0"]);
    }

    #[test]
    fn a_urls_parts_are_stored_as_marks_which_only_the_url_turns_back() {
        let url =
            UrlParts::of("https://user:password@host/in/live_T0KEN/T0K3?a=b%40T0KEN_in_query");
        let said = r"Cannot POST \/in\/live_T0KEN\/T0K3?a=b@T0KEN_in_query";
        let stored = url.clean(said, ["live"], false);
        assert_eq!(
            stored, "Cannot POST \\/in\\/\u{f0005}\\/\u{f0001}?a=\u{f0004}",
            "stored marks keep their meaning"
        );
        assert_eq!(url.put_back(&stored, 1024), said);
        assert_eq!(url.mask(&stored), r"Cannot POST \/in\/***\/***?a=***");
        assert_eq!(
            url.mask(&url.clean("No /in/live_T0KEN/T0K3!", [], false)),
            "No /***!"
        );
        assert!(
            url.put_back(&FIRST_MARK.to_string().repeat(256), 1024)
                .len()
                < 2048
        );
        assert_eq!(UrlParts::of("https://host/").mask("a/b"), "a/b");
    }
}
