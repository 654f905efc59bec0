//! PEM as it arrives: flattened by a form, escaped by JSON, indented by YAML, or not PEM at all.

use std::path::Path;
use std::{fs, io};

use rustls::pki_types::pem::{PemObject, SectionKind};

const BEGIN: &str = "-----BEGIN";
const END: &str = "-----END";
const DASHES: &str = "-----";
const LINE_BYTES: usize = 64;

/// `pem` with its lines put right. If they are right, it stays as it is.
pub fn mend(pem: &str) -> String {
    let sections = |pem: &str| {
        let all: Result<Vec<_>, _> =
            <(SectionKind, Vec<u8>)>::pem_slice_iter(pem.as_bytes()).collect();
        all.ok().filter(|all| !all.is_empty())
    };
    let mended = reflow(pem.as_bytes());
    if sections(&mended).is_none_or(|mended| Some(mended) == sections(pem)) {
        pem.to_owned()
    } else {
        mended
    }
}

/// The sections of `pem`, each on lines of its own. One that is cut short stays so, and is refused
/// when it is read.
pub(crate) fn reflow(pem: &[u8]) -> String {
    let text = String::from_utf8_lossy(pem)
        .replace("\\r", "\n")
        .replace("\\n", "\n")
        .replace("\\t", "");
    let text = Vec::from_iter(
        text.lines()
            .filter(|line| !line.trim_start().starts_with('#')),
    )
    .join("\n");
    let mut lines = Vec::new();
    for section in text.split(BEGIN).skip(1) {
        let (label, rest) = section.split_once(DASHES).unwrap_or((section, ""));
        let label = Vec::from_iter(label.split_whitespace()).join(" ");
        let body = rest.split(END).next().unwrap_or_default();
        let body = Vec::from_iter(body.chars().filter(|it| !it.is_whitespace() && *it != '\\'));
        lines.push(format!("{BEGIN} {label}{DASHES}\n"));
        lines.extend(
            body.chunks(LINE_BYTES)
                .map(|line| String::from_iter(line) + "\n"),
        );
        lines.extend(
            rest.contains(END)
                .then(|| format!("{END} {label}{DASHES}\n")),
        );
    }
    lines.concat()
}

/// Reads a file of PEM, as [`pem_text`] does.
pub fn read_pem(path: impl AsRef<Path>) -> io::Result<String> {
    pem_text(&fs::read(path)?)
}

/// A file's contents as mended PEM. For a binary format, the error names it and the command that
/// converts it.
pub fn pem_text(bytes: &[u8]) -> io::Result<String> {
    let (what, cure) = match (bytes, sequence_contents(bytes)) {
        (_, Some([2, 1, 3, ..])) => (
            "a PKCS #12 bundle (.p12, .pfx)",
            "`openssl pkcs12 -in FILE -nokeys -out cert.pem` and `openssl pkcs12 -in FILE -nocerts \
             -nodes -out key.pem`",
        ),
        (_, Some([2, 1, 0 | 1, ..] | [0x30, ..0x80, 6, ..])) => (
            "a private key in DER",
            "`openssl pkey -inform der -in FILE -out key.pem`",
        ),
        (_, Some([6, ..])) => (
            "a PKCS #7 bundle (.p7b)",
            "`openssl pkcs7 -inform der -in FILE -print_certs -out cert.pem`",
        ),
        (_, Some([0x30, 0x80..=0x84, ..])) => (
            "a certificate in DER",
            "`openssl x509 -inform der -in FILE -out cert.pem`",
        ),
        ([0xfe, 0xed, 0xfe, 0xed, ..], _) => (
            "a Java keystore",
            "`keytool -importkeystore -deststoretype pkcs12`, and then `openssl pkcs12`",
        ),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => {
            ("text in UTF-16", "`iconv -f utf-16 -t utf-8 FILE`")
        }
        _ => return Ok(mend(&String::from_utf8_lossy(bytes))),
    };
    Err(io::Error::new(
        io::ErrorKind::InvalidData,
        format!("it is {what}, not PEM; convert it with {cure}"),
    ))
}

/// What follows the tag and length of an ASN.1 sequence, which each of these formats begins with.
fn sequence_contents(bytes: &[u8]) -> Option<&[u8]> {
    let [0x30, length, rest @ ..] = bytes else {
        return None;
    };
    rest.get(usize::from(length.saturating_sub(0x80))..)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> String {
        let section = |label| {
            format!(
                "{BEGIN} {label}{DASHES}\n{}\nQUJD\n{END} {label}{DASHES}\n",
                "n/r+".repeat(16)
            )
        };
        section("CERTIFICATE") + &section("RSA PRIVATE KEY")
    }

    #[test]
    fn pem_is_put_right_whatever_became_of_its_line_ends() {
        for line_end in [
            " ", "", "\\n", "\\r\\n", "\\\\n", "\n    ", "\r\n\t", "\u{a0}",
        ] {
            assert_eq!(
                mend(&pair().replace('\n', line_end)),
                pair(),
                "{line_end:?}"
            );
        }
        for damaged in [
            format!("\u{feff}{}", pair()),
            pair().replace('/', "\\/"),
            pair().replace(' ', "\n"),
        ] {
            assert_eq!(mend(&damaged), pair(), "{damaged}");
        }
    }

    #[test]
    fn pem_that_is_right_or_past_mending_stays_as_it_is() {
        let commented_out = format!("# {}\n{}", pair().trim().replace('\n', "\n# "), pair());
        let cut_short = pair().replace('\n', " ")[..200].to_owned();
        for text in [
            format!("Subject: a\r\n{}", pair().replace('\n', "\r\n")),
            commented_out,
            cut_short,
            "no".into(),
        ] {
            assert_eq!(mend(&text), text);
        }
    }

    #[test]
    fn a_binary_file_is_named_with_the_command_that_converts_it() {
        for (start, command) in [
            (
                &b"\x30\x82\x09\xcf\x02\x01\x03\x30\x82"[..],
                "openssl pkcs12",
            ),
            (b"\x30\x80\x02\x01\x03\x30\x80", "openssl pkcs12"),
            (
                b"\x30\x82\x03\x09\x30\x82\x01\xf1\xa0\x03",
                "openssl x509 -inform der",
            ),
            (
                b"\x30\x82\x04\xbd\x02\x01\x00\x30\x0d",
                "openssl pkey -inform der",
            ),
            (b"\x30\x77\x02\x01\x01\x04\x20", "openssl pkey -inform der"),
            (b"\x30\x82\x03\x38\x06\x09\x2a", "openssl pkcs7"),
            (b"\xff\xfe-\0-\0", "iconv"),
        ] {
            let error = pem_text(start).unwrap_err().to_string();
            assert!(error.contains(command), "{error}");
        }
    }
}
