//! Reading documents from files.
