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
            $(assert_eq!(encoding(stringify!($from)), encoding(stringify!($to)));)*
        }
    };
}

twins! {
    ListFleetDeliveriesRequest => ListDeliveriesRequest;
    PreviewReplayRequest => CreateReplayRequest;
    CreateRecallRequest => CreateFleetReplayRequest;
}

/// What decides how each field of a message is encoded, and the field's name.
#[cfg(test)]
fn encoding(message: &str) -> Vec<prost_types::FieldDescriptorProto> {
    let files = prost_types::FileDescriptorSet::decode(crate::DESCRIPTORS).unwrap();
    let mut messages = files.file.into_iter().flat_map(|file| file.message_type);
    let mut fields = messages.find(|it| it.name() == message).unwrap().field;
    // Options, such as whether a field is required, do not change the encoding.
    fields.iter_mut().for_each(|field| field.options = None);
    fields
}
