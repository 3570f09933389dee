"""Which rows train and which are held out, so that a held-out row is like a new one."""
