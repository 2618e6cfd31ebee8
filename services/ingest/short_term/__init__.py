"""Short-term memory: the steps of a long task, kept out of the model's context. See docs/short-term.md."""
