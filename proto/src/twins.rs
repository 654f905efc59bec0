//! Requests that differ only in their names, because each method has a message of its own.
//!
//! Their fields have the same numbers, so one is turned into the other by its encoding, and no code
//! lists them twice.

use prost::Message;

use crate::v1::*;

macro_rules! twins {
    ($($from:ident => $to:ident;)*) => {
        $(impl From<$from> for $to {
            fn from(request: $from) -> Self {
                Self::decode(&*request.encode_to_vec()).expect("the two have the same fields")
            }
        })*

        #[test]
        fn twins_have_the_same_fields() {
            let files = prost_types::FileDescriptorSet::decode(crate::DESCRIPTORS).unwrap().file;
            let fields = |name: &str| {
                let message = files.iter().flat_map(|file| &file.message_type).find(|message| message.name() == name);
                message.unwrap().field.clone()
            };
            $(assert_eq!(fields(stringify!($from)), fields(stringify!($to)));)*
        }
    };
}

twins! {
    ListFleetDeliveriesRequest => ListDeliveriesRequest;
    PreviewReplayRequest => CreateReplayRequest;
    CreateRecallRequest => CreateFleetReplayRequest;
}
