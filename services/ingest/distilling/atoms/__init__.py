"""What both distillers share: checking, scoping, merging and superseding."""
