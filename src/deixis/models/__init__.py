"""The only code that knows transformers: the VLM engine and the detectors."""
