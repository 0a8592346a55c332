"""How the instrument is made from public corpora. `building.build` has the order of the steps."""
