//! The check of a webhook's URL. Nothing is looked up or sent.
#![no_main]

#[path = "../../../lib/addresses/src/reference.rs"]
mod reference;

use malote_addresses::*;

libfuzzer_sys::fuzz_target!(|text: &str| {
    reference::check(text);
});
