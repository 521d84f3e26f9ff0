//! Vocabulary files: each is read into a [`Spec`](crate::spec::Spec), and two can be written from one.

mod file;
pub mod ranks;
