"""Users' texts: finding the files, and reading each format. Every command, `train` and `pack` read through this."""
