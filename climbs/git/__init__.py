"""Each climb's git repository, and the bundles that people upload. Nothing here uses the database."""
