//! Learning vocabularies.
