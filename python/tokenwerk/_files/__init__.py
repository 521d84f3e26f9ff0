"""A tokenizer's own files: finding, downloading, reading and saving them. Nothing here imports `Tokenizer`."""
