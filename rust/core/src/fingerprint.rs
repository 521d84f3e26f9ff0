//! A stable hash of all that decides the IDs.
