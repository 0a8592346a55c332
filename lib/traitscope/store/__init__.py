"""Where results are kept: locations, tables, the manifest, the lease and the commit."""
