"""What a TFRecord file of unknown contents holds, and its examples as arrays."""
