"""The default model: llama.cpp in a child process."""
