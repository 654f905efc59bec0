//! What must hold for any bytes as an answer, judged by httparse. The fuzzer runs it too.

use httparse::Status::Complete;

use super::{Keep, Reader};
use crate::answer::LINE_BYTES;

/// Panics unless `bytes` read the same in any pieces, and as httparse reads them if it can. Returns
/// whether it could.
pub fn check(bytes: &[u8]) -> bool {
    let shown = bytes.escape_ascii();
    let (reusable, answer) = read(bytes, usize::MAX);
    for size in [1, 7] {
        assert_eq!(
            read(bytes, size),
            (reusable, answer.clone()),
            "in pieces of {size}: {shown}"
        );
    }
    // Only the start of a longer line is looked at.
    let Some((status, body)) = strictly(bytes).filter(|_| bytes.len() <= LINE_BYTES) else {
        return false;
    };
    let (our_status, our_body) = answer.unwrap_or_else(|| panic!("no answer in {shown}"));
    assert_eq!(our_status, status, "{shown}");
    if let Some((body, after)) = body {
        assert_eq!(our_body, body, "{shown}");
        assert!(
            after.is_empty() || !reusable,
            "bytes are left for the next request: {shown}"
        );
    }
    true
}

/// Whether the connection could be reused, and the status and body once it has closed.
fn read(bytes: &[u8], piece: usize) -> (bool, Option<(u16, Vec<u8>)>) {
    let mut reader = Reader::new(Keep::Token);
    bytes.chunks(piece).for_each(|piece| reader.feed(piece));
    let reusable = reader.is_reusable();
    reader.end();
    (
        reusable,
        reader
            .take_answer()
            .map(|answer| (answer.status, answer.body)),
    )
}

/// A body, and what follows it.
type Body<'a> = (Vec<u8>, &'a [u8]);

/// The final status, and the body if it is whole and RFC 9112 leaves no doubt about its end.
fn strictly(bytes: &[u8]) -> Option<(u16, Option<Body<'_>>)> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut head = httparse::Response::new(&mut headers);
    let Complete(length) = head.parse(bytes).ok()? else {
        return None;
    };
    let status = head.code.filter(|code| *code >= 100)?;
    let rest = &bytes[length..];
    let values = |name| {
        head.headers
            .iter()
            .filter(move |header| header.name.eq_ignore_ascii_case(name))
    };
    let [lengths, codings] = ["content-length", "transfer-encoding"]
        .map(|name| Vec::from_iter(values(name).map(|header| header.value)));
    let body = match (status, &lengths[..], &codings[..]) {
        (101 | 204 | 304, ..) => Some((vec![], rest)),
        (..200, ..) => return strictly(rest),
        (_, [], []) => Some((rest.to_vec(), &[][..])),
        (_, [digits], []) => sized(digits, rest),
        (_, _, [coding]) if coding.eq_ignore_ascii_case(b"chunked") => chunked(rest),
        _ => None,
    };
    Some((status, body))
}

fn sized<'a>(digits: &[u8], bytes: &'a [u8]) -> Option<Body<'a>> {
    let (body, rest) = bytes.split_at_checked(str::from_utf8(digits).ok()?.parse().ok()?)?;
    Some((body.to_vec(), rest))
}

fn chunked(mut bytes: &[u8]) -> Option<Body<'_>> {
    let mut body = Vec::new();
    loop {
        let Complete((start, size)) = httparse::parse_chunk_size(bytes).ok()? else {
            return None;
        };
        // httparse lets a size be missing, and an extension hold a line feed. RFC 9112 allows
        // neither.
        if !bytes[0].is_ascii_hexdigit() || bytes[..start - 1].contains(&b'\n') {
            return None;
        }
        let (chunk, rest) = bytes[start..].split_at_checked(size.try_into().ok()?)?;
        if size == 0 {
            let mut trailers = [httparse::EMPTY_HEADER; 64];
            let Complete((length, _)) = httparse::parse_headers(rest, &mut trailers).ok()? else {
                return None;
            };
            return Some((body, &rest[length..]));
        }
        body.extend(chunk);
        bytes = rest.strip_prefix(b"\r\n")?;
    }
}

#[test]
fn random_answers_are_read_as_httparse_reads_them() {
    let parts: [&[&str]; 7] = [
        &[
            "",
            "",
            "\r\n",
            "HTTP/1.1 100 Continue\r\n\r\n",
            "HTTP/1.1 103 Hints\nContent-Length: 1\n\n",
        ],
        &["HTTP/1.1 ", "HTTP/1.0 "],
        &[
            "200 OK\r\n",
            "204\r\n",
            "304 \n",
            "101 Up\r\n",
            "503 Não\r\n",
        ],
        &[
            "",
            "Content-Length: 2\r\n",
            "content-length:\t0 \n",
            "Transfer-Encoding: Chunked\r\n",
        ],
        &[
            "",
            "",
            "Connection: close\r\n",
            "Content-Length: 12\r\n",
            "X-Content-Length: 1\r\n",
        ],
        &["\r\n", "\n"],
        &[
            "",
            "ok",
            "0\r\n\r\n",
            "2\r\nok\r\n0\r\n\r\n",
            "A;a=b\r\n01234\r\n789\r\n1\r\n!\r\n0\r\nA: b\r\n\r\n",
        ],
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let compared = (0..20_000).filter(|_| {
        let mut bytes = parts
            .map(|choices| *random.choice(choices).unwrap())
            .concat()
            .into_bytes();
        for _ in 0..random.usize(..3) {
            let at = random.usize(..bytes.len());
            bytes.splice(
                at..at + random.usize(..2),
                random
                    .choice(*b"\r\n \t:;,+0f\0\xff")
                    .filter(|_| random.bool()),
            );
        }
        check(&bytes)
    });
    assert!((5000..19_000).contains(&compared.count()));
}
