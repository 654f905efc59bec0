//! The dispatcher's reader of HTTP answers, against httparse.
#![no_main]

#[path = "../../../dispatcher/src/answer/mod.rs"]
mod answer;
#[path = "../../../dispatcher/src/answer/reference.rs"]
mod reference;

use answer::{Keep, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    reference::check(bytes);
});
