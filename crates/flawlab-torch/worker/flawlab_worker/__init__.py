"""The Python half of flawlab's PyTorch engine.

The worker takes token ids and returns numbers. Tokenizers, prompts, decoding, the choice of batches
and the training schedule are all in Rust, where the native engine shares them.
"""
