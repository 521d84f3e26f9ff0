//! Making text fit a number of tokens.
