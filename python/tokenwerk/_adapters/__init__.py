"""Standing in for other libraries."""
