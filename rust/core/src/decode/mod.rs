//! From IDs back to text.
