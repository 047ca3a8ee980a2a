"""One module for each group of commands. Each imports heavy libraries only inside its functions."""
