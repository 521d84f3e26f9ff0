"""One function for each command. Its decorators declare the options, and its docstring is the help."""
