"""Taking a memory away: `forget` hides it until `restore`, and `purge` erases it and its copies for good."""
