//! Tokenizing whole corpora.
