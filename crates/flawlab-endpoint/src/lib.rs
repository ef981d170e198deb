//! Internal to flawlab: models behind the OpenAI and Anthropic HTTP interfaces.
