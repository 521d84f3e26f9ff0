"""Tokens laid out for people to look at, and the local page of `tokenwerk view`. None of this is public API."""
