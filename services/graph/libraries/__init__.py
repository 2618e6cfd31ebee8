"""Which libraries and language versions a repository uses, from its manifests."""
