//! The catalog of event types.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use malote_proto::v1;

use super::{Caller, Error, Service};
use crate::domain::{NewEvent, TenantId};

/// What a replica has made of the catalog, under the catalog's version.
#[derive(Default)]
pub struct Cache {}

/// An event type, without what can be large.
pub struct TypeSummary {
    pub name: String,
    /// The start of its description.
    pub summary: String,
    pub deprecated: bool,
    pub has_example: bool,
}

/// A subscription's pattern that matches nothing in the catalog. It displays as the API's warning.
pub struct UnknownType {
    pub pattern: String,
    pub nearest: String,
}

impl fmt::Display for UnknownType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} matches no event type in the catalog; the nearest is {}", self.pattern, self.nearest)
    }
}

impl Service {
    pub async fn put_event_type(
        &self,
        _: &Caller,
        _: v1::PutEventTypeRequest,
    ) -> Result<v1::PutEventTypeResponse, Error> {
        todo!()
    }

    pub async fn list_event_types(
        &self,
        _: &Caller,
        _: v1::ListEventTypesRequest,
    ) -> Result<v1::ListEventTypesResponse, Error> {
        todo!()
    }

    pub async fn get_event_type(
        &self,
        _: &Caller,
        _: v1::GetEventTypeRequest,
    ) -> Result<v1::GetEventTypeResponse, Error> {
        todo!()
    }

    pub async fn delete_event_type(
        &self,
        _: &Caller,
        _: v1::DeleteEventTypeRequest,
    ) -> Result<v1::DeleteEventTypeResponse, Error> {
        todo!()
    }

    pub async fn get_catalog(&self, _: &Caller, _: v1::GetCatalogRequest) -> Result<v1::GetCatalogResponse, Error> {
        todo!()
    }

    /// All event types, in the order of their names.
    pub async fn catalog_index(&self, _: &Caller) -> Result<Arc<[TypeSummary]>, Error> {
        Ok(Arc::default())
    }

    /// Those of a subscription's patterns that match nothing in a catalog that is not empty.
    pub async fn unknown_types(&self, _: &Caller, _patterns: &[String]) -> Result<Vec<UnknownType>, Error> {
        Ok(vec![])
    }

    /// The example of the type that a request's `event_type` names.
    pub(super) async fn example_of(&self, _: &Caller, _event_type: &str) -> Result<Bytes, Error> {
        todo!()
    }

    /// Refuses the first event whose data breaks its type's schema.
    pub(super) async fn check_against_catalog(&self, _: &Caller, _: &[(TenantId, NewEvent)]) -> Result<(), Error> {
        Ok(())
    }
}
