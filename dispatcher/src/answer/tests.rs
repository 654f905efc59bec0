//! Answers as receivers really give them, each read whole and byte by byte.

use super::sizes::HEAD_BYTES;
use super::*;

/// Feeds `bytes` in pieces of two sizes, which must come to the same.
fn read<T: PartialEq + std::fmt::Debug>(bytes: &[u8], look: impl Fn(&mut Reader) -> T) -> T {
    let [whole, bytewise] = [usize::MAX, 1].map(|size| {
        let mut reader = Reader::new(Keep::Excerpt);
        bytes.chunks(size).for_each(|piece| reader.feed(piece));
        look(&mut reader)
    });
    assert_eq!(whole, bytewise, "{}", bytes.escape_ascii());
    whole
}

fn status_at_close(text: &str) -> Option<u16> {
    read(text.as_bytes(), |reader| {
        reader.end();
        reader.status()
    })
}

fn excerpt(body: &[u8]) -> String {
    Answer {
        body: body.to_vec(),
        ..Answer::default()
    }
    .excerpt()
}

#[test]
fn a_2xx_is_a_success_as_soon_as_its_headers_end_however_odd_they_are() {
    let many = format!(
        "HTTP/1.1 200 OK\r\n{}\r\n",
        "Set-Cookie: a=b\r\n".repeat(2000)
    );
    let huge = format!(
        "HTTP/1.1 200 OK\r\nX-Debug: {}\r\n\r\n",
        "x".repeat(200_000)
    );
    for text in [
        "HTTP/1.0 200 OK\r\n\r\n",
        "HTTP/1.1 200\r\n\r\n",
        "http/1.1  200  tudo ótimo\r\n\r\n",
        "HTTP/2 200\r\n\r\n",
        "HTTP/1.1 200 OK\nContent-Length: 2\n\n",
        "\r\nHTTP/1.1 200 OK\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
        "HTTP/1.1 200 OK\r\nX-Folded: a\r\n\tb\r\n \r\nContent-Length : 2\r\n\r\n",
        "HTTP/1.1 200 OK\r\nPHP Warning in line 3\r\n: empty\r\nX-\0: \x01\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: two\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999999\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n",
        &many,
        &huge,
    ] {
        assert_eq!(
            read(text.as_bytes(), |reader| (
                reader.has_enough(),
                reader.status()
            )),
            (true, Some(200)),
            "{text}"
        );
    }
}

#[test]
fn headers_that_have_not_ended_decide_nothing_until_the_receiver_hangs_up() {
    for text in [
        "HTTP/1.1 200 OK",
        "HTTP/1.1 200 OK\r\n",
        "HTTP/1.1 200 OK\r\nX-Slow: a",
    ] {
        assert_eq!(
            read(text.as_bytes(), |reader| (
                reader.has_enough(),
                reader.status()
            )),
            (false, None)
        );
        assert_eq!(status_at_close(text), Some(200));
    }
}

#[test]
fn what_has_no_final_status_line_is_no_answer() {
    for text in [
        "",
        "OK",
        "<html>\n",
        "HTTP/1.1 OK\r\n",
        "HTTP/1.1 20",
        "HTTP/1.1 2000\r\n",
        "HTTP/1.1 100 Go\r\n\r\n",
    ] {
        assert_eq!(status_at_close(text), None, "{text}");
    }
    assert!(read(b"SSH-2.0", |reader| reader.has_enough()));
}

#[test]
fn an_endless_head_is_cut_short() {
    for (start, line, status) in [
        ("HTTP/1.1 500 No\r\n", "A: b\r\n", Some(500)),
        ("", "HTTP/1.1 102 Wait\r\n\r\n", None),
    ] {
        let mut reader = Reader::new(Keep::Excerpt);
        reader.feed(format!("{start}{}", line.repeat(HEAD_BYTES / line.len() + 1)).as_bytes());
        assert_eq!(
            (reader.has_enough(), reader.status(), reader.is_reusable()),
            (true, status, false)
        );
    }
}

#[test]
fn a_connection_is_reused_only_after_an_answer_whose_end_is_beyond_doubt() {
    for (text, reusable) in [
        ("1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", true),
        (
            "1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 0\r\n\r\n",
            true,
        ),
        ("1.1 204 No Content\r\n\r\n", true),
        (
            "1.1 500 No\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n2;a=b\r\nno\r\n0\r\nTrailer: 1\r\n\r\n",
            true,
        ),
        ("1.1 200 OK\r\nContent-Length: 2\r\n\r\no", false),
        ("1.1 200 OK\r\nContent-Length: 2\r\n\r\nok\n", false),
        (
            "1.1 200 OK\r\nContent-Length: 0\r\nConnection: TE, Close\r\n\r\n",
            false,
        ),
        (
            "1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 2\r\n\r\n",
            false,
        ),
        (
            "1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
            false,
        ),
        ("1.1 204 No Content\r\nContent-Length: 2\r\n\r\n", false),
        ("1.1 101 Switching Protocols\r\n\r\n", false),
        ("1.1 200 OK\r\n\r\n", false),
        ("1.0 200 OK\r\nContent-Length: 0\r\n\r\n", false),
    ] {
        assert_eq!(
            read(format!("HTTP/{text}").as_bytes(), |reader| reader
                .is_reusable()),
            reusable,
            "{text}"
        );
    }
}

#[test]
fn the_first_kibibyte_of_a_failure_is_kept_in_any_framing() {
    let long = "x".repeat(5000);
    let kept = "x".repeat(EXCERPT_BYTES);
    for (rest, body) in [
        ("Content-Length: 4\r\n\r\nbusy".to_owned(), "busy"),
        (
            "Transfer-Encoding: chunked\r\n\r\n1\r\nb\r\n3\r\nusy\r\n0\r\n\r\n".to_owned(),
            "busy",
        ),
        (format!("Content-Length: 9999999\r\n\r\n{long}"), &kept),
        (format!("\r\n{long}"), &kept),
    ] {
        let text = format!("HTTP/1.1 503 No\r\nretry-after : 7\r\n{rest}");
        let expected = Answer {
            status: 503,
            retry_after_ms: 7000,
            body: body.into(),
            ..Answer::default()
        };
        assert_eq!(
            read(text.as_bytes(), |reader| (
                reader.has_enough(),
                reader.take_answer()
            )),
            (true, Some(expected))
        );
    }
}

#[test]
fn an_excerpt_keeps_text_and_replaces_the_rest() {
    assert_eq!(
        excerpt("<b>não</b>\r\n\t😀".as_bytes()),
        "<b>não</b>\r\n\t😀"
    );
    assert_eq!(excerpt(b"a\0b\xffc\x1b[2J\rd"), "a�b�c�[2J�d");
    assert_eq!(excerpt("a\u{202e}b\u{9b}".as_bytes()), "a�b�");
}

#[test]
fn an_excerpt_does_not_outgrow_its_limit_by_replacements() {
    assert_eq!(excerpt(&[0; EXCERPT_BYTES]), "�".repeat(EXCERPT_BYTES / 3));
}

#[test]
fn only_a_redirects_location_is_kept_and_as_safe_text() {
    for (status, location) in [(308, "/new?a=\u{fffd}[2J"), (201, ""), (500, "")] {
        let text = format!(
            "HTTP/1.1 {status} X\r\nlocation:  /new?a=\x1b[2J \r\nContent-Length: 0\r\n\r\n"
        );
        assert_eq!(
            read(text.as_bytes(), |reader| reader
                .take_answer()
                .unwrap()
                .location),
            location
        );
    }
}
