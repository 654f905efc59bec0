//! The macros that the generated declarations call.

/// Gives an enum its words.
macro_rules! words {
    ($enum:ident { $($number:literal $word:literal,)* }) => {
        impl $enum {
            /// Every value's word.
            pub const WORDS: &[&str] = &[$($word),*];

            /// The value's word in JSON. `Unspecified` has none.
            pub fn word(self) -> Option<&'static str> {
                match self as i32 {
                    $($number => Some($word),)*
                    _ => None,
                }
            }

            /// The value that a word names, in any case.
            pub fn from_word(word: &str) -> Option<Self> {
                let (number, _) = [$(($number, $word)),*].into_iter().find(|(_, known)| word.eq_ignore_ascii_case(known))?;
                Self::try_from(number).ok()
            }
        }

        impl crate::json::Form for $enum {
            type Value = i32;
            const KIND: crate::json::Kind = crate::json::Kind::Word { name: stringify!($enum), words: Self::WORDS };

            fn read(json: &crate::json::RawValue) -> Result<i32, crate::json::Invalid> {
                let value = String::read(json).ok().and_then(|word| Self::from_word(word.trim()));
                let invalid = || crate::json::Invalid::new(format!("must be one of: {}", Self::WORDS.join(", ")));
                value.map(i32::from).ok_or_else(invalid)
            }

            fn write<S: serde::Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&Self::try_from(*number).ok().and_then(Self::word), serializer)
            }
        }
    };
}

/// Gives a message its schema, and reads and writes each of its fields in the given form.
macro_rules! message {
    ($message:ident $doc:literal { $($field:ident $name:literal $field_doc:literal [$($flag:ident)*]: $form:ty,)* }) => {
        #[allow(unused_mut, unused_variables, reason = "some messages have no fields")]
        const _: () = {
            use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser::SerializeMap};

            use crate::json::{Field, Form, Invalid, Kind, Message, RawValue, Schema};

            impl Message for $message {
                const SCHEMA: &'static Schema = &Schema {
                    name: stringify!($message),
                    doc: $doc,
                    fields: &[$(Field { $($flag: true,)* ..Field::new($name, $field_doc, &<$form>::KIND) }),*],
                };

                fn set(&mut self, name: &str, value: &RawValue) -> Result<(), Invalid> {
                    let field: &Field = Self::SCHEMA.field(name)?;
                    $(if name == $name {
                        return field.read::<$form>(value).map(|value| self.$field = value);
                    })*
                    Ok(())
                }
            }

            impl Form for $message {
                type Value = Self;
                const KIND: Kind = Kind::Message(Self::SCHEMA);

                fn read(json: &RawValue) -> Result<Self, Invalid> {
                    Self::from_json(json)
                }

                fn write<S: Serializer>(message: &Self, serializer: S) -> Result<S::Ok, S::Error> {
                    message.serialize(serializer)
                }
            }

            impl Serialize for $message {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    let mut object = serializer.serialize_map(None)?;
                    let mut fields = Self::SCHEMA.fields.iter();
                    $(if !(fields.next().is_some_and(|field| field.hidden_if_unset) && <$form>::is_unset(&self.$field)) {
                        object.serialize_entry($name, &crate::json::Shown::<$form>(&self.$field))?;
                    })*
                    object.end()
                }
            }

            impl<'de> Deserialize<'de> for $message {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Self::from_json(&Box::<RawValue>::deserialize(deserializer)?).map_err(D::Error::custom)
                }
            }
        };
    };
}

/// Gives a message the form of its one field.
macro_rules! unwrapped {
    ($message:ident { $field:ident: $form:ty }) => {
        impl crate::json::Form for $message {
            type Value = Self;
            const KIND: crate::json::Kind = <$form>::KIND;

            fn read(json: &crate::json::RawValue) -> Result<Self, crate::json::Invalid> {
                <$form>::read(json).map(|$field| Self { $field })
            }

            fn write<S: serde::Serializer>(
                message: &Self,
                serializer: S,
            ) -> Result<S::Ok, S::Error> {
                <$form>::write(&message.$field, serializer)
            }
        }
    };
}
