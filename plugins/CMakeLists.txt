# Each folder is one plugin, built on the public SDK alone.
