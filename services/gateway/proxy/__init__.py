"""The LLM proxy: it gives a conversation its memory on the way to the model, and keeps its turns."""
