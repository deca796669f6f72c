"""Groups of flags that several commands share. A command takes a group as one argument."""
