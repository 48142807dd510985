"""Where rounds come from: synthetic sources, lower-bound instances and real data."""
