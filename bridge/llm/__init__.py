"""Language models in a seat: Claude, any OpenAI-compatible server, and local weights."""
