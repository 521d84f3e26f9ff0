"""One function for each command. Its signature declares the options, and its docstring is the help."""
