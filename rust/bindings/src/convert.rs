//! Conversions that all bindings share.
